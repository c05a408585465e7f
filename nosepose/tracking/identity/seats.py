"""Choosing the N main people of a stream as it comes, each under a number that they keep."""

import math
from dataclasses import dataclass, field

import numpy as np

from nosepose.geometry.boxes import box_areas
from nosepose.tracking.tracks import Noses

_SETTLING = 0.5  # seconds in view over which a face earns its full weight
_OUTWEIGHS = 2.0  # times the weight of the holder, for a seat to be taken
_STAY = 1.0  # seconds for which someone must have been about, to take a seat in that way
_GONE = 1.0  # seconds unseen, after which a seat may pass to someone who could be its holder
_MOST_KNOWN = 1000


@dataclass
class _Claim:
    came: float
    seen: float
    weight: float = 0
    """The face's area, which counts in full only once it has been in view for a while."""
    area: float = 0
    met: set[int] = field(default_factory=set)
    """The seats whose holders were in view at the same time, and so are other people."""
    held: int | None = None
    """The seat that they had to give up."""


class Seats:
    """Free seats go to the largest faces. A seat waits for its holder, and no bystander gets it."""

    def __init__(self, count: int) -> None:
        self._count, self._time = count, math.inf
        self._claims: dict[int, _Claim] = {}
        self.numbers: dict[int, int] = {}
        """The seat of each id that has one."""

    def keep(self, noses: Noses, time: float) -> Noses:
        """The noses of those who have a seat."""
        step, self._time = max(time - self._time, 0), time
        ids, areas = noses.ids.tolist(), box_areas(noses.boxes).tolist()
        for person, area in zip(ids, areas, strict=True):
            claim = self._claims[person] = self._claims.pop(person, _Claim(time, time))
            claim.weight += (area - claim.weight) * -math.expm1(-step / _SETTLING)
            claim.seen, claim.area = time, area
        standing = [person for person in ids if person not in self.numbers]
        for person in sorted(standing, key=lambda other: -self._claims[other].area):
            self._claims[person].met.update(self.numbers[i] for i in ids if i in self.numbers)
            self._offer(person, time)
        if len(self._claims) > _MOST_KNOWN + self._count:
            del self._claims[next(i for i in self._claims if i not in self.numbers)]
        kept = np.array([person in self.numbers for person in ids], bool)
        return Noses(*(values[kept] for values in noses))

    def _offer(self, person: int, time: float) -> None:
        if len(self.numbers) < self._count:
            self.numbers[person] = len(self.numbers)
            return
        claim = self._claims[person]
        for holder in sorted(self.numbers, key=lambda other: self._claims[other].weight):
            held, seat = self._claims[holder], self.numbers[holder]
            could_be = seat not in claim.met and claim.area * _OUTWEIGHS > held.area
            returned = time - held.seen >= _GONE and (could_be or seat == claim.held)
            outweighs = time - claim.came >= _STAY and claim.weight > _OUTWEIGHS * held.weight
            if returned or outweighs:
                claim.weight, held.held = claim.area, seat
                self.numbers[person] = self.numbers.pop(holder)
                return
