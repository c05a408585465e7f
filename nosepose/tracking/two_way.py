"""Tracking every nose of a file both ways from its best frame, in flat memory."""

from collections import deque
from collections.abc import Iterator

from nosepose.media.video import BrokenVideoError, Frame, Video
from nosepose.tracking.following import find_start
from nosepose.tracking.quality import FAVOUR_FRONTAL, PoseScore
from nosepose.tracking.smoothing import LOOK_AROUND, Neighbour, Sighting, centred_fit
from nosepose.tracking.tracker import TrackedFrame, Tracker
from nosepose.tracking.whole_file import joined_noses

_MOST_AHEAD = 20  # frames held back, which at a high frame rate is less than LOOK_AROUND


def track_file(
    video: Video, tracker: Tracker, two_way: bool, pose_score: PoseScore = FAVOUR_FRONTAL
) -> Iterator[TrackedFrame]:
    """Who the main people are is known only at a file's end, so `people` also reads it twice."""
    if two_way:
        return track_two_way(video, tracker, pose_score)
    if not tracker.people:
        return tracker.run(video)
    return (
        TrackedFrame(index, time, tracker.at(rgb, time, noses), rgb)
        for (index, time, rgb), noses in joined_noses(video, tracker.model, tracker.people)
    )


def passes_of(two_way: bool, people: int | None) -> int:
    """How often `track_file` reads each frame."""
    return 3 if two_way else 2 if people else 1


def track_two_way(video: Video, tracker: Tracker, pose_score: PoseScore) -> Iterator[TrackedFrame]:
    """The frames in their own order; `tracker` gives the model and the options."""
    model = tracker.model
    start = find_start(video, model, "best", pose_score)
    seen = (
        (frame, Sighting(frame.time, noses, model.pose_model(frame.rgb, noses.boxes)))
        for frame, noses in joined_noses(video, model, tracker.people, start)
    )
    for frame, sighting in _smoothed(seen) if tracker.smooth else seen:
        poses = tracker.report(sighting, frame.rgb.shape)
        yield TrackedFrame(frame.index, frame.time, poses, frame.rgb)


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
