"""Hard negatives: the places where an earlier detector saw a nose and there is none."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nosepose.datasets.scenes import Scene
from nosepose.geometry.boxes import box_centres, contains, intersection_coefficients, scale_boxes
from nosepose.geometry.crops import shrink
from nosepose.inference.detectors import Detections, SingleStageDetector
from nosepose.inference.detectors.head_refined import HeadRefinedDetector
from nosepose.workers import in_threads

_SCENES, _SCENES_FOR_HEAD = 4500, 6000
_FAINTEST = 0.12
_SMALLEST_FACES = 30, 40, 54  # each puts the pyramid at other scales, with other mistakes
_SURELY_A_FACE = 0.8  # one that the labels missed


class HardNegative(NamedTuple):
    scene: int
    box: np.ndarray
    score: float


def mine_hard_negatives(detector: SingleStageDetector, scenes: list[Scene]) -> list[HardNegative]:
    """The false detections in the largest scenes."""

    def find(grey: np.ndarray) -> Detections:
        full, half = (detector(shrink(grey, s), threshold=_FAINTEST) for s in (1, 0.5))
        return Detections.joined([full, (scale_boxes(half.boxes, 2), half.scores)])

    return _mistakes(find, scenes, _SCENES)


def mine_for_head(detector: HeadRefinedDetector, scenes: list[Scene]) -> list[HardNegative]:
    """The same for proposals, scored by both networks."""

    def find(grey: np.ndarray) -> Detections:
        return Detections.joined(detector.candidates(grey, size) for size in _SMALLEST_FACES)

    return _mistakes(find, scenes, _SCENES_FOR_HEAD)


def _mistakes(
    find: Callable[[np.ndarray], Detections], scenes: list[Scene], count: int
) -> list[HardNegative]:
    def mistakes(index: int) -> list[HardNegative]:
        scene = scenes[index]
        found = find(scene.grey)
        false = np.all(intersection_coefficients(found.boxes, scene.noses) < 0.03, axis=1)
        false &= ~contains(scene.ignored, box_centres(found.boxes)).any(0)
        kept = found.where(false & (found.scores < _SURELY_A_FACE))
        return [HardNegative(index, box, score) for box, score in zip(*kept, strict=True)]

    largest = sorted(range(len(scenes)), key=lambda index: -scenes[index].grey.size)[:count]
    return [d for found in in_threads(mistakes, largest, "Finding hard negatives") for d in found]
