"""Proposals from a low threshold, each then scored and corrected from a crop of its own."""

import numpy as np

from nosepose.geometry.boxes import relative_sizes
from nosepose.geometry.crops import CropRule
from nosepose.inference.detectors.nms import nms
from nosepose.inference.detectors.protocol import NOSE, Detections
from nosepose.inference.detectors.pyramid import Pyramid
from nosepose.inference.detectors.single_stage import SingleStageDetector

REFINEMENT_CROP = CropRule(size=60, region=1.5, lift=0)
"""What a refinement network sees. No pyramid level has this width, so it tells the two apart."""
_PROPOSAL_SHARE = 0.35
_SPREAD = 4
_BATCH_SIZE = 32
_PRIOR_WEIGHT = 0.12


class TwoStageDetector(SingleStageDetector):
    """Without a refinement network, the proposal network looks again at an enlarged crop."""

    turns: tuple[int, ...] = ()

    def follow(self, image: np.ndarray, boxes: np.ndarray) -> Detections:
        found = super().follow(image, boxes)
        if self.rule.close_up:  # its scores crowd near 1, even where it only infers a hidden nose
            found = Detections(found.boxes, found.scores**_SPREAD)
        return _weighed_by_size(found, image.shape)

    def proposals(self, tile: np.ndarray, whole: np.ndarray, turn: int) -> Detections:
        return self._propose(Pyramid.flat(tile), NOSE, self.rule.second_look or 0)

    def judged(self, image: np.ndarray, proposals: Detections, turn: int) -> Detections:
        threshold = self.rule.threshold
        return nms(self._judged(Pyramid.flat(image), proposals, image.shape, threshold), threshold)

    def _noses(self, pyramid: Pyramid, shape: tuple[int, ...], threshold: float) -> Detections:
        first = self._propose(pyramid, NOSE, self.rule.second_look or 0)
        return self._judged(pyramid, first, shape, threshold)

    def _judged(
        self, pyramid: Pyramid, first: Detections, shape: tuple[int, ...], threshold: float
    ) -> Detections:
        lowest = self.rule.second_look or 0
        # Pass over those that a perfect refinement, and a larger box, cannot save.
        hopes = Detections(first.boxes * 1.25, first.scores**_PROPOSAL_SHARE)
        first = first.where(_weighed_by_size(hopes, shape).scores >= threshold)
        second = self._refine(pyramid, first.boxes)
        if self.rule.close_up:  # once more from the corrected box, which steadies both results
            likely = second.scores >= lowest
            first, second = first.where(likely), second.where(likely)
            third = self._refine(pyramid, second.boxes)
            second = Detections(third.boxes, second.scores**0.25 * third.scores**0.75)
        # The refinement is the sharper one, but the two err apart, so both count.
        scores = second.scores ** (1 - _PROPOSAL_SHARE) * first.scores**_PROPOSAL_SHARE
        return _weighed_by_size(Detections(second.boxes, scores), shape)

    def _refine(self, pyramid: Pyramid, boxes: np.ndarray) -> Detections:
        if not self.rule.close_up or not len(boxes):
            return super()._refine(pyramid, boxes)
        parts = []
        for start in range(0, len(boxes), _BATCH_SIZE):
            some = boxes[start : start + _BATCH_SIZE].tolist()
            crops, matrices = zip(*(pyramid.crop(b, REFINEMENT_CROP) for b in some), strict=True)
            seen, to_image = self.network(np.array(crops)), np.array(matrices)
            # These crops are upright, so each matrix is a scale and an offset.
            moved = seen["boxes"] * to_image[:, 0, :1] + to_image[:, [0, 1, 0, 1], 2]
            parts.append((moved, seen["scores"]))
        return Detections.joined(parts)


def _weighed_by_size(found: Detections, shape: tuple[int, ...]) -> Detections:
    """A photo has far more places for a small false nose than for a large one."""
    weights = relative_sizes(found.boxes, shape) ** _PRIOR_WEIGHT
    return Detections(found.boxes, np.minimum(found.scores * weights, 1))
