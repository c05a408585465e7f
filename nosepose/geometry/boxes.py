"""Boxes are x1, y1, x2, y2 in 0-based pixels; whole numbers are pixel centres."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

NOSE_BOX_SIDE = 0.4
"""The side of a nose box, in face sizes (H, about brow to chin)."""
SMALLEST_SIDE = 2
"""Pixels. A smaller box was most likely given in shares of the image."""
_SAME_NOSE = 0.35  # face sizes between two tips
_USUAL_SHARE = 1 / 7  # of a photo's side, for a face


def face_size(landmarks: np.ndarray) -> np.ndarray:
    """H from ...×68×3 points. It does not depend on the pose."""
    spread = landmarks - landmarks.mean(-2, keepdims=True)
    return 2.21 * np.sqrt((spread**2).sum(-1).mean(-1))


def squares(centres: ArrayLike, sides: ArrayLike) -> np.ndarray:
    middle, half = np.asarray(centres, float), np.asarray(sides)[..., None] / 2
    return np.concatenate([middle - half, middle + half], -1)


def nose_boxes(tips: ArrayLike, face_sizes: ArrayLike) -> np.ndarray:
    return squares(tips, NOSE_BOX_SIDE * np.asarray(face_sizes))


def box_centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def box_areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def box_sides(boxes: np.ndarray) -> np.ndarray:
    """The side of the square with the same area, so that boxes of any shape have a size."""
    return np.sqrt(box_areas(boxes))


def face_of(box: Sequence[float]) -> tuple[float, float, float]:
    """One nose box's tip and face size. In plain floats, which for a few boxes are far quicker."""
    x1, y1, x2, y2 = box
    return (x1 + x2) / 2, (y1 + y2) / 2, math.sqrt((x2 - x1) * (y2 - y1)) / NOSE_BOX_SIDE


def tips_apart(a: Sequence[float], b: Sequence[float]) -> float:
    """The distance between the tips of two nose boxes, in face sizes."""
    (ax, ay, a_face), (bx, by, b_face) = face_of(a), face_of(b)
    return 2 * math.hypot(ax - bx, ay - by) / (a_face + b_face)


def same_nose(a: Sequence[float], b: Sequence[float]) -> bool:
    return tips_apart(a, b) < _SAME_NOSE


def relative_sizes(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Of the faces of these nose boxes, with 1 for the usual size in an image of this shape."""
    return box_sides(boxes) / (NOSE_BOX_SIDE * math.sqrt(shape[0] * shape[1])) / _USUAL_SHARE


def scale_boxes(boxes: np.ndarray, scale: float) -> np.ndarray:
    """The boxes in the image resized by `scale`, whose corner lies half a pixel before 0."""
    return (boxes + 0.5) * scale - 0.5


def move_boxes(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Upright boxes after a 2×3 similarity: their centres move and their sides scale."""
    centres = box_centres(boxes) @ matrix[:, :2].T + matrix[:, 2]
    half = (boxes[:, 2:] - boxes[:, :2]) * (np.hypot(*matrix[:, 0]) / 2)
    return np.concatenate([centres - half, centres + half], 1)


def overlap_areas(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """N×M, from N and M boxes."""
    extent = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    return np.maximum(extent, 0).prod(-1)


def intersection_coefficients(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """N×M overlaps over the larger box's area: the thesis's measure, which is not IoU."""
    return overlap_areas(a, b) / np.maximum(box_areas(a)[:, None], box_areas(b))


def contains(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """N×M: whether each of N boxes holds each of M points."""
    return np.all((boxes[:, None, :2] <= points) & (points <= boxes[:, None, 2:]), axis=-1)


def outside_image(box: Sequence[float], shape: tuple[int, ...]) -> bool:
    """Whether a box lies wholly outside an image of this shape."""
    x1, y1, x2, y2 = box
    return x2 < 0 or y2 < 0 or x1 > shape[1] - 1 or y1 > shape[0] - 1
