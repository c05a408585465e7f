"""Non-maximum suppression."""

import math

import cv2
import numpy as np

from nosepose.geometry.boxes import box_centres
from nosepose.inference.detectors.protocol import NOSE, Detections


def nms(found: Detections, threshold: float, label: int = NOSE) -> Detections:
    """Those from `threshold` up, best first."""
    kept = survivors(found, threshold, label)
    return Detections(found.boxes[kept], found.scores[kept].astype(float))


def survivors(found: Detections, threshold: float, label: int = NOSE) -> np.ndarray:
    """The indices of those that `nms` keeps. Two noses cannot overlap as two faces can."""
    grow, overlap = (1.5, 0.1) if label == NOSE else (1, 0.3)
    sides = (found.boxes[:, 2:] - found.boxes[:, :2]) * grow
    rectangles = np.concatenate([box_centres(found.boxes) - sides / 2, sides], 1)
    lowest = math.nextafter(threshold, 0)
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), found.scores.tolist(), lowest, overlap)
    return np.array(kept, int)
