"""Boxes and poses from a dataset's own landmarks, by fitting the mean shape to them."""

import numpy as np

from nosepose.alignment.shapes import NOSE_TIP, shipped_shape, similarity_fit, with_points
from nosepose.datasets.records import Box
from nosepose.geometry.boxes import face_size, nose_boxes

_JAW_POINTS = 17


def box_around(points: np.ndarray) -> Box:
    x1, y1, x2, y2 = np.concatenate([points[:, :2].min(0), points[:, :2].max(0)]).tolist()
    return x1, y1, x2, y2


def fit_3d(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nose boxes and rotations for N×66×3 or N×68×3 points."""
    _, rotations = similarity_fit(with_points(shipped_shape(), points.shape[1]), points)
    return nose_boxes(points[:, NOSE_TIP, :2], face_size(points)), rotations


def fit_2d(points: np.ndarray, jaw: bool) -> tuple[np.ndarray, np.ndarray]:
    """Nose boxes and rotations for N×68×2 points, seen from afar.

    Pass `jaw=False` where the first 17 follow the visible outline, which slides as a head turns.
    """
    used = slice(0 if jaw else _JAW_POINTS, None)
    shape, seen = (p - p.mean(-2, keepdims=True) for p in (shipped_shape()[used], points[:, used]))
    # The nearest rotation to the best affine camera gives two rows, and they imply the third.
    u, _, vt = np.linalg.svd((np.linalg.pinv(shape) @ seen).mT, full_matrices=False)
    rows = u @ vt
    rotations = np.concatenate([rows, np.cross(rows[:, 0], rows[:, 1])[:, None]], 1)
    projected = shape @ rows.mT
    sizes = (projected * seen).sum((1, 2)) / (projected**2).sum((1, 2))
    return nose_boxes(points[:, NOSE_TIP], sizes), rotations
