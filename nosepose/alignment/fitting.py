"""Placing a mean shape on a nose. Results are N×points×3 in image pixels, z away with mean 0."""

import numpy as np

from nosepose.alignment.shapes import NOSE_BASE, shipped_shape
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, box_sides
from nosepose.geometry.rotations import pan_tilt_to_rotations, rotations_to_pan_tilt

STEP_DEGREES = 7.5
_BROWS, _FOREHEAD = slice(17, 27), np.array([0, -0.25, 0.03])  # from one to the other, in H
# Algorithm 4's constants.
_BASE_WIDTH = 0.6
_BASE_IN_BOX = np.array([0.5, 0.9])
_FACE_FILL = 0.975
_DEPTH = 0.95
_THESIS_BOX_ASPECT = 60 / 54


def landmarks(
    boxes: np.ndarray, rotations: np.ndarray, shape: np.ndarray | None = None
) -> np.ndarray:
    """The shape with its tip at each box's centre, the box's face size and the exact rotation."""
    shape = shipped_shape() if shape is None else shape
    face_sizes = box_sides(boxes) / NOSE_BOX_SIDE
    return _placed(face_sizes[:, None, None] * shape @ rotations.mT, box_centres(boxes))


def face_boxes(boxes: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """Around the landmarks and the forehead, which face detectors' boxes take in."""
    shape = shipped_shape()
    points = landmarks(boxes, rotations, np.vstack([shape, shape[_BROWS] + _FOREHEAD]))[..., :2]
    return np.concatenate([points.min(1), points.max(1)], 1)


def thesis_landmarks(
    tight_boxes: np.ndarray,
    rotations: np.ndarray,
    face_boxes: np.ndarray | None = None,
    shape: np.ndarray | None = None,
) -> np.ndarray:
    """The thesis's Algorithm 4, on its kind of nose box; `thesis_boxes` converts ours."""
    shape = shipped_shape() if shape is None else shape
    points = (shape - shape[NOSE_BASE].mean(0)) @ stepped(rotations).mT
    nose_extents = tight_boxes[:, 2:] - tight_boxes[:, :2]
    if face_boxes is None:
        scales = _BASE_WIDTH * nose_extents[:, :1] / _base_width(shape)
    else:
        flat = _FACE_FILL * (face_boxes[:, 2:] - face_boxes[:, :2]) / np.ptp(points[..., :2], 1)
        scales = np.column_stack([flat, _DEPTH * flat.mean(1)])
    return _placed(points * scales[:, None], tight_boxes[:, :2] + _BASE_IN_BOX * nose_extents)


def thesis_boxes(boxes: np.ndarray, shape: np.ndarray | None = None) -> np.ndarray:
    """Our nose boxes as the tight ones for which Algorithm 4 is exact on a frontal mean face."""
    shape = shipped_shape() if shape is None else shape
    face_sizes = box_sides(boxes)[:, None] / NOSE_BOX_SIDE
    extents = face_sizes * _base_width(shape) / _BASE_WIDTH * [1, _THESIS_BOX_ASPECT]
    bases = box_centres(boxes) + face_sizes * shape[NOSE_BASE, :2].mean(0)
    corners = bases - _BASE_IN_BOX * extents
    return np.concatenate([corners, corners + extents], 1)


def stepped(rotations: np.ndarray) -> np.ndarray:
    """What the thesis knows of a pose: a turn and a nod in steps of 7.5°, and no roll."""
    steps = np.round(rotations_to_pan_tilt(rotations) / STEP_DEGREES)
    return pan_tilt_to_rotations(STEP_DEGREES * steps)


def _base_width(shape: np.ndarray) -> float:
    left, right = shape[NOSE_BASE]
    return float(np.linalg.norm(left - right))


def _placed(points: np.ndarray, origins: np.ndarray) -> np.ndarray:
    return points + np.column_stack([origins, -points[..., 2].mean(1)])[:, None]
