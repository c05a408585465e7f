"""Finding every nose of a file before any is reported, in flat memory: they wait on disk."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import numpy as np

from nosepose.media.video import BrokenVideoError, Frame, Video, temporary_file
from nosepose.tracking.following import Start
from nosepose.tracking.identity.joining import Ledger
from nosepose.tracking.tracker import Model
from nosepose.tracking.tracks import Noses, Tracks

_NOSE = np.dtype([("id", int), ("box", float, 4), ("score", float)])
_COUNT_BYTES = 4


def joined_noses(
    video: Video, model: Model, people: int | None, start: Start | None = None
) -> Iterator[tuple[Frame, Noses]]:
    """The frames in their own order. With `start` they are tracked both ways from that frame."""
    tracks, ledger = Tracks(model.detector, model.min_face), Ledger()

    def record(own: Tracks, frames: Iterable[Frame], store: IO[bytes]) -> None:
        last = start.frame.time if start else None
        with suppress(BrokenVideoError):  # the last pass reports it
            for index, time, rgb in frames:
                noses = own.update(rgb, time)
                step, last = 1 / video.rate if last is None else time - last, time
                ledger.note(index, time, step, own.people, noses.scores)
                _write(store, noses)

    with temporary_file() as earlier, temporary_file() as later:
        if start:
            index, time, rgb = start.frame
            _write(earlier, tracks.begin(rgb, time, start.poses.boxes, start.poses.scores))
            ledger.note(index, time, 1 / video.rate, tracks.people, start.poses.scores)
            record(tracks.branch(), islice(video.backwards(index), 1, None), earlier)
        record(tracks, video.forwards(start.frame.index + 1 if start else 0), later)
        ids = ledger.final_ids(people)
        stored = chain(_last_first(earlier), _first_first(later))
        for frame, records in zip(video, stored, strict=False):
            records["id"] = [ids.get(old, -1) for old in records["id"].tolist()]
            kept = np.sort(records[records["id"] >= 0], order="id")
            yield frame, Noses(kept["id"].copy(), kept["box"].copy(), kept["score"].copy())


def _write(store: IO[bytes], noses: Noses) -> None:
    """With its length on both sides, to be read in either direction."""
    records = np.empty(len(noses.ids), _NOSE)
    records["id"], records["box"], records["score"] = noses
    length = records.nbytes.to_bytes(_COUNT_BYTES)
    store.write(length + records.tobytes() + length)


def _first_first(store: IO[bytes]) -> Iterator[np.ndarray]:
    store.seek(0)
    while length := store.read(_COUNT_BYTES):
        yield np.frombuffer(store.read(int.from_bytes(length)), _NOSE).copy()
        store.seek(_COUNT_BYTES, os.SEEK_CUR)


def _last_first(store: IO[bytes]) -> Iterator[np.ndarray]:
    end = store.tell()
    while end:
        store.seek(end - _COUNT_BYTES)
        length = int.from_bytes(store.read(_COUNT_BYTES))
        end = store.seek(end - _COUNT_BYTES - length) - _COUNT_BYTES
        yield np.frombuffer(store.read(length), _NOSE).copy()
