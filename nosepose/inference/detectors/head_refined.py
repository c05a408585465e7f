"""Proposals from a low threshold, each then judged and corrected by the head view."""

import dataclasses
import math

import numpy as np

from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, box_sides, relative_sizes
from nosepose.geometry.contrast import stretched_photo
from nosepose.geometry.crops import crop_to_image, to_grey
from nosepose.geometry.rotations import upright_turn
from nosepose.inference.description import SCORE_TERMS, SearchRule
from nosepose.inference.detectors.nms import nms, survivors
from nosepose.inference.detectors.proposals import (
    QUARTER_TURNS,
    propose,
    propose_in,
    propose_unusual,
)
from nosepose.inference.detectors.protocol import Detections
from nosepose.inference.detectors.pyramid import Pyramid
from nosepose.inference.pose_model import BATCH_SIZE, PoseModel
from nosepose.inference.runtime import Network
from nosepose.inference.views import HEAD_TURN, Look

_HOPELESS, _CLEAR, _BEYOND_DOUBT = 0.05, 0.95, 0.99
_HEAD_REACH = 0.75  # face sizes from its tip
_HOPE = 2.0  # by more than this, a pass of the head view seldom lifts a doubtful face's logit
_TINY = -1.2  # the log of the relative size of the smallest face in a photo of 640 px
_FOLLOWED = 1.0  # the head view's logit from which a face is more likely there than not


