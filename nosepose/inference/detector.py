"""Finding noses of any size with a network that knows a few octaves of them."""

import math
from typing import NamedTuple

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
from nosepose.geometry.crops import CropRule, crop_to_image, resample, shrink, to_grey
from nosepose.inference.description import Description
from nosepose.inference.runtime import Network

NOSE, FACE = 1, 2
STRIDE = 32
"""A network's input has sides that are multiples of this."""
CLOSE_UP = CropRule(size=60, region=1.5, lift=0)
"""What a close-up network sees. No scanned image has this width, so it tells the two apart."""
_ENLARGED = CropRule(size=96, region=2, lift=0)
_TIGHTEST_CROP = 1.3  # a face may be this much larger than its photo's shorter side
_FAINTEST = 0.05
_FIRST_SHARE = 0.35
_SPREAD = 4
_CLOSE_UPS_AT_ONCE = 32
_USUAL_SHARE, _PRIOR_WEIGHT = 1 / 7, 0.12


class Detections(NamedTuple):
    boxes: np.ndarray
    scores: np.ndarray

    def where(self, index: np.ndarray) -> "Detections":
        return Detections(self.boxes[index], self.scores[index])


class Detector:
    """The network takes one image and gives `boxes` and `scores`, and with faces, `labels`."""

    def __init__(self, network: Network, description: Description) -> None:
        assert description.search is not None
        self.network = network
        self.rule = description.search
        self._octave = self.rule.largest_face / self.rule.smallest_face

    def __call__(
        self, image: np.ndarray, min_face: float = 0, threshold: float | None = None
    ) -> Detections:
        """The noses in an RGB or grey image, best first.

        Faces under `min_face` pixels are not searched for, which saves time on large images.
        """
        rule = self.rule
        threshold = rule.threshold if threshold is None else threshold
        levels = self._pyramid(to_grey(image), min_face)
        if rule.inside_face:
            faces = self._search(levels, FACE, threshold)
            sizes = box_sides(faces.boxes)
            noses = self._look_closer(levels, box_centres(faces.boxes), sizes, faces.boxes)
            found = Detections(noses.boxes, np.minimum(noses.scores, faces.scores))
        elif rule.second_look is not None:
            first = self._search(levels, NOSE, rule.second_look)
            # Pass over those that a perfect second look, and a larger box, cannot save.
            hopes = Detections(first.boxes * 1.25, first.scores**_FIRST_SHARE)
            first = first.where(_weighed_by_size(hopes, image.shape).scores >= threshold)
            second = self._look_again(levels, first.boxes)
            if rule.close_up:  # once more from the corrected box, which steadies both results
                likely = second.scores >= rule.second_look
                first, second = first.where(likely), second.where(likely)
                third = self._look_again(levels, second.boxes)
                second = Detections(third.boxes, second.scores**0.25 * third.scores**0.75)
            # The second look is the sharper one, but the two err apart, so both count.
            scores = second.scores ** (1 - _FIRST_SHARE) * first.scores**_FIRST_SHARE
            found = _weighed_by_size(Detections(second.boxes, scores), image.shape)
        else:
            found = self._search(levels, NOSE, threshold)
        return _one_each(found, threshold)

    def faces(self, image: np.ndarray, threshold: float) -> Detections:
        return self._search(self._pyramid(to_grey(image), 0), FACE, threshold)

    def follow(self, image: np.ndarray, boxes: np.ndarray) -> Detections:
        """The nose near each box, in order; where there is none, the box with a score of 0."""
        found = self._look_again([(1.0, image)], boxes)
        if self.rule.close_up:  # its scores crowd near 1, even where it only infers a hidden nose
            found = Detections(found.boxes, found.scores**_SPREAD)
        return found if self.rule.second_look is None else _weighed_by_size(found, image.shape)

    def _pyramid(self, grey: np.ndarray, min_face: float) -> list[tuple[float, np.ndarray]]:
        scale = self.rule.smallest_face / max(min_face, self.rule.smallest_face)
        levels = [(scale, shrink(grey, scale))]
        while min(levels[-1][1].shape) * _TIGHTEST_CROP > self.rule.largest_face:
            scale, level = levels[-1]
            levels.append((scale / self._octave, _reduced(level, self._octave)))
        return levels

    def _search(
        self, levels: list[tuple[float, np.ndarray]], label: int, threshold: float
    ) -> Detections:
        parts = []
        for scale, level in levels:
            below, beside = (-length % STRIDE for length in level.shape)
            padded = cv2.copyMakeBorder(level, 0, below, 0, beside, cv2.BORDER_REPLICATE)
            boxes, scores = self._run(padded, label, threshold)
            parts.append((scale_boxes(boxes, 1 / scale), scores))
        found = Detections(*map(np.concatenate, zip(*parts, strict=True)))
        return _one_each(found, threshold, label)

    def _look_again(self, levels: list[tuple[float, np.ndarray]], boxes: np.ndarray) -> Detections:
        if not self.rule.close_up or not len(boxes):
            tips, sizes = box_centres(boxes), box_sides(boxes) / NOSE_BOX_SIDE
            return self._look_closer(levels, tips, sizes, squares(tips, sizes))
        parts = []
        for start in range(0, len(boxes), _CLOSE_UPS_AT_ONCE):
            some = boxes[start : start + _CLOSE_UPS_AT_ONCE].tolist()
            views, matrices = zip(*(_view(levels, box, CLOSE_UP) for box in some), strict=True)
            seen, to_image = self.network(np.array(views)), np.array(matrices)
            # A close-up is upright, so its matrix is a scale and an offset.
            moved = seen["boxes"] * to_image[:, 0, :1] + to_image[:, [0, 1, 0, 1], 2]
            parts.append((moved, seen["scores"]))
        return Detections(*map(np.concatenate, zip(*parts, strict=True)))

    def _look_closer(
        self,
        levels: list[tuple[float, np.ndarray]],
        centres: np.ndarray,
        face_sizes: np.ndarray,
        regions: np.ndarray,
    ) -> Detections:
        """The best nose in each region, from a close-up in which the face has a set size."""
        boxes = squares(centres, NOSE_BOX_SIDE * face_sizes)
        scores = np.zeros(len(boxes))
        for index, box in enumerate(boxes):
            view, to_image = _view(levels, box.tolist(), _ENLARGED)
            near = self._run(view, NOSE)
            moved = move_boxes(near.boxes, to_image)
            inside = near.scores * contains(regions[index, None], box_centres(moved))[0]
            if inside.any():
                boxes[index], scores[index] = _consensus(moved, inside), inside.max()
        return Detections(boxes, scores)

    def _run(self, grey: np.ndarray, label: int, threshold: float = _FAINTEST) -> Detections:
        outputs = self.network(grey[None])
        keep = outputs["scores"] >= threshold
        if self.rule.faces:
            keep &= outputs["labels"] == label
        return Detections(outputs["boxes"][keep].astype(float), outputs["scores"][keep])


