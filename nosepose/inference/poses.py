"""The result for one image."""

from dataclasses import dataclass, fields, replace

import numpy as np

from nosepose.errors import InputError
from nosepose.geometry.rotations import AXES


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
    _rotations: np.ndarray
    _axes: tuple[str, ...]

    @property
    def has_rotations(self) -> bool:
        """Whether the model predicts all three angles."""
        return len(self._axes) == len(AXES)

    @property
    def rotations(self) -> np.ndarray:
        """N×3×3, from head axes to image axes (x right, y down, z away)."""
        if not self.has_rotations:
            raise InputError(
                f"this pose model predicts only {' and '.join(self._axes)}, so there is no full "
                "rotation; use `angles`, or a model trained with model.target=rotation on all three"
            )
        return self._rotations

    @property
    def quaternions(self) -> np.ndarray:
        """N×4 as x, y, z, w, with w ≥ 0."""
        from scipy.spatial.transform import Rotation  # slow to import, and seldom needed

        return Rotation.from_matrix(self.rotations).as_quat(canonical=True)

    @property
    def directions(self) -> np.ndarray:
        """N×3 unit vectors along which the noses point; (0, 0, -1) is at the camera."""
        return -self.rotations[:, :, 2]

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
