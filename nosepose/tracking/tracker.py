"""The live tracker: a frame in, its poses out."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Integral, Real
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from nosepose.errors import InputError
from nosepose.geometry.boxes import box_areas
from nosepose.geometry.camera import Camera
from nosepose.inference.detectors import Detector
from nosepose.inference.given import checked_boxes, noses_in
from nosepose.inference.pose_model import Estimates, PoseEstimator
from nosepose.inference.poses import Poses, as_rotation, require_rotations
from nosepose.inference.views import FusedViews
from nosepose.media.photos import Photo, as_rgb
from nosepose.media.video import Frame
from nosepose.tracking.identity.seats import Seats
from nosepose.tracking.smoothing import Sighting, Smoother, checked_strength
from nosepose.tracking.tracks import Noses, Tracks

MOST_PEOPLE = 1000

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
        self,
        model: Model,
        *,
        smooth: float = True,
        tracking: bool = True,
        neutral: Neutral = None,
        people: int | None = None,
    ) -> None:
        if people is not None:
            _check_people(people, tracking)
        self.people, self._seats = people, Seats(people) if people else None
        self.model, self.smooth = model, checked_strength(smooth) * bool(tracking)
        self._tracks = Tracks(model.detector, model.min_face) if tracking else None
        self._smoother = Smoother(self.smooth)
        self._time = -math.inf
        self.set_neutral(neutral)

    def set_neutral(self, neutral: Neutral = "first") -> None:
        """Choose the pose that counts as zero; by default, each person's own next one."""
        if neutral is not None:
            require_rotations(self.model.axes, "a neutral pose")
        own = isinstance(neutral, str) and neutral == "first"
        self._neutral = None if neutral is None or own else as_rotation(neutral)
        self._own_neutrals: dict[int, np.ndarray] | None = {} if own else None

    def update(self, image: Photo, time: float, faces: ArrayLike | None = None) -> Poses:
        """The poses in the next frame, which was taken at `time` seconds on any clock.

        With `faces` (N×4 face boxes from any detector) there is one pose per box, in order.
        """
        rgb = as_rgb(image)
        if not isinstance(time, Real) or not math.isfinite(time):
            raise InputError(f"time is {time!r}; give the frame's time in seconds")
        if time <= self._time:
            raise InputError(
                f"time is {time}, after {self._time}; it must grow: give each video a new tracker"
            )
        given = None if faces is None else checked_boxes(faces, rgb.shape, "face")
        self._time = float(time)
        if not self._tracks:
            return self.at(rgb, self._time, self._as_in_a_photo(rgb, given))
        noses = self._tracks.update(rgb, self._time, given)
        if not self._seats:
            return self.at(rgb, self._time, noses)
        poses = self.at(rgb, self._time, self._seats.keep(noses, self._time))
        seats = np.array([self._seats.numbers[i] for i in poses.ids.tolist()], int)
        return replace(poses, ids=seats)[seats.argsort()]

    def at(self, rgb: np.ndarray, time: float, noses: Noses) -> Poses:
        """The next frame's poses, for noses that have already been tracked."""
        if not self.smooth:
            return self.report(Sighting(time, noses, self._estimates(rgb, noses)), rgb.shape)
        step = self._smoother.step(rgb, time, noses, self._estimates)
        return self.report(self._smoother.live(step), rgb.shape)

    def _as_in_a_photo(self, rgb: np.ndarray, faces: np.ndarray | None) -> Noses:
        if faces is None:
            boxes, scores = self.model.detector(rgb, self.model.min_face)
        else:
            boxes, scores = noses_in(self.model.detector, rgb, faces), np.full(len(faces), np.nan)
        return Noses(np.arange(len(boxes)), boxes, scores)

    def _estimates(self, rgb: np.ndarray, noses: Noses) -> Estimates:
        """The head view's pass is not made again where it has just followed a face."""
        model, head = self.model.pose_model, getattr(self.model.detector, "head", None)
        if self._tracks and isinstance(model, FusedViews) and model.head is head:
            return model(rgb, noses.boxes, [*map(self._tracks.heads.get, noses.ids.tolist())])
        return model(rgb, noses.boxes)

    def run(self, frames: Iterable[Frame]) -> Iterator[TrackedFrame]:
        for index, time, rgb in frames:
            yield TrackedFrame(index, time, self.update(rgb, time), rgb)

    def report(self, sighting: Sighting, shape: tuple[int, ...]) -> Poses:
        """A sighting in the user's terms: from the camera's axis or the neutral pose, if set."""
        ids, boxes, scores = sighting.noses
        camera = Camera(shape[1], shape[0], self.model.fov)
        poses = Poses.of(boxes, scores, sighting.estimates, self.model.axes, camera, ids)
        if (own := self._own_neutrals) is not None and len(poses):
            if self._tracks:
                firsts = map(own.setdefault, ids.tolist(), poses.rotations)
                return poses.turned_from(np.array(list(firsts)))
            # Untracked ids are not people, so the largest nose stands for all.
            self.set_neutral(poses.rotations[box_areas(boxes).argmax()])
        return poses if self._neutral is None else poses.turned_from(self._neutral)


def _check_people(people: object, tracking: bool) -> None:
    if (
        isinstance(people, bool)
        or not isinstance(people, Integral)
        or not 1 <= int(people) <= MOST_PEOPLE
    ):
        raise InputError(f"people is {people!r}; give a whole number from 1 to {MOST_PEOPLE}")
    if not tracking:
        raise InputError("people cannot be kept apart with tracking turned off")
