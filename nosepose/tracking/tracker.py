"""The live tracker: a frame in, its poses out."""

import math
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from nosepose.errors import InputError
from nosepose.geometry.boxes import box_areas
from nosepose.geometry.camera import Camera
from nosepose.inference.detectors import Detector
from nosepose.inference.pose_model import PoseEstimator
from nosepose.inference.poses import Poses, as_rotation, require_rotations
from nosepose.media.photos import Photo, as_rgb
from nosepose.media.video import Frame
from nosepose.tracking.smoothing import OneEuro, Sighting
from nosepose.tracking.tracks import Noses, Tracks

Neutral = ArrayLike | None
"""A yaw, pitch and roll; a 3×3 rotation; "first"; or None for facing the camera."""


class Model(Protocol):
    """What tracking needs of a `NosePose`."""

    detector: Detector
    pose_model: PoseEstimator
    axes: tuple[str, ...]
    min_face: float
    fov: float | None


class TrackedFrame(NamedTuple):
    index: int  # type: ignore[assignment]
    time: float
    """Seconds."""
    poses: Poses
    rgb: np.ndarray
    """The upright picture. To keep many results, keep their `poses` and let this go."""


class Tracker:
    """Follows the noses of one stream. `NosePose.tracker` makes one."""

    def __init__(
        self, model: Model, *, smooth: bool = True, tracking: bool = True, neutral: Neutral = None
    ) -> None:
        self.model, self.smooth = model, smooth and tracking
        self._tracks = Tracks(model.detector, model.min_face) if tracking else None
        self._filter = OneEuro()
        self._time = -math.inf
        self._neutral: np.ndarray | None = None
        self.set_neutral(neutral)

    def set_neutral(self, neutral: Neutral = "first") -> None:
        """Choose the pose that counts as zero; by default, that of the largest nose seen next."""
        if neutral is not None:
            require_rotations(self.model.axes, "a neutral pose")
        self._awaits_neutral = isinstance(neutral, str) and neutral == "first"
        self._neutral = None if neutral is None or self._awaits_neutral else as_rotation(neutral)

    def update(self, image: Photo, time: float) -> Poses:
        """The poses in the next frame, which was taken at `time` seconds on any clock."""
        rgb = as_rgb(image)
        if not isinstance(time, Real) or not math.isfinite(time):
            raise InputError(f"time is {time!r}; give the frame's time in seconds")
        if time <= self._time:
            raise InputError(
                f"time is {time}, after {self._time}; it must grow: give each video a new tracker"
            )
        self._time = float(time)
        if self._tracks:
            noses = self._tracks.update(rgb, self._time)
        else:
            found = self.model.detector(rgb, self.model.min_face)
            noses = Noses(np.arange(len(found.boxes)), *found)
        sighting = Sighting(self._time, noses, self.model.pose_model(rgb, noses.boxes))
        return self.report(self._filter(sighting) if self.smooth else sighting, rgb.shape)

    def run(self, frames: Iterable[Frame]) -> Iterator[TrackedFrame]:
        for index, time, rgb in frames:
            yield TrackedFrame(index, time, self.update(rgb, time), rgb)

    def report(self, sighting: Sighting, shape: tuple[int, ...]) -> Poses:
        """A sighting in the user's terms: from the camera's axis or the neutral pose, if set."""
        ids, boxes, scores = sighting.noses
        camera = Camera(shape[1], shape[0], self.model.fov)
        poses = Poses.of(boxes, scores, sighting.estimates, self.model.axes, camera, ids)
        if self._awaits_neutral and len(poses):
            self.set_neutral(poses.rotations[box_areas(boxes).argmax()])
        return poses if self._neutral is None else poses.relative_to(self._neutral)
