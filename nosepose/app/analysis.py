"""Uploaded files through the pipeline of `nosepose predict`."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from nosepose.api import NosePose
from nosepose.app.cards import Card
from nosepose.app.choices import Choices
from nosepose.app.faces import make_preview
from nosepose.app.visits import Job, Upload
from nosepose.inference.poses import Poses
from nosepose.media.video import Footage, Frame, Video
from nosepose.pipeline.inputs import InputFile, gather
from nosepose.pipeline.options import Options
from nosepose.pipeline.predictor import Predictor
from nosepose.pipeline.runner import NothingReadError, Runner
from nosepose.results.schema import Row
from nosepose.tracking.two_way import passes_of

Reach = Callable[[float], bool]
"""Hears the share of a file that is done, and answers whether to stop."""


def analyse(model: NosePose, uploads: Sequence[Upload], choices: Choices, job: Job) -> list[Card]:
    """Write the tables and the drawings into the job's folder, going on past unreadable files.

    A job that is stopped keeps what is done. One that is discarded raises CancelledError.
    """
    cards: list[Card] = []

    def reach(share: float) -> bool:
        if job.discarded:
            raise CancelledError
        name = uploads[len(cards)].name
        doing = "Finishing the frames read so far" if job.stopped else f"Finding poses in {name}"
        job.progress = round((len(cards) + share) / len(uploads), 3), doing
        return job.stopped

    with choices.tables(model, job.folder, len(uploads)) as write:
        for number, (name, path) in enumerate(uploads):
            if reach(0):
                cards.append(Card(name, note="Stopped before this file."))
                continue
            (file,) = gather([path], job.folder / str(number))
            file = replace(file, original=Path(name), plot=None)
            options = choices.options(model)
            options = options if file.is_video else replace(options, people=None)
            card = _CardMaker(model, options, name, reach).make(file, write)
            card.problem = job.without_paths(card.problem)
            cards.append(card)
    return cards


class _CardMaker(Predictor):
    """For one file."""

    def __init__(self, model: NosePose, options: Options, name: str, reach: Reach) -> None:
        super().__init__(model, options, threads=1)
        self._card, self._reach = Card(name), reach
        self._watched: _WatchedVideo | None = None

    def make(self, file: InputFile, write: Callable[[list[Row]], None]) -> Card:
        card, runner = self._card, Runner(self, [file])
        with suppress(NothingReadError), closing(runner.rows()) as rows:
            for row in rows:
                card.count(row)
                write([row])
        if file.drawing and file.drawing.exists():
            card.drawing = file.drawing
            card.summarise(file.name, file.drawing.parent)
        if self._watched and self._watched.cut_short:
            card.note = f"Stopped at {card.time:.1f} s. The frames up to there are kept."
        if fault := runner.faults.get(file):
            cause = fault.removeprefix(f"{file.path}: ").replace(str(file.path), card.name)
            card.problem = f"{cause[:1].upper()}{cause[1:]}."
        return card

    def open_video(self, path: Footage) -> Video:
        passes = passes_of(self.options.two_way, self.options.people)
        self._watched = _WatchedVideo(path, passes, self._reach)
        return self._watched

    def draw_photo(self, rgb: np.ndarray, poses: Poses, path: Path) -> None:
        super().draw_photo(rgb, poses, path)
        self._card.preview = make_preview(rgb, poses, self.options.landmarks, path.parent / "faces")


class _WatchedVideo(Video):
    """Reports as it is decoded, since tracking may read a whole file before its first result.

    Once `reach` answers True, the video ends at the frame that tracking has got to, so any passes
    that remain finish that part.
    """

    def __init__(self, path: Footage, passes: int, reach: Reach) -> None:
        super().__init__(path)
        self._passes, self._reach, self._seconds_read = passes, reach, 0.0
        self._last, self.cut_short = math.inf, False

    def forwards(self, start: int = 0) -> Iterator[Frame]:
        for frame, stop in self._watched(super().forwards(start)):
            if frame.index > self._last:
                self.cut_short = True
                return
            if stop and self._last == math.inf:
                self._last, self.duration = frame.index, frame.time
            yield frame

    def backwards(self, start: int) -> Iterator[Frame]:
        for frame, stop in self._watched(super().backwards(start)):
            if stop:
                self._last = min(self._last, start)
            yield frame

    def _watched(self, frames: Iterator[Frame]) -> Iterator[tuple[Frame, bool]]:
        before = None
        for frame in frames:
            self._seconds_read += 0 if before is None else abs(frame.time - before)
            before, total = frame.time, self._passes * self.duration
            yield frame, self._reach(min(self._seconds_read / total, 1) if total else 0)
