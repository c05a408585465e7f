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
_GROWTH, _GROWTH_SPEED = 0.15, 0.35  # spread of a size's logarithm: at once, and after a second


@dataclass(eq=False)
class Person:
    id: int
    shot: int
    box: list[float]
    seen: float
    looks: deque[Appearance] = field(default_factory=lambda: deque(maxlen=_LOOKS))
    looked: float = math.inf

    def needs_a_look(self, time: float) -> bool:
        return abs(time - self.looked) >= _LOOK_EVERY

    def add_look(self, look: Appearance, time: float) -> None:
        self.looks.append(look)
        self.looked = time

    def odds(self, box: list[float], look: Appearance, time: float) -> float:
        difference = float(differences(np.array(self.looks), look).min())
        return same_person_odds(difference, self.box, box, abs(time - self.seen))


def same_person_odds(difference: float, a: list[float], b: list[float], seconds: float) -> float:
    """Log odds, from how two faces look and lie. The longer between them, the less place tells."""
    apart, spread = tips_apart(a, b), _SPREAD + _SPEED * seconds
    place = 2 * math.log(max(_ROOM / spread, 1)) - (apart / spread) ** 2 / 2
    growth = math.log(face_of(a)[2] / face_of(b)[2]) / (_GROWTH + _GROWTH_SPEED * min(seconds, 1))
    return _APPEARANCE * (EVEN - difference) + place + _OWN_PLACE * (apart < 1) - growth**2 / 2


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
    people: Sequence[Person], boxes: Sequence[list[float]], looks: Sequence[Appearance], time: float
) -> dict[int, Person]:
    """Who each face is, by its index: the likeliest pairs first, and none that is unlikely."""
    pairs = [
        (odds, index, person)
        for index, face in enumerate(zip(boxes, looks, strict=True))
        for person in people
        if (odds := person.odds(*face, time)) > 0
    ]
    found: dict[int, Person] = {}
    for _, index, person in sorted(pairs, key=lambda pair: -pair[0]):
        if person not in found.values():
            found.setdefault(index, person)
    return found
