"""Running a fully convolutional network over a pyramid, in tiles that keep its memory small."""

import dataclasses
import math
from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, box_sides, move_boxes, scale_boxes
from nosepose.inference.description import SearchRule
from nosepose.inference.detectors.nms import nms
from nosepose.inference.detectors.protocol import NO_DETECTIONS, Detections
from nosepose.inference.detectors.pyramid import Pyramid
from nosepose.inference.runtime import Network

STRIDE = 32
"""A network's input has sides that are multiples of this."""
_TILE, _MARGIN = 960, 32
_REACH = 1.15  # a level shows faces well up to this much over the rule's largest
_SMALL_LEVEL = 260 * 260
_FAINT = 0.25  # of the rule's score: a small level has few places for a false face
QUARTER_TURNS = {
    90: cv2.ROTATE_90_CLOCKWISE,
    180: cv2.ROTATE_180,
    -90: cv2.ROTATE_90_COUNTERCLOCKWISE,
}
_TINY, _BORDER = 64, 12  # a face can overfill so small a level, which then needs room around it


def propose(network: Network, pyramid: Pyramid, rule: SearchRule) -> Detections:
    """In every level but the last, which only shows a face that leaves no room for another."""
    levels = list(_levels(pyramid, rule))
    return Detections.joined(_in_level(network, *level, rule) for level in levels[:-1] or levels)


def propose_unusual(
    network: Network, pyramid: Pyramid, rule: SearchRule
) -> tuple[Detections, np.ndarray]:
    """The faint ones of small levels and between them, and all of the last level's and of the
    small ones at each quarter turn; and each proposal's turn.
    """
    levels, usual = list(_levels(pyramid, rule)), rule.second_look or 0
    faint = dataclasses.replace(rule, second_look=_FAINT * usual)
    parts = [(_in_level(network, *levels.pop(), faint), 0)] if len(levels) > 1 else []
    budget = max(pyramid.levels[0][1].size / 8, _SMALL_LEVEL)
    step = math.sqrt(rule.smallest_face / rule.largest_face)
    for scale, level, smallest in levels:
        if level.size > budget:
            continue
        again = _in_level(network, scale, level, smallest, faint)
        parts.append((again.where(again.scores < usual), 0))
        if min(level.shape) < _TINY:
            continue
        # A covered face is often proposed at only one of two near scales.
        between = cv2.resize(level, None, fx=step, fy=step)
        parts.append((_in_level(network, step * scale, between, smallest, faint), 0))
        for turn in QUARTER_TURNS:
            boxes, scores = propose_in(network, level, rule, turn, smallest * scale)
            parts.append((Detections(scale_boxes(boxes, 1 / scale), scores), turn))
    turns = [turn for found, turn in parts for _ in found.scores]
    return Detections.joined([NO_DETECTIONS, *(found for found, _ in parts)]), np.array(
        turns, float
    )


def propose_in(
    network: Network, level: np.ndarray, rule: SearchRule, turn: int = 0, smallest: float = 0
) -> Detections:
    """In one level or a part of it, seen at a quarter turn; the boxes are in its own pixels."""
    if not turn:
        return _in_level(network, 1, level, smallest, rule)
    turned = cv2.rotate(level, QUARTER_TURNS[turn])
    boxes, scores = _in_level(network, 1, turned, smallest, rule)
    back = cv2.getRotationMatrix2D((0, 0), turn, 1)
    back[:, 2] = _middle(level) - back[:, :2] @ _middle(turned)
    return Detections(move_boxes(boxes, back), scores)


def _middle(image: np.ndarray) -> np.ndarray:
    return (np.array(image.shape[::-1]) - 1) / 2


def _levels(pyramid: Pyramid, rule: SearchRule) -> Iterator[tuple[float, np.ndarray, float]]:
    """With its smallest box: a level answers for the faces that the finer one sees too large."""
    smallest = 0.0
    for scale, level in pyramid.levels:
        yield scale, level, smallest
        smallest = _REACH * NOSE_BOX_SIDE * rule.largest_face / scale


def _in_level(
    network: Network, scale: float, level: np.ndarray, smallest: float, rule: SearchRule
) -> Detections:
    parts = []
    for rows, columns in product(*map(_spans, level.shape)):
        found = _in_tile(network, level, rows, columns, rule.second_look or 0)
        found = found.where(box_sides(found.boxes) >= smallest * scale) if smallest else found
        parts.append(nms(found, 0) if len(found.scores) else NO_DETECTIONS)
    boxes, scores = Detections.joined(parts)
    return Detections(scale_boxes(boxes, 1 / scale), scores)


def _spans(length: int) -> Iterator[tuple[int, int]]:
    step = STRIDE * math.ceil(length / math.ceil(length / _TILE) / STRIDE)
    return ((start, min(start + step, length)) for start in range(0, length, step))


def _in_tile(
    network: Network,
    level: np.ndarray,
    rows: tuple[int, int],
    columns: tuple[int, int],
    threshold: float,
) -> Detections:
    top, left = max(rows[0] - _MARGIN, 0), max(columns[0] - _MARGIN, 0)
    tile = level[top : rows[1] + _MARGIN, left : columns[1] + _MARGIN]
    border = _BORDER if min(level.shape) < _TINY else 0
    below, beside = (border + -(length + 2 * border) % STRIDE for length in tile.shape)
    padded = cv2.copyMakeBorder(tile, border, below, border, beside, cv2.BORDER_REPLICATE)
    outputs = network(padded[None])
    kept = np.flatnonzero(outputs["scores"] >= threshold)
    boxes = outputs["boxes"][kept] + np.array([left - border, top - border] * 2, float)
    found = Detections(boxes, outputs["scores"][kept])
    if tile.shape == level.shape:
        return found
    # A tip in the margin is the next tile's. Some overlap, since the two may place it differently.
    tips, (start, end) = box_centres(boxes), np.transpose([columns, rows])
    return found.where(((start - 4 <= tips) & (tips < end + 4)).all(1))
