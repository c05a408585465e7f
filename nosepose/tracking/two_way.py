"""Tracking every nose of a file both ways from its best frame, in flat memory."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from nosepose.inference.pose_model import Estimates
from nosepose.media.video import BrokenVideoError, Frame, Video
from nosepose.tracking.following import find_start
from nosepose.tracking.quality import FAVOUR_FRONTAL, PoseScore
from nosepose.tracking.smoothing import Sighting, Smoother, Step
from nosepose.tracking.tracker import TrackedFrame, Tracker
from nosepose.tracking.tracks import Noses
from nosepose.tracking.whole_file import joined_noses

_MOST_AHEAD = 20  # frames held back, which at a high frame rate is less than it would look ahead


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
    tracked = joined_noses(video, model, tracker.people, start)

    def estimate(rgb: np.ndarray, noses: Noses) -> Estimates:
        return model.pose_model(rgb, noses.boxes)

    if tracker.smooth:
        smoother = Smoother(tracker.smooth)
        steps = ((f, smoother.step(f.rgb, f.time, noses, estimate)) for f, noses in tracked)
        seen = _smoothed(steps, smoother)
    else:
        seen = ((f, Sighting(f.time, noses, estimate(f.rgb, noses))) for f, noses in tracked)
    for frame, sighting in seen:
        poses = tracker.report(sighting, frame.rgb.shape)
        yield TrackedFrame(frame.index, frame.time, poses, frame.rgb)


def _smoothed(
    steps: Iterator[tuple[Frame, Step]], smoother: Smoother
) -> Iterator[tuple[Frame, Sighting]]:
    waiting: deque[tuple[Frame, Step]] = deque()
    around: deque[Step] = deque(maxlen=2 * _MOST_AHEAD + 1)

    def release() -> tuple[Frame, Sighting]:
        frame, step = waiting.popleft()
        return frame, smoother.two_way(step, around)

    broken = None
    try:
        for frame, step in steps:
            waiting.append((frame, step))
            around.append(step)
            until = frame.time - smoother.look_ahead
            while len(waiting) > _MOST_AHEAD or waiting[0][0].time <= until:
                yield release()
    except BrokenVideoError as error:
        broken = error
    while waiting:
        yield release()
    if broken:
        raise broken
