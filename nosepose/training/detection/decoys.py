"""Hard negatives: the places where an earlier detector saw a nose and there is none."""

import numpy as np

from nosepose.datasets.scenes import Scene
from nosepose.geometry.boxes import box_centres, contains, intersection_coefficients, scale_boxes
from nosepose.geometry.crops import shrink
from nosepose.inference.detectors import Detections, SingleStageDetector
from nosepose.training.checkpoints import Checkpoint
from nosepose.training.restoring import network_of
from nosepose.workers import in_threads

_SCENES = 4500
_FAINTEST = 0.12
_SURELY_A_FACE = 0.8  # one that the labels missed

Decoy = tuple[Scene, np.ndarray, float]


def find_decoys(earlier: Checkpoint, scenes: list[Scene]) -> list[Decoy]:
    """The false detections in the largest scenes, each with its box and score."""
    assert earlier.description.search is not None
    detector = SingleStageDetector(network_of(earlier), earlier.description.search)

    def decoys_in(scene: Scene) -> list[Decoy]:
        full, half = (detector(shrink(scene.grey, s), threshold=_FAINTEST) for s in (1, 0.5))
        found = Detections(
            np.concatenate([full.boxes, scale_boxes(half.boxes, 2)]),
            np.concatenate([full.scores, half.scores]),
        )
        false = np.all(intersection_coefficients(found.boxes, scene.noses) < 0.1, axis=1)
        false &= ~contains(scene.ignored, box_centres(found.boxes)).any(0)
        kept = found.where(false & (found.scores < _SURELY_A_FACE))
        return [(scene, box, score) for box, score in zip(*kept, strict=True)]

    largest = sorted(scenes, key=lambda scene: -scene.grey.size)[:_SCENES]
    return [d for found in in_threads(decoys_in, largest, "Finding hard negatives") for d in found]
