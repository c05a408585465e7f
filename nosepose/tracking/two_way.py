"""Tracking every nose of a file both ways from its best frame, in flat memory."""

import os
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np

from nosepose.media.video import BrokenVideoError, Frame, Video, temporary_file
from nosepose.tracking.following import find_start
from nosepose.tracking.identity.seats import Seats
from nosepose.tracking.quality import PoseScore
from nosepose.tracking.smoothing import LOOK_AROUND, Neighbour, Sighting, centred_fit
from nosepose.tracking.tracker import Model, TrackedFrame, Tracker
from nosepose.tracking.tracks import Noses, Tracks

_MOST_AHEAD = 20  # frames held back, which at a high frame rate is less than LOOK_AROUND
_NOSE = np.dtype([("id", int), ("box", float, 4), ("score", float)])
_COUNT_BYTES = 4


def track_two_way(video: Video, tracker: Tracker, pose_score: PoseScore) -> Iterator[TrackedFrame]:
    """The frames in their own order; `tracker` gives the model and the options."""
    model = tracker.model
    seen = (
        (frame, Sighting(frame.time, noses, model.pose_model(frame.rgb, noses.boxes)))
        for frame, noses in _seated(_noses_in_order(video, model, pose_score), tracker.people)
    )
    for frame, sighting in _smoothed(seen) if tracker.smooth else seen:
        poses = tracker.report(sighting, frame.rgb.shape)
        yield TrackedFrame(frame.index, frame.time, poses, frame.rgb)


def _noses_in_order(
    video: Video, model: Model, pose_score: PoseScore
) -> Iterator[tuple[Frame, Noses]]:
    start = find_start(video, model, "best", pose_score)
    if start is None:
        yield from ((frame, _noses(np.empty(0, _NOSE))) for frame in video)
        return
    index, time, rgb = start.frame
    forwards = Tracks(model.detector, model.min_face)
    at_start = forwards.begin(rgb, time, start.poses.boxes, start.poses.scores)
    backwards = forwards.branch()
    # The backward pass finds its boxes last frame first, so they wait on disk, as a stack.
    with temporary_file() as stack:
        _push(stack, at_start)
        for frame in islice(video.backwards(index), 1, None):
            _push(stack, backwards.update(frame.rgb, frame.time))
        for frame in video:
            done = frame.index <= index
            yield frame, _pop(stack) if done else forwards.update(frame.rgb, frame.time)


def _seated(
    seen: Iterator[tuple[Frame, Noses]], people: int | None
) -> Iterator[tuple[Frame, Noses]]:
    seats = Seats(people or 0)
    for frame, noses in seen:
        if people:
            noses = seats.keep(noses, frame.time)
            noses = noses._replace(ids=np.array([seats.numbers[i] for i in noses.ids], int))
        yield frame, noses


def _smoothed(seen: Iterator[tuple[Frame, Sighting]]) -> Iterator[tuple[Frame, Sighting]]:
    waiting: deque[tuple[Frame, Sighting]] = deque()
    neighbours: deque[Neighbour] = deque(maxlen=2 * _MOST_AHEAD + 1)

    def release() -> tuple[Frame, Sighting]:
        frame, sighting = waiting.popleft()
        return frame, centred_fit(sighting, neighbours)

    broken = None
    try:
        for frame, sighting in seen:
            waiting.append((frame, sighting))
            neighbours.append(Neighbour.of(sighting))
            while len(waiting) > _MOST_AHEAD or frame.time - waiting[0][0].time >= LOOK_AROUND:
                yield release()
    except BrokenVideoError as error:
        broken = error
    while waiting:
        yield release()
    if broken:
        raise broken


def _push(stack: IO[bytes], noses: Noses) -> None:
    records = np.empty(len(noses.ids), _NOSE)
    records["id"], records["box"], records["score"] = noses
    stack.write(records.tobytes() + records.nbytes.to_bytes(_COUNT_BYTES))


def _pop(stack: IO[bytes]) -> Noses:
    stack.seek(-_COUNT_BYTES, os.SEEK_CUR)
    size = int.from_bytes(stack.read(_COUNT_BYTES))
    top = stack.seek(-_COUNT_BYTES - size, os.SEEK_CUR)
    records = np.frombuffer(stack.read(size), _NOSE)
    stack.seek(top)
    return _noses(records)


def _noses(records: np.ndarray) -> Noses:
    return Noses(records["id"].copy(), records["box"].copy(), records["score"].copy())
