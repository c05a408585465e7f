"""Uploaded files through the readers, the model and the writers of `nosepose predict`."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from nosepose.api import NosePose
from nosepose.app.cards import TABLE_NAME, Card
from nosepose.app.choices import Choices
from nosepose.app.visits import Upload
from nosepose.errors import InputError
from nosepose.media.photos import read_photo
from nosepose.media.signature import save_drawing
from nosepose.media.video import BrokenVideoError, Frame, Video
from nosepose.pipeline.clips import clip_rows
from nosepose.pipeline.inputs import Source, gather
from nosepose.results.presentation import Row
from nosepose.results.writers import write_results


def analyse(
    model: NosePose,
    uploads: Sequence[Upload],
    choices: Choices,
    folder: Path,
    report: Callable[[float], None],
) -> list[Card]:
    """Write the table and the drawings into `folder`, going on past files that cannot be read.

    `report` hears the share that is done, at every photo and frame. It may raise to end the work.
    """
    cards = [Card(upload.name) for upload in uploads]

    def reach(number: int, share: float) -> None:
        report((number + share) / len(uploads))

    def rows() -> Iterator[Row]:
        for number, ((name, path), card) in enumerate(zip(uploads, cards, strict=True)):
            reach(number, 0)
            try:
                (source,) = gather([path], folder / str(number))
                if source.is_video:
                    found = _video_rows(model, source, choices, card, partial(reach, number))
                else:
                    found = _photo_rows(model, source, choices, card)
                named = {"source": Source(Path(name)).name}
                yield from (row | named for row in found)
            except InputError as error:
                # The card's heading names the file; the path of our copy would mean nothing.
                cause = str(error).removeprefix(f"{path}: ").replace(f"{path.parent}{os.sep}", "")
                kept = ". The frames up to there are kept" * isinstance(error, BrokenVideoError)
                card.problem = f"{cause[:1].upper()}{cause[1:]}{kept}."
            if card.has_rows:
                card.drawing, card.plot = source.drawing, source.plot

    write_results(rows(), folder / TABLE_NAME, choices.columns)
    return cards


def _photo_rows(model: NosePose, source: Source, choices: Choices, card: Card) -> Iterator[Row]:
    assert source.drawing
    rgb = read_photo(source.path)
    poses = model(rgb)
    save_drawing(choices.presentation.drawn(rgb, poses, ids=len(poses) > 1), source.drawing)
    card.drawing, card.noses = source.drawing, choices.presentation.rows(rgb, poses)
    yield from card.noses or [{}]


def _video_rows(
    model: NosePose, source: Source, choices: Choices, card: Card, reach: Callable[[float], None]
) -> Iterator[Row]:
    video = _WatchedVideo(source.path, reach)
    frames = model.track(video, two_way=choices.two_way, smooth=choices.smooth)
    return card.counting(clip_rows(source, video, frames, choices.presentation))


class _WatchedVideo(Video):
    """Reports as it is decoded: two-way tracking reads a whole file before its first result."""

    def __init__(self, path: Path, reach: Callable[[float], None]) -> None:
        super().__init__(path)
        self._reach = reach

    def forwards(self, start: int = 0) -> Iterator[Frame]:
        return map(self._watched, super().forwards(start))

    def backwards(self, start: int) -> Iterator[Frame]:
        return map(self._watched, super().backwards(start))

    def _watched(self, frame: Frame) -> Frame:
        self._reach(min(frame.time / self.duration, 1) if self.duration else 0)
        return frame
