"""With a whole file in view: joining broken tracks, dropping ghosts, choosing the main people."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nosepose.geometry.boxes import face_of
from nosepose.tracking.identity.appearance import EVEN, Appearance, differences
from nosepose.tracking.identity.people import REMEMBER, Person, same_person_odds

_FLEETING, _BRIEF, _SURE = (
    0.3,
    1.0,
    0.85,
)  # seconds in view, and the mean score that a brief one needs
_FLICKER = 3  # frames: a shorter absence does not break a spell
_LOOKS = 16
_NOT_UNLIKE = 1.1  # a difference in appearance


class _Moment(NamedTuple):
    index: int  # type: ignore[assignment]
    time: float
    box: list[float]


@dataclass(eq=False)
class _Life:
    """What is known of one id, or of several that have been joined."""

    ids: list[int]
    shot: int
    spells: list[tuple[_Moment, _Moment]] = field(default_factory=list)
    looks: list[Appearance] = field(default_factory=list)
    totals: np.ndarray = field(default_factory=lambda: np.zeros(4))
    """Over the seconds in view: 1, the score, the face's area, and the tip's x."""
    offered: int = 0
    stride: int = 1

    def note(self, moment: _Moment, step: float, score: float) -> None:
        x, _, face = face_of(moment.box)
        self.totals += step * np.array([1, score, face**2, x])
        first, last = self.spells[-1] if self.spells else (moment, moment)
        if first.index - _FLICKER <= moment.index <= last.index + _FLICKER:
            self.spells[-1:] = [(min(first, moment), max(last, moment))]
        else:
            self.spells.append((moment, moment))

    def offer(self, look: Appearance) -> None:
        """A few looks are kept, spread evenly over the whole life."""
        if not self.offered % self.stride:
            self.looks.append(look)
        if len(self.looks) > _LOOKS:
            self.looks, self.stride = self.looks[::2], 2 * self.stride
        self.offered += 1

    def take_in(self, other: "_Life") -> None:
        self.ids += other.ids
        self.spells = sorted(self.spells + other.spells)
        self.looks = (looks := self.looks + other.looks)[:: 1 + len(looks) // (2 * _LOOKS)]
        self.totals += other.totals

    def difference(self, other: "_Life") -> float:
        few, many = sorted((self.looks, other.looks), key=len)
        return float(np.median([differences(np.array(many), look).min() for look in few]))

    def handovers(self, other: "_Life") -> list[tuple[_Moment, _Moment]]:
        """Where one is last seen and the other next; none if they are ever in view together."""
        spells = sorted([(s, 0) for s in self.spells] + [(s, 1) for s in other.spells])
        found = [(a[1], b[0]) for (a, i), (b, j) in pairwise(spells) if i != j]
        return found if all(end.index < start.index for end, start in found) else []


class Ledger:
    """Hears of every tracked frame, in any order of passes, and then gives each id its last one."""

    def __init__(self) -> None:
        self._lives: dict[int, _Life] = {}
        self._seconds = 0.0

    def note(
        self,
        index: int,
        time: float,
        step: float,
        people: Sequence[Person],
        scores: Iterable[float],
    ) -> None:
        """`step` is the seconds for which the frame stands, below 0 in a backward pass."""
        self._seconds += abs(step)
        for person, score in zip(people, scores, strict=True):
            if person.id not in self._lives:  # both passes count their shots from the start's
                self._lives[person.id] = _Life([person.id], int(np.sign(step)) * person.shot)
            life = self._lives[person.id]
            life.note(_Moment(index, time, person.box), abs(step), score)
            if person.looked == time or not life.looks:
                life.offer(person.looks[-1])

    def final_ids(self, people: int | None = None) -> dict[int, int]:
        """Ghosts, and those who are not among the `people`, have none."""
        lives = [life for life in _joined([*self._lives.values()]) if not self._is_a_ghost(life)]
        lives = _main(lives, people) if people else sorted(lives, key=lambda life: min(life.ids))
        return {old: new for new, life in enumerate(lives) for old in life.ids}

    def _is_a_ghost(self, life: _Life) -> bool:
        seconds, scores = life.totals[:2]
        least = _FLEETING if scores >= _SURE * seconds else _BRIEF
        return bool(seconds < min(least, self._seconds / 4))


def _joined(lives: list[_Life]) -> list[_Life]:
    for life in lives:
        life.spells.sort()
    lives.sort(key=lambda life: life.spells[0])
    starts, pairs = [life.spells[0][0].time for life in lives], []
    for place, life in enumerate(lives):
        for other in lives[place + 1 : bisect_left(starts, life.spells[-1][1].time + REMEMBER)]:
            if life.shot == other.shot and (handovers := life.handovers(other)):
                end, start = min(handovers, key=lambda pair: pair[1].time - pair[0].time)
                gap = start.time - end.time
                if (odds := same_person_odds(life.difference(other), end.box, start.box, gap)) > 0:
                    pairs.append((odds, life.ids[0], other.ids[0]))
    owners = {life.ids[0]: life for life in lives}
    for _, one, another in sorted(pairs, reverse=True):
        life, other = owners[one], owners[another]
        if life is not other and life.handovers(other):
            life.take_in(other)
            owners.update(dict.fromkeys(other.ids, life))
    return list(dict.fromkeys(owners.values()))


def _main(lives: list[_Life], count: int) -> list[_Life]:
    """Those who are largest for longest, from left to right, each with their other shots."""
    main: list[_Life] = []
    for life in sorted(lives, key=lambda life: -life.totals[2]):
        free = [(one.difference(life), i) for i, one in enumerate(main) if one.handovers(life)]
        difference, place = min(free, default=(np.inf, 0))
        if difference < (EVEN if len(main) < count else _NOT_UNLIKE):
            main[place].take_in(life)
        elif len(main) < count:
            main.append(life)
    return sorted(main, key=lambda life: life.totals[3] / life.totals[0])
