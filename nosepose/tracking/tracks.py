"""Following each nose from frame to frame, and giving it its person's id."""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nosepose.geometry.boxes import face_of, same_nose, tips_apart
from nosepose.inference.detectors import Detector
from nosepose.inference.detectors.head_refined import HeadRefinedDetector
from nosepose.inference.given import noses_in, suitability
from nosepose.inference.views import Look
from nosepose.tracking.crown import Crown
from nosepose.tracking.cuts import CutDetector
from nosepose.tracking.flow import Template
from nosepose.tracking.identity.appearance import appearance
from nosepose.tracking.identity.people import People, Person, recognised
from nosepose.tracking.search import Search

LOOK_EVERY = 0.19
"""Seconds between the detector's close-ups of a nose whose pixels have only moved."""
_LINGER, _LINGER_COVERED = 0.5, 5.0  # seconds for which close-ups go on where a nose was lost
_HESITATE = 0.09  # seconds before a face is called new, if someone has just been lost
_KEEP = 0.7  # of the detector's threshold: a nose that was just there needs less proof
_UNCHANGED, _ALIKE = 0.9, 0.5  # likenesses to a nose's template
_CORRECTION = 0.7  # of the way to the detector's box: less is steadier, but trails a slow turn
_AS_CLEAR = 0.92  # of a nose's recent score
_SURE = 0.7  # of the way from the threshold to 1: a new nose with this score is shown at once
_REGAIN = 0.2  # the same, for a close-up to bring back a lost one
_PROOF = 0.1  # seconds at a score of 1; a lower one must last longer
_PROOF_IF_KNOWN = 0.03  # the same for a face that is recognised
_TRACE = 0.02  # the score that a face needs under a known crown
_CENTRED, _OFF_CENTRE = 0.08, 0.2  # face sizes by which a close-up may miss its nose
_CHEEK, _HEAD = 0.6, 1.0  # face sizes from its tip
_COASTING = 0.1  # seconds for which a nose is taken to keep its speed


class Noses(NamedTuple):
    ids: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray


