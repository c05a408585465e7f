"""Several videos at once, a thread for each. Their rows wait on disk for their turn."""

import pickle
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from typing import IO

from nosepose.errors import InputError
from nosepose.media.video import Footage, Frame, Video
from nosepose.pipeline.predictor import Predictor
from nosepose.results.schema import Row

_IN_MEMORY = 1_000_000  # bytes of each video's rows


class BackgroundPredictor(Predictor):
    """Its videos end at their next frame once `stop` is set, so that Ctrl-C acts promptly."""

    shows_progress = False

    def __init__(self, predictor: Predictor, videos: int) -> None:
        super().__init__(predictor.model, predictor.options, max(predictor.threads // videos, 1))
        self.stop = threading.Event()

    def open_video(self, path: Footage) -> Video:
        return _StoppableVideo(path, self.threads > 1, self.stop)


class _StoppableVideo(Video):
    def __init__(self, path: Footage, read_ahead: bool, stop: threading.Event) -> None:
        super().__init__(path, read_ahead)
        self._stop = stop

    def forwards(self, start: int = 0) -> Iterator[Frame]:
        return self._until_stopped(super().forwards(start))

    def backwards(self, start: int) -> Iterator[Frame]:
        return self._until_stopped(super().backwards(start))

    def _until_stopped(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            if self._stop.is_set():
                raise CancelledError
            yield frame


def made_now(rows: Iterable[Row]) -> Iterator[Row]:
    """The same rows, and any InputError after them, with the work already done."""
    store = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (its reader closes it)
    count, fault = 0, ""
    try:
        for row in rows:
            pickle.dump(row, store)
            count += 1
    except InputError as error:
        fault = str(error)
    except BaseException:
        store.close()
        raise
    return _read_back(store, count, fault)


def _read_back(store: IO[bytes], count: int, fault: str) -> Iterator[Row]:
    with store:
        store.seek(0)
        yield from (pickle.load(store) for _ in range(count))
    if fault:
        raise InputError(fault)
