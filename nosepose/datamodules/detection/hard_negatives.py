"""Hard negatives: the places where an earlier detector saw a nose and there is none."""

from typing import NamedTuple

import numpy as np

from nosepose.datasets.scenes import Scene
from nosepose.geometry.boxes import box_centres, contains, intersection_coefficients, scale_boxes
from nosepose.geometry.crops import shrink
from nosepose.inference.detectors import Detections, SingleStageDetector
from nosepose.workers import in_threads

_SCENES = 4500
_FAINTEST = 0.12
_SURELY_A_FACE = 0.8  # one that the labels missed


class HardNegative(NamedTuple):
    scene: int
    box: np.ndarray
    score: float


def mine_hard_negatives(detector: SingleStageDetector, scenes: list[Scene]) -> list[HardNegative]:
    """The false detections in the largest scenes."""

    def mistakes(index: int) -> list[HardNegative]:
        scene = scenes[index]
        full, half = (detector(shrink(scene.grey, s), threshold=_FAINTEST) for s in (1, 0.5))
        found = Detections(
            np.concatenate([full.boxes, scale_boxes(half.boxes, 2)]),
            np.concatenate([full.scores, half.scores]),
        )
        false = np.all(intersection_coefficients(found.boxes, scene.noses) < 0.1, axis=1)
        false &= ~contains(scene.ignored, box_centres(found.boxes)).any(0)
        kept = found.where(false & (found.scores < _SURELY_A_FACE))
        return [HardNegative(index, box, score) for box, score in zip(*kept, strict=True)]

    largest = sorted(range(len(scenes)), key=lambda index: -scenes[index].grey.size)[:_SCENES]
    return [d for found in in_threads(mistakes, largest, "Finding hard negatives") for d in found]