@dataclass(eq=False)
class _Track:
    box: list[float]
    score: float
    usual_score: float
    born: float
    seen: float
    """When the detector last saw it."""
    template: Template
    """How it looked then."""
    proof: float = 0
    person: Person | None = None
    """None until there is proof enough, and from when it is lost."""
    regained: bool = False
    """It has been lost. A close-up alone is too easily misled to bring in someone new."""
    visible: bool = True
    covered: bool = False
    """Something has taken the nose's place, but the rest of the face is still detected."""
    likeness: float = 0
    """To the template, in this frame."""
    velocity: tuple[float, float] = (0, 0)
    crown: Crown | None = None
    head: Look | None = None
    """The head view's pass in this frame, if there has been one."""

    @classmethod
    def at(cls, rgb: np.ndarray, box: list[float], score: float, time: float) -> "_Track":
        return cls(box, score, score, time, time, Template(rgb, box))

    @property
    def unnamed(self) -> bool:
        return self.visible and not self.person

    def flow(self, rgb: np.ndarray, step: float) -> None:
        self.head, self.likeness = None, 0
        if self.person:
            dx, dy = (speed * step * (step <= _COASTING) for speed in self.velocity)
            x1, y1, x2, y2 = self.box
            ahead = [x1 + dx, y1 + dy, x2 + dx, y2 + dy]
            box, self.likeness = self.template.find(rgb, ahead)
            self.box = box if self.likeness >= _UNCHANGED else ahead

    def see(
        self, rgb: np.ndarray, box: list[float], score: float, time: float, clear: float
    ) -> None:
        """Take the detector's box, unless it both scores lower and looks different: a cover.

        A score of `clear` or more is a face, however it looks.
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
        self._head_view = detector if isinstance(detector, HeadRefinedDetector) else None
        self._clear = (1 + self._threshold) / 2
        self._sure = self._threshold + _SURE * (1 - self._threshold)
        self._search, self._shots = Search(detector, min_face), CutDetector()
        self._tracks: list[_Track] = []
        self._people = People()
        self._time: float | None = None
        self._shown: list[_Track] = []

    @property
    def people(self) -> list[Person]:
        """Whose the last noses were."""
        return [track.person for track in self._shown if track.person]

    @property
    def heads(self) -> dict[int, Look | None]:
        """By id: the passes of the head view that were made on the last noses."""
        return {track.person.id: track.head for track in self._shown if track.person}

    def begin(self, rgb: np.ndarray, time: float, boxes: np.ndarray, scores: np.ndarray) -> Noses:
        """Take these noses on trust, in place of a first `update`."""
        self._next_frame(rgb, time)
        self._tracks = [
            _Track.at(rgb, box, score, time)
            for box, score in zip(boxes.tolist(), scores.tolist(), strict=True)
        ]
        self._name(rgb, time, self._tracks, at_once=True)
        return self._show(rgb, time, self._tracks)

    def branch(self) -> "Tracks":
        """A copy to run the other way in time. The two never give a newcomer the same id."""
        shared = self._detector, self._people.ids
        return copy.deepcopy(self, {id(part): part for part in shared})

    def update(self, rgb: np.ndarray, time: float, faces: np.ndarray | None = None) -> Noses:
        """The noses in view, in the order of their ids; or the nose of each of the face boxes."""
        step = self._next_frame(rgb, time)
        if self._shots.blank and faces is None:
            return self._show(rgb, time, [])
        lost = self._follow(rgb, time, step)
        if faces is not None:
            return self._show(rgb, time, self._in_faces(rgb, time, faces))
        self._name(rgb, time, [t for t in self._tracks if t.unnamed and t.regained])
        self._tracks = [t for t in self._tracks if not (t.unnamed and t.regained)]
        self._find_more(rgb, time, step, urgent=lost or self._shots.jolt)
        self._drop_parts()
        unnamed = [track for track in self._tracks if track.unnamed]
        for track in unnamed:
            margin = (track.score - self._threshold) / (1 - self._threshold)
            track.proof += _PROOF if track.score >= self._sure else margin * min(step, _PROOF)
        self._name(rgb, time, [track for track in unnamed if track.proof >= _PROOF_IF_KNOWN])
        shown = {track.person.id: track for track in self._tracks if track.person}
        return self._show(rgb, time, [shown[number] for number in sorted(shown)])

    def _next_frame(self, rgb: np.ndarray, time: float) -> float:
        """Returns the seconds since the last frame that showed anything."""
        step = 0 if self._time is None else abs(time - self._time)
        self._shots.see(rgb, time)
        if not self._shots.blank:
            self._time = time
        self._tracks = [
            track
            for track in self._tracks
            if not self._shots.cut
            and (
                track.visible
                or abs(time - track.seen) <= (_LINGER_COVERED if track.covered else _LINGER)
            )
        ]
        return step

    def _follow(self, rgb: np.ndarray, time: float, step: float) -> bool:
        """Look where each nose should be. Returns whether one has just been lost."""
        due, taken, lost = [], [], False
        for track in self._tracks:
            track.flow(rgb, step)
            fresh = track.likeness >= _UNCHANGED and abs(time - track.seen) < LOOK_EVERY
            if fresh and not self._shots.jolt:
                taken.append(track.box)
            else:
                due.append(track)
        clear = 0 if self._head_view else self._clear  # which sees past a hidden nose
        # If two tracks land on one nose, it belongs to the one that it looks like or lay nearer.
        looks = [(track, *self._close_up(rgb, track, time)) for track in due]
        for track, box, score, there in sorted(looks, key=lambda look: _claim(*look[:2])):
            was_shown = track.person is not None
            if there and not _among(box, taken):
                track.see(rgb, box, score, time, clear)
                taken.append(box)
            else:
                track.visible = False
                # Once the detector is not misled either, its next answer can be believed.
                track.covered &= score >= self._threshold * _KEEP
                if not was_shown and not track.regained:
                    self._tracks.remove(track)
            # A clear face that has other pixels than were followed may be someone else's.
            alike = _UNCHANGED if self._shots.jolt else _ALIKE
            other = track.likeness < alike and score >= self._clear
            if was_shown and (other or not track.visible):
                track.person, track.regained = None, True
                lost |= not track.visible
        return lost

    def _close_up(
        self, rgb: np.ndarray, track: _Track, time: float
    ) -> tuple[list[float], float, bool]:
        """A box, its score, and whether that is enough to say that the face is there."""
        box, score, miss = self._look(rgb, track, track.box)
        if not track.person:
            margin = _REGAIN * (1 - self._threshold) * track.regained
            return box, score, score >= self._threshold + margin
        if miss > _OFF_CENTRE:
            box, score, _ = self._look(rgb, track, box)
        if score < self._sure and track.crown and (under := track.crown.nose(rgb, time)):
            # Close-ups of a covered face stray in place and size, and its crown does not.
            head, faint = track.head, self._look(rgb, track, under)[1]
            if faint >= (_TRACE if score < self._threshold else score / 2):
                track.likeness = _ALIKE
                return under, faint, True
            track.head = head
        return box, score, score >= self._threshold * _KEEP

    def _look(
        self, rgb: np.ndarray, track: _Track, aim: list[float]
    ) -> tuple[list[float], float, float]:
        """The detector's box and score, and by how much the aim missed."""
        heads: list[Look] = []
        if self._head_view:
            boxes, scores = self._head_view.follow(rgb, np.array([aim]), heads)
        else:
            boxes, scores = self._detector.follow(rgb, np.array([aim]))
        box = boxes[0].tolist()
        miss = _miss(aim, box)
        track.head = heads[0] if heads and miss < _CENTRED else None
        return box, float(scores[0]), miss

    def _find_more(self, rgb: np.ndarray, time: float, step: float, urgent: bool) -> None:
        known = [track.box for track in self._tracks if track.visible or track.covered]
        missing = [person.box for person in self._missing(time)]
        found = self._search(rgb, step, known, missing, urgent)
        for box, score in zip(found.boxes.tolist(), found.scores.tolist(), strict=True):
            if _among(box, known):
                continue
            # A search can infer a hidden nose from the rest of the face; a close-up is stricter.
            close = self._detector.follow(rgb, np.array([box])).scores[0]
            score = min(score, float(close))
            if score >= (self._sure if self._just_covered(box) else self._threshold):
                self._tracks = [t for t in self._tracks if not same_nose(t.box, box)]
                self._tracks.append(_Track.at(rgb, box, score, time))
                known.append(box)

    def _just_covered(self, box: list[float]) -> bool:
        """Whether a detector of noses alone has just lost one here, as it does under a cover."""
        lost = (track.box for track in self._tracks if not track.visible)
        return not self._head_view and any(_miss(old, box) < _OFF_CENTRE for old in lost)

    def _drop_parts(self) -> None:
        """An ear or a cheek can pass for a covered face, so one beside a sure face must be sure."""
        sure = [t.box for t in self._tracks if t.visible and t.score >= self._sure]
        for track in [t for t in self._tracks if t.score < self._sure]:
            reach = _CHEEK if track.score >= self._clear else _HEAD
            if any(tips_apart(track.box, box) < reach for box in sure):
                self._tracks.remove(track)

    def _in_faces(self, rgb: np.ndarray, time: float, faces: np.ndarray) -> list[_Track]:
        """A track for each face box. Only a face that has none yet is searched for its nose."""
        free = [t for t in self._tracks if t.visible and t.score >= self._threshold]
        self._tracks = []
        for face in faces:
            suits = [suitability(np.array([t.box]), face)[0] for t in free]
            if any(suits):
                self._tracks.append(free.pop(int(np.argmax(suits))))
            else:
                boxes = noses_in(self._detector, rgb, face[None])
                score = float(self._detector.follow(rgb, boxes).scores[0])
                self._tracks.append(_Track.at(rgb, boxes[0].tolist(), score, time))
        self._name(rgb, time, [t for t in self._tracks if not t.person], at_once=True)
        return self._tracks

    def _missing(self, time: float) -> list[Person]:
        in_view = [track.person for track in self._tracks if track.person]
        return self._people.missing(self._shots.shot, time, in_view)

    def _name(
        self, rgb: np.ndarray, time: float, tracks: list[_Track], at_once: bool = False
    ) -> None:
        """Give each nose to the missing person whose it is, or once proven, to a new one."""
        if not tracks:
            return
        missing, boxes = self._missing(time), [t.box for t in self._tracks if t.visible]
        looks = [appearance(rgb, track.box, boxes) for track in tracks]
        found = recognised(missing, [track.box for track in tracks], looks, time, self._shots.jolt)
        # A face often comes back blurred or half hidden, and is known a few frames later.
        awaited = not at_once and len(found) < len(missing)
        for index, track in enumerate(tracks):
            track.person = found.get(index)
            waits = awaited and abs(time - track.born) < _HESITATE
            if not track.person and (
                at_once or (track.proof >= _PROOF and not (track.regained or waits))
            ):
                track.person = self._people.add(self._shots.shot, track.box, time)
                track.person.add_look(looks[index], time)

    def _show(self, rgb: np.ndarray, time: float, tracks: list[_Track]) -> Noses:
        self._shown, boxes = list(tracks), [track.box for track in tracks]
        for track, person in zip(tracks, self.people, strict=True):
            track.velocity = person.move(track.box, time)
            if self._head_view and track.seen == time and track.score >= self._sure:
                track.crown = Crown(rgb, track.box, time)
            if track.score >= self._clear and person.needs_a_look(time):
                person.add_look(appearance(rgb, track.box, boxes), time)
        ids, scores = [person.id for person in self.people], [track.score for track in tracks]
        return Noses(np.array(ids, int), np.array(boxes).reshape(-1, 4), np.array(scores, float))


def _miss(aim: list[float], box: list[float]) -> float:
    """In face sizes of distance, or as a share of the size."""
    return max(tips_apart(aim, box), abs(math.log(face_of(box)[2] / face_of(aim)[2])))


def _among(box: list[float], others: list[list[float]]) -> bool:
    return any(same_nose(box, other) for other in others)


def _claim(track: _Track, box: list[float]) -> tuple[bool, bool, float]:
    return track.person is None, track.likeness < _UNCHANGED, tips_apart(track.box, box)