class HeadRefinedDetector:
    """Finds faces at any roll, in poor light, and whether or not their nose shows.

    A score is the sigmoid of a weighted sum of logits: the proposal's, those of two passes of the
    head view, one each for a tiny and a large face, as a photo has far more places for a small
    false one, and one for a head that is not upright.
    """

    turns: tuple[int, ...] = tuple(QUARTER_TURNS)

    def __init__(self, network: Network, rule: SearchRule, head: PoseModel) -> None:
        assert rule.scoring is not None
        self.network, self.rule, self.scoring = network, rule, rule.scoring
        self.head = head

    def __call__(
        self, image: np.ndarray, min_face: float = 0, threshold: float | None = None
    ) -> Detections:
        threshold = self.rule.threshold if threshold is None else threshold
        boxes, terms = self.evidence(image, min_face, threshold)
        return _without_parts(nms(Detections(boxes, _sigmoid(terms @ self.scoring)), threshold))

    def evidence(
        self, image: np.ndarray, min_face: float, threshold: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The boxes that may reach `threshold`, and the terms of their scores."""
        grey = stretched_photo(to_grey(image))
        pyramid = Pyramid.of(grey, self.rule, min_face)
        found, source = propose(self.network, pyramid, self.rule), pyramid.under(grey)
        boxes, terms = self._judged(source, found, np.zeros(len(found.boxes)), threshold)
        if (_sigmoid(terms @ self.scoring) >= _CLEAR).any():
            return boxes, terms
        # A face may be covered, overfill the photo, or lie on its side, where proposals are faint.
        more = self._judged(source, *propose_unusual(self.network, pyramid, self.rule), threshold)
        return np.concatenate([boxes, more[0]]), np.concatenate([terms, more[1]])

    def candidates(self, grey: np.ndarray, min_face: float) -> Detections:
        """The proposals, faint ones too, each with the geometric mean of both networks' scores."""
        pyramid = Pyramid.of(grey, self.rule, min_face)
        faint = dataclasses.replace(self.rule, second_look=(self.rule.second_look or 0) * 0.6)
        boxes, scores = propose(self.network, pyramid, faint)
        logits = self._refine(pyramid.under(grey), boxes, np.zeros(len(boxes)), False)[1]
        return Detections(boxes, np.sqrt(scores * _sigmoid(logits)))

    def proposals(self, tile: np.ndarray, whole: np.ndarray, turn: int) -> Detections:
        return propose_in(self.network, stretched_photo(tile, whole), self.rule, turn)

    def judged(self, image: np.ndarray, proposals: Detections, turn: int) -> Detections:
        turns, threshold = np.full(len(proposals.scores), float(turn)), self.rule.threshold
        boxes, terms = self._judged(Pyramid.flat(image), proposals, turns, threshold)
        return nms(Detections(boxes, _sigmoid(terms @ self.scoring)), threshold)

    def _judged(
        self, pyramid: Pyramid, proposals: Detections, turns: np.ndarray, threshold: float
    ) -> tuple[np.ndarray, np.ndarray]:
        boxes, terms = proposals.boxes, np.ones((len(turns), SCORE_TERMS))
        terms[:, 0], terms[:, 1:3] = _logits(proposals.scores), _HOPE
        sizes = _sizes(boxes, pyramid.levels[0][1].shape)
        terms[:, 3], terms[:, 4], terms[:, 5] = (
            (sizes - _TINY).clip(max=0),
            sizes.clip(0),
            turns != 0,
        )
        least = _logits(np.array(threshold))
        # Pass over those that the head view is unlikely to save.
        hopeful = terms @ self.scoring >= least
        boxes, terms = boxes[hopeful], terms[hopeful]
        boxes, logits, turns = self._refine(pyramid, boxes, turns[hopeful], False)
        terms[:, 1], terms[:, 2], terms[:, 5] = logits, logits + _HOPE, turns != 0
        hopeful = (terms @ self.scoring >= least) * _sigmoid(logits)
        # Proposals that have met on one face need only one more pass.
        likely = survivors(Detections(boxes, hopeful), _HOPELESS)
        boxes, terms, turns = boxes[likely], terms[likely], turns[likely]
        boxes, terms[:, 2], _ = self._refine(pyramid, boxes, turns, True)
        return boxes, terms

    def follow(
        self, image: np.ndarray, boxes: np.ndarray, looks: list[Look] | None = None
    ) -> Detections:
        """`looks` is given each box's first pass, which `FusedViews` then need not repeat."""
        pyramid, upright = Pyramid.flat(image), np.zeros(len(boxes))
        boxes, logits, turns = self._refine(pyramid, boxes, upright, False, looks)
        if (rolled := turns != 0).any():
            again = self._refine(pyramid, boxes[rolled], turns[rolled], False)
            boxes[rolled], logits[rolled], _ = again
        # There is no proposal here, and only one place is looked at, so size counts for less.
        _, first, second, *_ = self.scoring
        smallness = _sizes(boxes, image.shape).clip(max=0) / 3
        return Detections(boxes, _sigmoid((first + second) * (logits - _FOLLOWED) + smallness))

    def _refine(
        self,
        pyramid: Pyramid,
        boxes: np.ndarray,
        turns: np.ndarray,
        mirror: bool,
        looks: list[Look] | None = None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Better boxes, their logits, and the turns that would set them upright."""
        rule, rows, sign = self.head.rule, np.empty((len(boxes), 6)), -1 if mirror else 1
        for start in range(0, len(boxes), BATCH_SIZE):
            some = slice(start, start + BATCH_SIZE)
            views = zip(boxes[some].tolist(), turns[some].tolist(), strict=True)
            matrices = [crop_to_image(box, rule, sign * turn, mirror) for box, turn in views]
            seen = self.head.network(np.array([pyramid.view(m, rule.size) for m in matrices]))
            for index, matrix in enumerate(matrices):
                (a, b, x), (c, d, y) = matrix.tolist()
                x1, y1, x2, y2 = seen["boxes"][index].tolist()
                u, v, half = (x1 + x2) / 2, (y1 + y2) / 2, math.hypot(a, c) * (x2 - x1) / 2
                x, y = a * u + b * v + x, c * u + d * v + y
                turn = upright_turn(seen["rotation"][index])
                rows[start + index, :5] = x - half, y - half, x + half, y + half, turn
            rows[some, 5] = seen["logit"]
            if looks is not None:
                errors, visible = seen["error"].tolist(), seen["nose_visible"].tolist()
                looks += zip(seen["rotation"].astype(float), errors, visible, strict=True)
        return rows[:, :4], rows[:, 5], rows[:, 4] * (abs(rows[:, 4]) > HEAD_TURN)


def _without_parts(found: Detections) -> Detections:
    """An ear or an eye can pass for a covered face, so a face within a surer one must be clear."""
    tips, faces = box_centres(found.boxes), box_sides(found.boxes) / NOSE_BOX_SIDE
    kept = np.ones(len(tips), bool)
    for index in np.flatnonzero(found.scores < _BEYOND_DOUBT):
        reach = _HEAD_REACH * np.maximum(faces[:index], faces[index])
        kept[index] = not (np.hypot(*(tips[:index] - tips[index]).T) < reach)[kept[:index]].any()
    return found.where(kept)


def _sizes(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.log(relative_sizes(boxes, shape)).clip(-2, 1)


def _logits(scores: np.ndarray) -> np.ndarray:
    scores = scores.clip(1e-6, 1 - 1e-6)
    return np.log(scores / (1 - scores))


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))
