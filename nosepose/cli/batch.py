"""Running the model over many photos and videos, past any that cannot be read."""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import cv2
import typer

from nosepose.api import NosePose
from nosepose.cli.clips import clip_rows
from nosepose.cli.inputs import Source
from nosepose.cli.presentation import PLAIN, Presentation, Row
from nosepose.errors import InputError
from nosepose.media.photos import read_photo
from nosepose.media.signature import save_drawing
from nosepose.media.video import BrokenVideoError, Video
from nosepose.tracking.tracker import TrackedFrame
from nosepose.workers import in_threads


class Batch:
    def __init__(
        self,
        model: NosePose,
        sources: Sequence[Source],
        threads: int | None,
        presentation: Presentation = PLAIN,
    ) -> None:
        self.model, self.sources, self.threads = model, sources, threads
        self.presentation = presentation
        self.failures = 0
        self.broken = 0
        """Videos that were read only in part."""

    def noses(self) -> Iterator[tuple[Path, list[Row]]]:
        """Each photo with a row for each of its noses, if all the sources are photos."""
        yield from self._photos(self.sources)
        self._require_a_result()

    def rows(self, track: Callable[[Video], Iterator[TrackedFrame]]) -> Iterator[Row]:
        """The result table, in the order of the sources."""
        for is_video, sources in groupby(self.sources, lambda source: source.is_video):
            if is_video:
                for source in sources:
                    yield from self._video(source, track)
            else:
                for path, rows in self._photos(list(sources)):
                    yield from ({"source": str(path)} | row for row in rows or [{}])
        self._require_a_result()

    def finish(self) -> None:
        if self.failures:
            print(f"{self.failures} of {len(self.sources)} files were not read", file=sys.stderr)
        if self.failures or self.broken:
            raise typer.Exit(1)

    def _require_a_result(self) -> None:
        if self.failures == len(self.sources):  # so that an empty table replaces no earlier one
            raise typer.Exit(1)

    def _fail(self, error: InputError) -> None:
        self.failures += 1
        print(f"Error: {error}", file=sys.stderr)

    def _photos(self, sources: Sequence[Source]) -> Iterator[tuple[Path, list[Row]]]:
        cv2.setNumThreads(1)  # the cores are already shared out by photo
        results = in_threads(self._predict, sources, "Finding poses", self.threads)
        for result, source in zip(results, sources, strict=True):
            if isinstance(result, InputError):
                self._fail(result)
            else:
                yield source.path, result

    def _predict(self, source: Source) -> list[Row] | InputError:
        try:
            rgb = read_photo(source.path)
        except InputError as error:
            return error
        poses = self.model(rgb)
        if source.drawing:
            save_drawing(self.presentation.drawn(rgb, poses), source.drawing)
        return self.presentation.rows(rgb, poses)

    def _video(
        self, source: Source, track: Callable[[Video], Iterator[TrackedFrame]]
    ) -> Iterator[Row]:
        cv2.setNumThreads(1)  # the crops are too small to share out
        try:
            video = Video(source.path)
            yield from clip_rows(source, video, track(video), self.presentation)
        except BrokenVideoError as error:
            self.broken += 1
            print(f"Error: {error}. The frames up to there are kept", file=sys.stderr)
        except InputError as error:
            self._fail(error)
