"""What a run is asked for."""

from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from nosepose.errors import InputError
from nosepose.inference.poses import Poses, require_rotations
from nosepose.results.schema import Row, Schema
from nosepose.tracking.tracker import Model, Neutral, TrackedFrame, Tracker


@dataclass(frozen=True)
class Options(Schema):
    """Which columns there are, and how videos are tracked: see `NosePose.track`."""

    two_way: bool = False
    smooth: float = True
    tracking: bool = True
    neutral: Neutral = None
    people: int | None = field(default=None, kw_only=True)
    min_score: float | None = field(default=None, kw_only=True)
    max_uncertainty: float | None = field(default=None, kw_only=True)

    def tracker(self, model: Model) -> Tracker:
        """A new one, or an InputError if the options do not suit each other and the model."""
        if self.two_way and not self.tracking:
            raise InputError("two-way tracking cannot be had with tracking turned off")
        if self.landmarks:
            require_rotations(model.axes, "landmarks")
        if self.format == "openface":
            require_rotations(model.axes, "OpenFace's format")
            if self.neutral is not None:
                raise InputError("OpenFace's format is relative to the camera, not a neutral pose")
        self._check_limits(model)
        return Tracker(
            model,
            smooth=self.smooth,
            tracking=self.tracking,
            neutral=self.neutral,
            people=self.people,
        )

    def kept(self, poses: Poses) -> Poses:
        """Those for the table and the drawings. Tracking follows the others too."""
        if self.min_score is not None:
            poses = poses[poses.scores >= self.min_score]
        if self.max_uncertainty is not None:
            poses = poses[poses.uncertainty <= self.max_uncertainty]
        return poses

    def frame_rows(self, source: str, frame: TrackedFrame) -> list[Row]:
        """With `people`, a row for each, which holds no pose where they are not seen."""
        rows = super().frame_rows(source, frame._replace(poses=self.kept(frame.poses)))
        if not self.people:
            return rows
        seen = {row.get("id"): row for row in rows}
        place = {"source": source, "frame": frame.index, "time": frame.time}
        return [seen.get(person, place | {"id": person}) for person in range(self.people)]

    def drawing(self, frame: TrackedFrame) -> np.ndarray:
        return self.kept(frame.poses).draw(frame.rgb, landmarks=self.landmarks, ids=self.tracking)

    def _check_limits(self, model: Model) -> None:
        for name, most in ("min_score", 1), ("max_uncertainty", 180):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= most):
                raise InputError(f"{name} is {value!r}; give a number from 0 to {most}")
        if self.max_uncertainty is not None and not model.pose_model.description.calibrated:
            raise InputError(
                "this pose model gives no uncertainty, so max_uncertainty keeps no row"
            )