def _reduced(level: np.ndarray, step: float) -> np.ndarray:
    """OpenCV averages areas quickly only when it halves."""
    while step > 2:
        level, step = shrink(level, 0.5), step / 2
    return cv2.resize(level, None, fx=1 / step, fy=1 / step)


def _view(
    levels: list[tuple[float, np.ndarray]], box: list[float], rule: CropRule
) -> tuple[np.ndarray, np.ndarray]:
    """The crop around a box, and the matrix from its pixels to the image's."""
    to_image = crop_to_image(box, rule)
    # Cut from the coarsest level that still has the detail: it is the cheapest.
    enough = 0.75 / to_image[0, 0]
    scale, level = levels[max(sum(scale >= enough for scale, _ in levels) - 1, 0)]
    to_level = to_image * scale
    to_level[:, 2] += (scale - 1) / 2
    return resample(level, to_level, rule.size, rule.size), to_image


def _weighed_by_size(found: Detections, shape: tuple[int, ...]) -> Detections:
    """A photo has far more places for a small false nose than for a large one."""
    shares = box_sides(found.boxes) / (NOSE_BOX_SIDE * math.sqrt(shape[0] * shape[1]))
    weights = (shares / _USUAL_SHARE) ** _PRIOR_WEIGHT
    return Detections(found.boxes, np.minimum(found.scores * weights, 1))


def _consensus(boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The mean of the boxes that agree with the best one, which is steadier than that one."""
    best = boxes[scores.argmax()]
    agrees = np.abs(boxes - best).max(1) < 0.3 * (best[2] - best[0])
    weights = agrees * scores**2
    return weights @ boxes / weights.sum()


def _one_each(found: Detections, threshold: float, label: int = NOSE) -> Detections:
    """Non-maximum suppression. Two noses cannot overlap as two faces can."""
    grow, overlap = (1.5, 0.1) if label == NOSE else (1, 0.3)
    sides = (found.boxes[:, 2:] - found.boxes[:, :2]) * grow
    rectangles = np.concatenate([box_centres(found.boxes) - sides / 2, sides], 1)
    lowest = math.nextafter(threshold, 0)
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), found.scores.tolist(), lowest, overlap)
    return Detections(found.boxes, found.scores.astype(float)).where(np.array(kept, int))
