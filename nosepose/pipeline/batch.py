"""Running the model over many photos and videos, past any that cannot be read."""

import sys
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import groupby

import cv2
import typer

from nosepose.api import NosePose
from nosepose.errors import InputError
from nosepose.media.photos import check_photo_file, read_photo
from nosepose.media.signature import save_drawing
from nosepose.media.video import BrokenVideoError, Video
from nosepose.pipeline.clips import clip_rows
from nosepose.pipeline.inputs import Source
from nosepose.pipeline.journal import Journal
from nosepose.results.presentation import PLAIN, Presentation, Row, printable
from nosepose.tracking.tracker import TrackedFrame
from nosepose.workers import core_count, in_threads


class Batch:
    def __init__(
        self,
        model: NosePose,
        sources: Sequence[Source],
        threads: int | None,
        presentation: Presentation = PLAIN,
        track: Callable[[Video], Iterator[TrackedFrame]] | None = None,
    ) -> None:
        self._model, self._sources, self._threads = model, sources, threads or core_count()
        self._presentation, self._track = presentation, track or model.track
        self._journal: Journal | None = None
        self._unread = self._read_in_part = 0

    def rows(self, journal: Journal | None = None) -> Generator[Row, None, None]:
        """The result table, in the order of the sources."""
        self._journal = journal
        cv2.setNumThreads(1)  # photos are shared out whole, and a video's crops are too small
        # Pillow warns, without naming the file, of odd metadata and of sizes within our limit.
        warnings.filterwarnings("ignore", module=r"PIL\.")
        for is_video, sources in groupby(self._sources, lambda source: source.is_video):
            if is_video:
                for source in sources:
                    yield from self._video(source)
            else:
                yield from self._photos(list(sources))
        if self._unread == len(self._sources):  # so that an empty table replaces no earlier one
            raise typer.Exit(1)

    def finish(self) -> None:
        if self._unread:
            print(f"{self._unread} of {len(self._sources)} files were not read", file=sys.stderr)
        if self._unread or self._read_in_part:
            raise typer.Exit(1)

    def _photos(self, sources: Sequence[Source]) -> Iterator[Row]:
        results = in_threads(self._photo, sources, "Finding poses", self._threads)
        for result, source in zip(results, sources, strict=True):
            if isinstance(result, str):
                self._unread += 1
                _report(result)
            else:
                yield from self._journalled(source, *result)

    def _photo(self, source: Source) -> tuple[str, Iterator[Row] | None] | str:
        """The key and the rows, or what is wrong: an exception would keep the pixels alive."""
        try:
            check_photo_file(source.path)
            key, finished = self._look_up(source)
            if finished:
                return key, None
            rgb = read_photo(source.path)
        except InputError as error:
            return str(error)
        poses = self._model(rgb)
        if source.drawing:
            save_drawing(self._presentation.drawn(rgb, poses), source.drawing)
        rows = self._presentation.rows(rgb, poses) or [{}]
        return key, ({"source": source.name} | row for row in rows)

    def _video(self, source: Source) -> Iterator[Row]:
        try:
            video = Video(source.path, read_ahead=self._threads > 1)
            key, finished = self._look_up(source)
            rows = clip_rows(source, video, self._track(video), self._presentation)
            yield from self._journalled(source, key, None if finished else rows)
        except BrokenVideoError as error:
            self._read_in_part += 1
            _report(f"{error}. The frames up to there are kept")
        except InputError as error:
            self._unread += 1
            _report(str(error))

    def _look_up(self, source: Source) -> tuple[str, bool]:
        """The source's key in the journal, and whether an earlier run finished it."""
        if not self._journal:
            return "", False
        key = self._journal.key(source)
        return key, self._journal.has(key, source)

    def _journalled(self, source: Source, key: str, rows: Iterator[Row] | None) -> Iterator[Row]:
        """New rows by way of the journal; without any, those of the earlier run."""
        if rows is None:
            assert self._journal
            return self._journal.rows(key)
        return self._journal.noting(key, source, rows) if self._journal else rows


def _report(fault: str) -> None:
    print(f"Error: {printable(fault)}", file=sys.stderr)
