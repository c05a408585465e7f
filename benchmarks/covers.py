"""The covered-face test: eyes and lower face hidden, the nose left bare.

The covers are placed from a face's true 3D points, so their shapes give the pose away. They are
for testing only: a model trained on them would score well and have learnt nothing.
"""

import cv2
import numpy as np

from nosepose.geometry.boxes import face_size

LENS_RADIUS = 0.14


def covered(rgb: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    points = landmarks[:, :2].astype(np.float32)
    below_nose = (points[[31, 33, 35]] + points[[49, 51, 53]]) / 2
    result = rgb.copy()
    lower_face = _hull(np.vstack([points[2:15], below_nose, points[48:60]]))
    cv2.fillConvexPoly(result, lower_face, rng.integers(0, 256, 3).tolist())
    tint, radius = rng.integers(0, 48, 3).tolist(), int(LENS_RADIUS * face_size(landmarks))
    for eye in (points[36:42], points[42:48]):
        cv2.circle(result, eye.mean(0).round().astype(int).tolist(), radius, tint, -1)
    nose = cv2.fillConvexPoly(np.zeros(rgb.shape[:2], np.uint8), _hull(points[27:36]), (1,)) > 0
    result[nose] = rgb[nose]
    return result


def _hull(points: np.ndarray) -> np.ndarray:
    return cv2.convexHull(points.round().astype(np.int32))
