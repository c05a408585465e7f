"""Keeping each nose's id from frame to frame, with few searches of the whole frame."""

import copy
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nosepose.geometry.boxes import NOSE_BOX_SIDE
from nosepose.inference.detectors import Detector
from nosepose.tracking.cuts import CutDetector
from nosepose.tracking.flow import Template

LOOK_EVERY = 0.19
"""Seconds between the detector's close-ups of a nose whose pixels have only moved."""
SEARCH_EVERY = 1.0
"""Seconds between searches for newcomers, while every known nose is in view."""
SEARCH_EAGERLY_EVERY = 0.1
"""The same while nobody is known, or just after a nose is lost."""
REMEMBER_HIDDEN, REMEMBER_LEFT = 5.0, 1.0
"""Seconds for which an id waits for a nose lost inside the frame, and at its edge."""
_KEEP = 0.7  # of the detector's threshold: a nose that was just there needs less proof
_UNCHANGED, _ALIKE = 0.9, 0.5  # likenesses to a nose's template
_CORRECTION = 0.7  # of the way to the detector's box: less is steadier, but trails a slow turn
_AS_CLEAR = 0.92  # of a nose's recent score
_PROOF = 0.3  # of the way from the threshold to 1: a new nose's margins must add up to this
_FADING = 0.7  # of the proof carries over to the next frame
_SAME_NOSE = 0.35  # face sizes between two tips
_REACH, _SPEED, _FURTHEST = 1.0, 2.0, 2.5  # face sizes, and those a second, for a hidden nose
_GROWTH = 1.8  # the most by which a hidden nose's size may change


class Noses(NamedTuple):
    ids: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray


@dataclass(eq=False)
class _Track:
    box: list[float]
    score: float
    usual_score: float
    seen: float
    """When the detector last saw it."""
    template: Template
    """How it looked then."""
    proof: float = 0
    id: int | None = None
    """None until there is proof enough."""
    visible: bool = True
    covered: bool = False
    """Something has taken the nose's place, but the rest of the face is still detected."""
    likeness: float = 0
    """To the template, in this frame."""

    @classmethod
    def at(cls, rgb: np.ndarray, box: list[float], score: float, time: float) -> "_Track":
        return cls(box, score, score, time, Template(rgb, box))

    @property
    def shown(self) -> bool:
        return self.visible and self.id is not None

    def flow(self, rgb: np.ndarray) -> None:
        box, self.likeness = self.template.find(rgb, self.box) if self.shown else (self.box, 0)
        if self.likeness >= _UNCHANGED:
            self.box = box

    def see(
        self, rgb: np.ndarray, box: list[float], score: float, time: float, clear: float
    ) -> None:
        """Take the detector's box, unless it both scores lower and looks different: a cover.

        A score of `clear` or more is a nose, however it looks.
        """
        if self.likeness >= _UNCHANGED:
            # The flow knows the motion better, so the detector only corrects its drift.
            box = [old + _CORRECTION * (new - old) for old, new in zip(self.box, box, strict=True)]
        self.covered = (
            (self.visible or self.covered)
            and self.likeness < _UNCHANGED
            and score < min(_AS_CLEAR * self.usual_score, clear)
            and self.template.likeness(rgb, box) < _ALIKE
        )
        self.box, self.visible = box, not self.covered
        if self.visible:
            self.score, self.seen, self.template = score, time, Template(rgb, box)
            self.usual_score += 0.3 * (score - self.usual_score)


