"""Uploaded files through the pipeline of `nosepose predict`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from nosepose.api import NosePose
from nosepose.app.cards import TABLE_NAME, Card
from nosepose.app.choices import Choices
from nosepose.app.visits import Upload
from nosepose.media.video import Footage, Frame, Video
from nosepose.pipeline.inputs import gather
from nosepose.pipeline.predictor import Predictor
from nosepose.pipeline.runner import Runner
from nosepose.results.schema import Row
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
    cards: list[Card] = []

    def reach(share: float) -> None:
        report((len(cards) + share) / len(uploads))

    class Watching(Predictor):
        def open_video(self, path: Footage) -> Video:
            return _WatchedVideo(path, reach)

    files = [
        replace(file, original=Path(name))
        for number, (name, path) in enumerate(uploads)
        for file in gather([path], folder / str(number))
    ]
    runner = Runner(Watching(model, choices.options, threads=1), files)

    def table(results: Iterator[Iterator[Row]]) -> Iterator[Row]:
        for rows, file, upload in zip(results, files, uploads, strict=True):
            reach(0)
            card = Card(upload.name)
            for row in rows:
                card.count(row)
                yield row
            if file.drawing and file.drawing.exists():
                card.drawing, card.plot = file.drawing, file.plot
            if fault := runner.faults.get(file):
                # The card's heading names the file; the path of our copy would mean nothing.
                path = file.path
                cause = fault.removeprefix(f"{path}: ").replace(f"{path.parent}{os.sep}", "")
                card.problem = f"{cause[:1].upper()}{cause[1:]}."
            cards.append(card)

    with closing(runner.by_file()) as results:
        write_results(table(results), folder / TABLE_NAME, choices.columns)
    return cards


class _WatchedVideo(Video):
    """Reports as it is decoded: two-way tracking reads a whole file before its first result."""

    def __init__(self, path: Footage, reach: Callable[[float], None]) -> None:
        super().__init__(path)
        self._reach = reach

    def forwards(self, start: int = 0) -> Iterator[Frame]:
        return map(self._watched, super().forwards(start))

    def backwards(self, start: int) -> Iterator[Frame]:
        return map(self._watched, super().backwards(start))

    def _watched(self, frame: Frame) -> Frame:
        self._reach(min(frame.time / self.duration, 1) if self.duration else 0)
        return frame
