"""Mean face shapes: the shipped one, and building one from 3D landmarks.

A mean shape is 66×3 or 68×3, in head axes (those of the image when the head faces the camera),
with the nose tip at the origin and a face size (H) of 1.
"""

from functools import cache
from pathlib import Path

import numpy as np

from nosepose.geometry.boxes import face_size
from nosepose.geometry.rotations import geodesic_degrees

NOSE_TIP = 30
NOSE_BASE = [31, 35]
OUTER_EYE_CORNERS = [36, 45]
POINT_COUNTS = (66, 68)
SHIPPED_FACES = 300
_INNER_MOUTH_CORNERS = [60, 64]
"""What the 66-point scheme lacks. They come after every point named above."""


@cache
def shipped_shape() -> np.ndarray:
    """From the first `SHIPPED_FACES` usable faces of AFLW2000-3D (Zhu et al. 2016)."""
    shape = np.loadtxt(Path(__file__).with_name("mean_shape.csv"), delimiter=",", skiprows=4)
    shape.setflags(write=False)
    return shape


def with_points(shape: np.ndarray, count: int) -> np.ndarray:
    """The shape in the scheme with `count` points, which must be no more than it has."""
    return shape if shape.shape[-2] == count else np.delete(shape, _INNER_MOUTH_CORNERS, -2)


def similarity_fit(shapes: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shapes scaled, turned and moved onto the targets by least squares, and the rotations."""
    centres = targets.mean(-2, keepdims=True)
    source, target = shapes - shapes.mean(-2, keepdims=True), targets - centres
    u, _, vt = np.linalg.svd(target.mT @ source)
    u[..., 2] *= np.linalg.det(u @ vt)[..., None]  # never a reflection
    rotations = u @ vt
    turned = source @ rotations.mT
    scales = (turned * target).sum((-2, -1)) / (source**2).sum((-2, -1))
    return scales[..., None, None] * turned + centres, rotations


def mean_shape(shapes: np.ndarray, rotations: np.ndarray | None = None) -> np.ndarray:
    """The thesis's model: N faces fitted to the most frontal of them, and averaged.

    The faces' N×3×3 `rotations` say which way is frontal; without them the shipped shape does.
    """
    if rotations is None:
        _, rotations = similarity_fit(with_points(shipped_shape(), shapes.shape[1]), shapes)
    calibration = shapes[geodesic_degrees(rotations, np.eye(3)).argmin()]
    fitted, turns = similarity_fit(shapes, calibration)
    # Undo the calibration face's own slight turn, as all the faces' labels see it.
    u, _, vt = np.linalg.svd((turns @ rotations).mean(0))
    shape = fitted.mean(0) @ (u @ vt)
    return (shape - shape[NOSE_TIP]) / face_size(shape)
