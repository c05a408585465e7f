"""The covered-face tests. `flat` and `patterned` leave the nose bare, and `masked` hides it.

The covers are placed from a face's true 3D points, so their shapes give the pose away. They are
for testing only: a model trained on them would score well and have learnt nothing.
"""

import cv2
import numpy as np
from numpy.random import Generator

from nosepose.geometry.boxes import face_size

_EYES, _NOSE, _JAW, _LIPS = (slice(36, 42), slice(42, 48)), slice(27, 36), np.r_[2:15], np.r_[48:60]


def flat(rgb: np.ndarray, landmarks: np.ndarray, rng: Generator) -> np.ndarray:
    """Dark lenses, and a scarf of one colour."""
    result = rgb.copy()
    result[_lower_face(landmarks, rgb) > 0] = rng.integers(0, 256, 3)
    tint, radius = rng.integers(0, 48, 3).tolist(), int(0.14 * face_size(landmarks))
    for eye in _eye_centres(landmarks):
        cv2.circle(result, eye, radius, tint, -1)
    return cv2.copyTo(rgb, _inside(landmarks[_NOSE], rgb), result)


def patterned(rgb: np.ndarray, landmarks: np.ndarray, rng: Generator) -> np.ndarray:
    """A visor and a scarf of blotchy cloth."""
    mask, (left, right) = _lower_face(landmarks, rgb), _eye_centres(landmarks)
    cv2.line(mask, left, right, (1,), int(0.24 * face_size(landmarks)))
    where, opacity = _softened(mask & ~_inside(landmarks[_NOSE], rgb))
    return _blended(rgb, where, opacity, _cloth(rgb, where, rng))


def masked(rgb: np.ndarray, landmarks: np.ndarray, rng: Generator) -> np.ndarray:
    """A mask from the bridge of the nose to the chin, anything from plain to blotchy."""
    outline = landmarks[np.r_[_JAW, 28:36, _LIPS], :2]
    outline = outline.mean(0) + 1.08 * (outline - outline.mean(0))
    where, opacity = _softened(_inside(outline, rgb))
    weight = rng.random()
    cover = weight * _cloth(rgb, where, rng) + (1 - weight) * rng.integers(0, 256, 3)
    return _blended(rgb, where, opacity, cover)


COVERS = {cover.__name__: cover for cover in (flat, patterned, masked)}


def _eye_centres(landmarks: np.ndarray) -> list[list[int]]:
    points = landmarks[:, :2].astype(np.float32)
    return [points[eye].mean(0).round().astype(int).tolist() for eye in _EYES]


def _lower_face(landmarks: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    points = landmarks.astype(np.float32)
    below_nose = (points[[31, 33, 35]] + points[[49, 51, 53]]) / 2
    return _inside(np.vstack([points[_JAW], below_nose, points[_LIPS]]), rgb)


def _inside(points: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    hull = cv2.convexHull(points[:, :2].round().astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(rgb.shape[:2], np.uint8), hull, (1,))


def _softened(mask: np.ndarray) -> tuple[tuple[slice, slice], np.ndarray]:
    """The part of the photo that the cover touches, which alone needs blending, and its opacity."""
    opacity = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.5)
    x, y, width, height = cv2.boundingRect((opacity > 0).view(np.uint8))
    where = slice(y, y + height), slice(x, x + width)
    return where, opacity[where][..., None]


def _cloth(rgb: np.ndarray, where: tuple[slice, slice], rng: Generator) -> np.ndarray:
    cells = int(rng.integers(8, 90))
    noise = rng.integers(0, 256, (cells, cells, 3)).astype(np.uint8)
    blotches = cv2.resize(noise, rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return 0.5 * blotches[where] + 0.5 * rng.integers(0, 256, 3)


def _blended(
    rgb: np.ndarray, where: tuple[slice, slice], opacity: np.ndarray, cover: np.ndarray
) -> np.ndarray:
    result = rgb.copy()
    result[where] = rgb[where] * (1 - opacity) + cover * opacity
    return result
