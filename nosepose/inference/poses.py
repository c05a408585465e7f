"""The result for one image."""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from nosepose.errors import InputError
from nosepose.geometry.camera import Camera
from nosepose.geometry.rotations import AXES, angles_to_rotations, rotations_to_angles
from nosepose.inference.pose_model import Estimates
from nosepose.media import drawing
from nosepose.media.photos import Photo, as_rgb

if TYPE_CHECKING:
    from pandas import DataFrame

UNSURE = 20
"""Degrees of uncertainty above which a pose is drawn dashed."""


@dataclass(frozen=True, eq=False)
class Poses:
    """N noses as parallel arrays; N may be 0. NaN stands for what the model does not predict."""

    boxes: np.ndarray
    """N×4 nose boxes: x1, y1, x2, y2 in pixels of the upright image."""
    scores: np.ndarray
    """N detection scores from 0 to 1; NaN for boxes that the caller gave."""
    angles: np.ndarray
    """N×3 yaw, pitch and roll in degrees."""
    uncertainty: np.ndarray
    """N: degrees within which the true rotation lies nine times in ten."""
    nose_visible: np.ndarray
    """N: the chance that the nose shows, from 0 to 1. Only the head view tells."""
    ids: np.ndarray
    """N: in a tracked video, steady from frame to frame; otherwise 0, 1, 2 and so on."""
    _rotations: np.ndarray
    _apparent_rotations: np.ndarray
    _axes: tuple[str, ...]
    _camera: Camera

    @classmethod
    def of(
        cls,
        boxes: np.ndarray,
        scores: np.ndarray,
        estimates: Estimates,
        axes: tuple[str, ...],
        camera: Camera,
        ids: np.ndarray | None = None,
    ) -> "Poses":
        """From a pose model's estimates, which are relative to the line of sight."""
        angles, apparent, uncertainty, visible = estimates
        rotations = apparent
        if camera.fov:
            rotations = camera.lines_of_sight(boxes) @ apparent
            angles = rotations_to_angles(rotations)
        ids = np.arange(len(boxes)) if ids is None else ids
        return cls(
            boxes, scores, angles, uncertainty, visible, ids, rotations, apparent, axes, camera
        )

    @property
    def has_rotations(self) -> bool:
        """Whether the model predicts all three angles."""
        return len(self._axes) == len(AXES)

    @property
    def rotations(self) -> np.ndarray:
        """N×3×3, from head axes to image axes (x right, y down, z away)."""
        require_rotations(self._axes)
        return self._rotations

    @property
    def apparent_rotations(self) -> np.ndarray:
        """N×3×3 as the heads look in the image, whatever the `fov` or neutral pose: for drawing."""
        require_rotations(self._axes)
        return self._apparent_rotations

    @property
    def quaternions(self) -> np.ndarray:
        """N×4 as x, y, z, w, with w ≥ 0."""
        from scipy.spatial.transform import Rotation  # slow to import, and seldom needed

        return Rotation.from_matrix(self.rotations).as_quat(canonical=True)

    @property
    def directions(self) -> np.ndarray:
        """N×3 unit vectors along which the noses point; (0, 0, -1) is at the camera."""
        return -self.rotations[:, :, 2]

    @property
    def positions(self) -> np.ndarray:
        """N×3 nose tips in mm from the camera (x right, y down, z away), for an average head."""
        return self._camera.positions(self.boxes)

    @property
    def camera(self) -> Camera:
        """The picture's size, and its field of view if that was given."""
        return self._camera

    @property
    def face_boxes(self) -> np.ndarray:
        """N×4: around the mean face, fitted to each nose, from the forehead to the chin."""
        from nosepose.alignment.fitting import face_boxes

        frontal = np.broadcast_to(np.eye(3), (len(self), 3, 3))
        return face_boxes(self.boxes, self._apparent_rotations if self.has_rotations else frontal)

    def landmarks(self) -> np.ndarray:
        """N×68×3: the mean face, fitted to each nose, in image pixels with z away."""
        from nosepose.alignment.fitting import landmarks

        return landmarks(self.boxes, self.apparent_rotations)

    def relative_to(self, neutral: ArrayLike) -> "Poses":
        """The same heads, turned from `neutral`: a yaw, pitch and roll, or a 3×3 rotation."""
        return self.turned_from(as_rotation(neutral))

    def turned_from(self, neutrals: np.ndarray) -> "Poses":
        """As `relative_to`, unchecked, with one 3×3 rotation or one for each head."""
        rotations = neutrals.swapaxes(-1, -2) @ self.rotations
        return replace(self, angles=rotations_to_angles(rotations), _rotations=rotations)

    def draw(self, photo: Photo, *, landmarks: bool = False, ids: bool = False) -> np.ndarray:
        """An RGB copy with boxes and axes; without a full rotation, with the angles in words."""
        canvas = drawing.draw(
            as_rgb(photo),
            self.boxes,
            self.apparent_rotations if self.has_rotations else None,
            [] if self.has_rotations else [drawing.in_words(angles) for angles in self.angles],
            self.landmarks() if landmarks else None,
            self.uncertainty > UNSURE,
        )
        if ids:
            drawing.tag(canvas, self.face_boxes, self.ids)
        return canvas

    def to_dataframe(self, *, positions: bool = False, landmarks: bool = False) -> "DataFrame":
        """A row a nose, with the result table's columns from `id` on."""
        from nosepose.results.schema import Schema

        return Schema(positions=positions, landmarks=landmarks).noses(self)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: int | slice | np.ndarray | list[int]) -> "Poses":
        """Some of the noses, as in `poses[poses.uncertainty < 15]`."""
        rows = np.atleast_1d(np.arange(len(self))[index])
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: v[rows] for name, v in values.items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"Poses({len(self)} noses, angles={self.angles.round(1).tolist()})"


def require_rotations(axes: tuple[str, ...], purpose: str = "") -> None:
    if len(axes) < len(AXES):
        raise InputError(
            f"this pose model predicts only {' and '.join(axes)}, so there is no full "
            f"rotation{purpose and f' for {purpose}'}; use `angles`, or a model trained with "
            "model.target=rotation on all three"
        )


def as_rotation(neutral: ArrayLike) -> np.ndarray:
    try:
        pose = np.array(neutral, float)
    except (TypeError, ValueError):
        pose = np.empty(0)
    if pose.shape == (3,) and np.isfinite(pose).all():
        return angles_to_rotations(pose)
    if pose.shape == (3, 3) and np.abs(pose @ pose.T - np.eye(3)).max() < 0.01 < np.linalg.det(
        pose
    ):
        return pose
    raise InputError(f"neutral is {neutral!r}; give a yaw, pitch and roll, or a 3×3 rotation")
