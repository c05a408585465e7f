"""A pinhole camera: where a nose is in space, and the line of sight to it."""

import math
from dataclasses import dataclass

import numpy as np

from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, box_sides

USUAL_FOV = 60
"""Degrees across the longer side, as for a webcam."""
FACE_SIZE_MM = 135
"""H for the mean face shape with an average adult's 63 mm between the eyes."""


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    fov: float | None = None
    """Degrees across the image's longer side, so that turning a phone does not change it."""

    def positions(self, boxes: np.ndarray) -> np.ndarray:
        """N×3 nose tips in mm: x right, y down, z along the camera's axis."""
        half_angle = math.radians(self.fov or USUAL_FOV) / 2
        focal = max(self.width, self.height) / 2 / math.tan(half_angle)
        offsets = box_centres(boxes) - ((self.width - 1) / 2, (self.height - 1) / 2)
        rays = np.column_stack([offsets, np.full(len(boxes), focal)])
        # Off the axis, a lens stretches a round head by the angle's secant, in one direction only.
        stretch = np.linalg.norm(rays, axis=1) / focal
        mm_a_pixel = FACE_SIZE_MM * NOSE_BOX_SIDE / box_sides(boxes) * np.sqrt(stretch)
        return rays * mm_a_pixel[:, None]

    def lines_of_sight(self, boxes: np.ndarray) -> np.ndarray:
        """N×3×3: the smallest rotations that turn the camera's axis towards each nose."""
        positions = self.positions(boxes)
        x, y, z = (positions / np.linalg.norm(positions, axis=1, keepdims=True)).T
        k = 1 / (1 + z)
        rows = [[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]]
        return np.moveaxis(np.array(rows), -1, 0)
