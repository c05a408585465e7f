"""One network, run over each level of a pyramid."""

import cv2
import numpy as np

from nosepose.geometry.boxes import (
    NOSE_BOX_SIDE,
    box_centres,
    box_sides,
    contains,
    move_boxes,
    scale_boxes,
    squares,
)
from nosepose.geometry.crops import CropRule
from nosepose.inference.description import SearchRule
from nosepose.inference.detectors.nms import nms
from nosepose.inference.detectors.proposals import STRIDE
from nosepose.inference.detectors.protocol import FACE, NOSE, Detections
from nosepose.inference.detectors.pyramid import Pyramid
from nosepose.inference.runtime import Network

_ENLARGED = CropRule(size=96, region=2, lift=0)
_FAINTEST = 0.05


class SingleStageDetector:
    """The network takes one image and gives `boxes` and `scores`, and with faces, `labels`."""

    def __init__(self, network: Network, rule: SearchRule) -> None:
        self.network, self.rule = network, rule

    def __call__(
        self, image: np.ndarray, min_face: float = 0, threshold: float | None = None
    ) -> Detections:
        threshold = self.rule.threshold if threshold is None else threshold
        pyramid = Pyramid.of(image, self.rule, min_face)
        return nms(self._noses(pyramid, image.shape, threshold), threshold)

    def follow(self, image: np.ndarray, boxes: np.ndarray) -> Detections:
        return self._refine(Pyramid.flat(image), boxes)

    def faces(self, image: np.ndarray, threshold: float) -> Detections:
        return self._propose(Pyramid.of(image, self.rule), FACE, threshold)

    def _noses(self, pyramid: Pyramid, shape: tuple[int, ...], threshold: float) -> Detections:
        return self._propose(pyramid, NOSE, threshold)

    def _propose(self, pyramid: Pyramid, label: int, threshold: float) -> Detections:
        parts = []
        for scale, level in pyramid.levels:
            below, beside = (-length % STRIDE for length in level.shape)
            padded = cv2.copyMakeBorder(level, 0, below, 0, beside, cv2.BORDER_REPLICATE)
            boxes, scores = self._run(padded, label, threshold)
            parts.append((scale_boxes(boxes, 1 / scale), scores))
        return nms(Detections.joined(parts), threshold, label)

    def _refine(self, pyramid: Pyramid, boxes: np.ndarray) -> Detections:
        tips, sizes = box_centres(boxes), box_sides(boxes) / NOSE_BOX_SIDE
        return self._best_in(pyramid, squares(tips, sizes))

    def _best_in(self, pyramid: Pyramid, faces: np.ndarray) -> Detections:
        """The best nose in each face box, from a crop in which the face has a set size."""
        boxes = squares(box_centres(faces), NOSE_BOX_SIDE * box_sides(faces))
        scores = np.zeros(len(boxes))
        for index, box in enumerate(boxes):
            view, to_image = pyramid.crop(box.tolist(), _ENLARGED)
            near = self._run(view, NOSE)
            moved = move_boxes(near.boxes, to_image)
            inside = near.scores * contains(faces[index, None], box_centres(moved))[0]
            if inside.any():
                boxes[index], scores[index] = _consensus(moved, inside), inside.max()
        return Detections(boxes, scores)

    def _run(self, grey: np.ndarray, label: int, threshold: float = _FAINTEST) -> Detections:
        outputs = self.network(grey[None])
        keep = outputs["scores"] >= threshold
        if self.rule.faces:
            keep &= outputs["labels"] == label
        return Detections(outputs["boxes"][keep].astype(float), outputs["scores"][keep])


def _consensus(boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The mean of the boxes that agree with the best one, which is steadier than that one."""
    best = boxes[scores.argmax()]
    agrees = np.abs(boxes - best).max(1) < 0.3 * (best[2] - best[0])
    weights = agrees * scores**2
    return weights @ boxes / weights.sum()