class Tracks:
    """Each known nose is found anew in every frame, by its pixels or else by the detector.

    Time may run backwards, as long as it keeps to one direction.
    """

    def __init__(self, detector: Detector, min_face: float) -> None:
        self._detector, self._min_face = detector, min_face
        self._threshold = detector.rule.threshold
        self._tracks: list[_Track] = []
        self._ids = itertools.count()
        self._shots = CutDetector()
        self._searched = math.inf

    def begin(self, rgb: np.ndarray, time: float, boxes: np.ndarray, scores: np.ndarray) -> Noses:
        """Take these noses on trust, in place of a first `update`."""
        self._shots.see(rgb)
        self._tracks = [
            _Track.at(rgb, box, score, time)
            for box, score in zip(boxes.tolist(), scores.tolist(), strict=True)
        ]
        for track in self._tracks:
            track.id = next(self._ids)
        return self._in_view()

    def branch(self) -> "Tracks":
        """A copy to run the other way in time. The two never give a newcomer the same id."""
        other = copy.copy(self)
        other._tracks, other._shots = copy.deepcopy((self._tracks, self._shots))
        return other

    def update(self, rgb: np.ndarray, time: float) -> Noses:
        """The noses in view, in the order of their ids."""
        self._shots.see(rgb)
        self._tracks = [t for t in self._tracks if self._remembered(t, time, rgb.shape)]
        lost = self._follow(rgb, time)
        if lost or self._shots.jolt or self._search_is_due(time):
            self._search(rgb, time)
        for track in self._tracks:
            if track.id is None and track.visible:
                track.proof = _FADING * track.proof + track.score - self._threshold
                if track.proof >= _PROOF * (1 - self._threshold):
                    self._name(track, time)
        return self._in_view()

    def _remembered(self, track: _Track, time: float, shape: tuple[int, ...]) -> bool:
        if self._shots.cut or track.visible:
            return not self._shots.cut
        x1, y1, x2, y2 = track.box
        at_edge = min(x1, y1, shape[1] - x2, shape[0] - y2) < (x2 - x1) / 2
        patience = REMEMBER_LEFT if at_edge else REMEMBER_HIDDEN
        return track.id is not None and abs(time - track.seen) <= patience

    def _follow(self, rgb: np.ndarray, time: float) -> bool:
        """Look where each nose was last. Returns whether one has just been lost."""
        due, taken = [], []
        for track in self._tracks:
            track.flow(rgb)
            fresh = track.likeness >= _UNCHANGED and abs(time - track.seen) < LOOK_EVERY
            if fresh and not self._shots.jolt:
                taken.append(track.box)
            else:
                due.append(track)
        if not due:
            return False
        found = self._detector.follow(rgb, np.array([track.box for track in due]))
        looks = zip(due, found.boxes.tolist(), found.scores.tolist(), strict=True)
        lost = False
        # If two tracks land on one nose, it belongs to the one that had the shorter way.
        for track, box, score in sorted(looks, key=lambda look: _claim(look[0], look[1])):
            was_shown = track.shown
            if score >= self._threshold * (_KEEP if was_shown else 1) and not _among(box, taken):
                track.see(rgb, box, score, time, clear=(1 + self._threshold) / 2)
                taken.append(box)
            else:
                track.visible = False
                # Once the detector is not misled either, its next answer can be believed.
                track.covered &= score >= self._threshold * _KEEP
            lost |= was_shown and not track.visible
        return lost

    def _search_is_due(self, time: float) -> bool:
        named = [track for track in self._tracks if track.id is not None]
        # The longer a nose stays hidden, the more its own close-ups can be left to find it.
        waits = [abs(time - track.seen) / 2 for track in named if not track.visible]
        wait = min(waits, default=SEARCH_EVERY if named else 0)
        return abs(time - self._searched) > 0.99 * min(
            max(wait, SEARCH_EAGERLY_EVERY), SEARCH_EVERY
        )

    def _search(self, rgb: np.ndarray, time: float) -> None:
        self._searched = time
        found = self._detector(rgb, self._min_face)
        taken = [track.box for track in self._tracks if track.visible or track.covered]
        new = found.where(np.array([not _among(box, taken) for box in found.boxes.tolist()], bool))
        # A search can infer a hidden nose from the rest of the face; a close-up is stricter.
        scores = np.minimum(new.scores, self._detector.follow(rgb, new.boxes).scores)
        self._tracks += [
            _Track.at(rgb, box, score, time)
            for box, score in zip(new.boxes.tolist(), scores.tolist(), strict=True)
            if score >= self._threshold
        ]

    def _name(self, track: _Track, time: float) -> None:
        """Give a proven nose the id of the nearest lost one that it could be, or a new id."""
        rivals = [t for t in self._tracks if t.id is None and t.visible]
        for lost in sorted(self._tracks, key=lambda other: _apart(other.box, track.box)):
            if lost.visible or lost.id is None:
                continue
            reach = min(_REACH + _SPEED * abs(time - lost.seen), _FURTHEST)
            growth = _face(track.box) / _face(lost.box)
            if (
                _apart(lost.box, track.box) <= reach
                and 1 / _GROWTH < growth < _GROWTH
                and track is min(rivals, key=lambda rival: _apart(lost.box, rival.box))
            ):
                track.id, lost.id = lost.id, None
                return
        track.id = next(self._ids)

    def _in_view(self) -> Noses:
        shown = sorted((t.id, t.box, t.score) for t in self._tracks if t.shown)
        ids, boxes, scores = zip(*shown, strict=True) if shown else ((), (), ())
        return Noses(np.array(ids, int), np.array(boxes).reshape(-1, 4), np.array(scores, float))


# Plain floats: with a few boxes a frame, NumPy's overhead would rival the networks' time.
def _face(box: list[float]) -> float:
    return math.sqrt((box[2] - box[0]) * (box[3] - box[1])) / NOSE_BOX_SIDE


def _apart(a: list[float], b: list[float]) -> float:
    """The distance between two tips, in face sizes."""
    twice = math.hypot(a[0] + a[2] - b[0] - b[2], a[1] + a[3] - b[1] - b[3])
    return twice / (_face(a) + _face(b))


def _among(box: list[float], others: list[list[float]]) -> bool:
    return any(_apart(box, other) < _SAME_NOSE for other in others)


def _claim(track: _Track, box: list[float]) -> tuple[bool, bool, float]:
    return track.id is None, not track.visible, _apart(track.box, box)
