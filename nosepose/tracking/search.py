"""Searching for new faces a little in every frame, first where the picture has changed."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import chain, pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from nosepose.geometry.boxes import face_of, same_nose
from nosepose.geometry.crops import to_grey
from nosepose.inference.detectors import Detections, Detector, StagedDetector
from nosepose.inference.detectors.proposals import STRIDE
from nosepose.inference.detectors.protocol import NO_DETECTIONS
from nosepose.inference.detectors.pyramid import Pyramid

# Work is counted in pixels of the proposal network, not timed, so that results can be repeated.
_TILE, _MARGIN = 256, 16
_CALL, _JUDGING = 8_000, 40_000  # the work in any call of that network, and in judging a proposal
_EAGER, _CALM = 3_000_000, 1_500_000  # work a second: while someone is awaited, and otherwise
_EAGER_SWEEP, _CALM_SWEEP = 0.1, 0.8  # seconds: a small picture is not searched more often
_AFTER_A_JOLT = 3  # times the work
_UNCHANGED_PRIORITY, _UNCHANGED_COST = 0.02, 2
_EXPECTED = 3  # priority added for the size of a missing face, and again for its place
_TURNED = 0.15  # the priority of a tile on its side
_LIKELY, _CLEARER = 0.7, 0.1  # scores of proposals
_REFUSAL = 2.0  # seconds
_SAMPLE_STEP = 8  # pixels of the finest level
_CHANGE, _LEAST_CHANGE = 0.25, 4  # of the picture's contrast, and grey levels


class _Tile(NamedTuple):
    scale: float
    turn: int
    rows: slice
    columns: slice
    """In the frame, with the margins."""
    work: float
    priority: float


class Search:
    """Takes the tiles of a pyramid in turn. The first frame is searched whole.

    So is a frame that comes long after the last, and any that a detector without stages searches.
    """

    def __init__(self, detector: Detector, min_face: float) -> None:
        self._detector, self._min_face = detector, min_face
        self._staged = detector if isinstance(detector, StagedDetector) else None
        self._shape: tuple[int, ...] = ()
        self._clock = self._credit = 0.0
        """Seconds so far, and the work left for this frame; a debt is paid off in the next ones."""

    def __call__(
        self,
        rgb: np.ndarray,
        step: float,
        known: Sequence[list[float]],
        missing: Sequence[list[float]],
        urgent: bool,
    ) -> Detections:
        """The noses found in this frame's share of the search, `step` seconds after the last.

        `known` are the noses in view, and `missing` those that may come back. `urgent` means that
        a nose has just been lost or the picture has jolted.
        """
        if rgb.shape != self._shape:
            self._lay_out(rgb.shape)
            return self._whole(rgb)
        eager = bool(missing) or not known
        sweep = _EAGER_SWEEP if eager else _CALM_SWEEP
        if not self._staged:
            self._ages += step
            return self._whole(rgb) if urgent or self._ages[0] >= sweep else NO_DETECTIONS
        rate = _EAGER if eager else _CALM
        allowance = step * (min(rate, self._work / sweep) if known else rate)
        if urgent:
            allowance = _AFTER_A_JOLT * step * _EAGER
        if allowance >= 2 * self._work and step >= sweep:
            return self._whole(rgb)
        self._ages += step
        self._clock += step
        while self._refused and self._refused[0][2] < self._clock:
            self._refused.popleft()
        self._credit = min(self._credit, 0) + allowance
        if self._credit <= 0:
            return NO_DETECTIONS
        self._note_changes(rgb, known)
        priorities = self._priorities(known, missing)
        found = [NO_DETECTIONS]
        while self._credit > 0 and (self._waiting or priorities.any()):
            if self._waiting:
                found.append(self._judge(self._staged, rgb, known))
            else:
                priorities[index := int(priorities.argmax())] = 0
                self._propose(self._staged, rgb, index)
            known = [*known, *found[-1].boxes.tolist()]
        return Detections.joined(found)

    def _lay_out(self, shape: tuple[int, ...]) -> None:
        self._shape, self._tiles = shape, _tiles(shape, 1 / max(shape), ())
        if self._staged:
            blank = np.zeros(shape[:2], np.uint8)
            levels = Pyramid.of(blank, self._staged.rule, self._min_face).levels
            self._tiles = [t for s, _ in levels for t in _tiles(shape, s, self._staged.turns)]
        self._work = sum(tile.work for tile in self._tiles if not tile.turn)
        self._scales = np.array([tile.scale for tile in self._tiles])
        self._turned = np.array([bool(tile.turn) for tile in self._tiles])
        self._usual_priorities = np.array([tile.priority for tile in self._tiles])
        self._ages, self._changes = np.zeros((2, len(self._tiles)))
        self._sampling = self._scales[0] / _SAMPLE_STEP
        edges = [(t.rows.start, t.rows.stop, t.columns.start, t.columns.stop) for t in self._tiles]
        self._edges = (np.transpose(edges) * self._sampling).astype(int)

    def _whole(self, rgb: np.ndarray) -> Detections:
        self._ages[:] = self._changes[:] = 0
        self._credit = 0.0
        self._waiting: list[tuple[float, list[float], int]] = []
        """Proposals still to be judged, the best last."""
        self._refused: deque[tuple[list[float], float, float]] = deque()
        """False proposals, each with the score and the time from which it is judged again."""
        self._samples = self._reference = self._sampled(rgb)
        return self._detector(rgb, self._min_face)

    def _sampled(self, rgb: np.ndarray) -> np.ndarray:
        size = [max(int(length * self._sampling), 1) for length in rgb.shape[1::-1]]
        return to_grey(cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST))

    def _note_changes(self, rgb: np.ndarray, known: Sequence[list[float]]) -> None:
        """Add up, for each tile, the area that has changed since its search, in its own faces."""
        self._samples = self._sampled(rgb)
        least = max(_CHANGE * cv2.meanStdDev(self._samples)[1].item(), _LEAST_CHANGE)
        gaps = cv2.absdiff(self._samples, self._reference)
        changed = cv2.threshold(gaps, least, 1, cv2.THRESH_BINARY)[1]
        cv2.copyTo(self._samples, changed, self._reference)  # so that slow changes add up
        for box in known:
            x, y, face = (round(value * self._sampling) for value in face_of(box))
            cv2.circle(changed, (x, y), face, (0,), cv2.FILLED)
        sums, (top, bottom, left, right) = cv2.integral(changed), self._edges
        areas = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        face = self._detector.rule.largest_face * self._sampling / self._scales
        self._changes += areas / face**2

    def _priorities(self, known: Sequence[object], missing: Sequence[list[float]]) -> np.ndarray:
        priorities = self._usual_priorities * self._ages
        priorities *= _UNCHANGED_PRIORITY + np.minimum(self._changes, 1)
        if missing:
            rule, (top, bottom, left, right) = self._detector.rule, self._edges
            x, y, faces = np.transpose([face_of(box) for box in missing])[..., None]
            sizes, x, y = faces * self._scales, x * self._sampling, y * self._sampling
            shown = (0.8 * rule.smallest_face < sizes) & (sizes < 1.2 * rule.largest_face)
            there = shown & (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
            priorities *= 1 + _EXPECTED * (1 * shown + there).max(0)
        if known:  # then the picture is the right way up
            priorities[self._turned] = 0
        return priorities

    def _propose(self, detector: StagedDetector, rgb: np.ndarray, index: int) -> None:
        tile = self._tiles[index]
        self._credit -= tile.work * (1 if self._changes[index] > 0.05 else _UNCHANGED_COST)
        self._ages[index] = self._changes[index] = 0
        part = rgb[tile.rows, tile.columns]
        pixels = _scaled(part, tile.scale)
        boxes, scores = detector.proposals(pixels, self._samples[::2, ::2], tile.turn)
        if len(scores):
            stretch = np.tile(np.divide(part.shape[1::-1], pixels.shape[::-1]), 2)
            boxes = (boxes + 0.5) * stretch - 0.5 + (tile.columns.start, tile.rows.start) * 2
            pairs = zip(scores.tolist(), boxes.tolist(), strict=True)
            self._waiting = sorted((score, box, tile.turn) for score, box in pairs)

    def _judge(
        self, detector: StagedDetector, rgb: np.ndarray, known: Sequence[list[float]]
    ) -> Detections:
        score, box, turn = self._waiting.pop()
        refused = (old for old, limit, _ in self._refused if score < limit)
        if any(same_nose(box, other) for other in chain(known, refused)):
            return NO_DETECTIONS
        found = detector.judged(rgb, Detections(np.array([box]), np.array([score])), turn)
        if len(found.scores):  # faces count for less, or a crowd would take long to find
            self._credit -= _JUDGING / (1 + len(known))
        else:
            self._credit -= _JUDGING
            # Clutter must not hold up the other tiles: its next piece waits for the next visit.
            self._waiting = [other for other in self._waiting if other[0] >= _LIKELY]
            if score < _LIKELY:
                self._refused.append((box, score + _CLEARER, self._clock + _REFUSAL))
        return found


def _tiles(shape: tuple[int, ...], scale: float, turns: Sequence[int]) -> list[_Tile]:
    parts = list(product(*(_spans(length, scale) for length in shape[:2])))
    tiles = []
    for rows, columns in parts:
        sides = [(span.stop - span.start) * scale for span in (rows, columns)]
        work = _CALL + math.prod(STRIDE * math.ceil(side / STRIDE) for side in sides)
        # Each level has about the same share of the work, so large faces are found soonest.
        priority = 1 / max(len(parts), 2)
        tiles.append(_Tile(scale, 0, rows, columns, work, priority))
        if len(parts) <= 2 and min(sides) >= 2 * STRIDE:
            tiles += [_Tile(scale, t, rows, columns, work, _TURNED * priority) for t in turns]
    return tiles


def _spans(length: int, scale: float) -> list[slice]:
    count = max(round(length * scale / (_TILE - 2 * _MARGIN)), 1)
    margin, edges = round(_MARGIN / scale), np.linspace(0, length, count + 1).astype(int).tolist()
    return [slice(max(a - margin, 0), min(b + margin, length)) for a, b in pairwise(edges)]


def _scaled(rgb: np.ndarray, scale: float) -> np.ndarray:
    """In grey. Each pixel is the mean of four, so the cost does not grow with the frame."""
    width, height = (max(round(length * scale), 1) for length in rgb.shape[1::-1])
    if scale < 0.3:
        rgb = cv2.resize(rgb, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(to_grey(rgb), (width, height))
