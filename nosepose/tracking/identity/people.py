"""The people met so far, and which of them a face that has just come into view may be."""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from nosepose.geometry.boxes import face_of, tips_apart
from nosepose.tracking.identity.appearance import EVEN, Appearance, differences

REMEMBER = 60.0
"""Seconds for which an id waits for its person."""
_MOST_MISSING = 100
_LOOKS, _LOOK_EVERY = 8, 0.5  # appearances kept, and the seconds between them
_APPEARANCE = 7  # log odds for each unit of difference
_SPREAD, _SPEED, _ROOM = 0.35, 3.5, 4.0  # face sizes, those a second, and those of a whole scene
_OWN_PLACE = 1.0  # log odds: people come back to where they were
_JUST_LOST, _JUST = 2.5, 1.5  # log odds for someone who was there a moment ago, and its seconds
_JOLTED = 0.4  # seconds of absence that a jolt counts as
_TURNS_BACK = 1.0  # log odds against someone who was on the move having stopped out of sight
_COURSE, _WALKS_ON = 0.3, 1.5  # seconds over which a course is taken, and for which it holds
_GROWTH, _GROWTH_SPEED = 0.15, 0.35  # spread of a size's logarithm: at once, and after a second


@dataclass(eq=False)
class Person:
    id: int
    shot: int
    box: list[float]
    seen: float
    looks: deque[Appearance] = field(default_factory=lambda: deque(maxlen=_LOOKS))
    looked: float = math.inf
    course: tuple[float, float] = (0, 0)
    """The tip's recent pixels a second."""

    def move(self, box: list[float], time: float) -> tuple[float, float]:
        """Note where they are now. Returns the pixels a second since they were just seen, or 0."""
        (x, y, _), (old_x, old_y, _), step = face_of(box), face_of(self.box), abs(time - self.seen)
        self.box, self.seen = box, time
        if not 0 < step <= _COURSE:
            self.course = 0, 0
            return self.course
        speeds, share = ((x - old_x) / step, (y - old_y) / step), step / _COURSE
        across, down = (
            old + share * (new - old) for old, new in zip(self.course, speeds, strict=True)
        )
        self.course = across, down
        return speeds

    def needs_a_look(self, time: float) -> bool:
        return abs(time - self.looked) >= _LOOK_EVERY

    def add_look(self, look: Appearance, time: float) -> None:
        self.looks.append(look)
        self.looked = time

    def odds(self, box: list[float], look: Appearance, seconds: float) -> float:
        difference = float(differences(np.array(self.looks), look).min())
        dx, dy = (speed * min(seconds, _WALKS_ON) for speed in self.course)
        ahead = [edge + shift for edge, shift in zip(self.box, (dx, dy, dx, dy), strict=True)]
        return max(
            same_person_odds(difference, ahead, box, seconds),
            same_person_odds(difference, self.box, box, seconds) - _TURNS_BACK,
        )


def same_person_odds(difference: float, a: list[float], b: list[float], seconds: float) -> float:
    """Log odds, from how two faces look and lie. The longer between them, the less place tells."""
    apart, spread = tips_apart(a, b), _SPREAD + _SPEED * seconds
    place = 2 * math.log(max(_ROOM / spread, 1)) - (apart / spread) ** 2 / 2
    growth = math.log(face_of(a)[2] / face_of(b)[2]) / (_GROWTH + _GROWTH_SPEED * min(seconds, 1))
    prior = _OWN_PLACE * (apart < 1) + _JUST_LOST * math.exp(-seconds / _JUST)
    return _APPEARANCE * (EVEN - difference) + place - growth**2 / 2 + prior


class People:
    def __init__(self) -> None:
        self.ids: Iterator[int] = itertools.count()
        self._known: list[Person] = []

    def add(self, shot: int, box: list[float], time: float) -> Person:
        self._known.append(Person(next(self.ids), shot, box, time))
        return self._known[-1]

    def missing(self, shot: int, time: float, in_view: Sequence[Person]) -> list[Person]:
        """Those of this shot who may come back. The others are forgotten in time."""
        away = [p for p in self._known if p not in in_view and abs(time - p.seen) <= REMEMBER]
        away = sorted(away, key=lambda person: abs(time - person.seen))[:_MOST_MISSING]
        self._known = [*in_view, *away]
        return [person for person in away if person.shot == shot]


def recognised(
    people: Sequence[Person],
    boxes: Sequence[list[float]],
    looks: Sequence[Appearance],
    time: float,
    jolt: bool = False,
) -> dict[int, Person]:
    """Who each face is, by its index: the likeliest pairs first, and none that is unlikely.

    After a `jolt`, as at a cut that keeps the backdrop, the place and the moment say less.
    """
    gap, least = (_JOLTED, _JUST_LOST * math.exp(-_JOLTED / _JUST)) if jolt else (0, 0)
    pairs = [
        (odds, index, person)
        for index, face in enumerate(zip(boxes, looks, strict=True))
        for person in people
        if (odds := person.odds(*face, max(abs(time - person.seen), gap))) > least
    ]
    found: dict[int, Person] = {}
    for _, index, person in sorted(pairs, key=lambda pair: -pair[0]):
        if person not in found.values():
            found.setdefault(index, person)
    return found
