"""Smoothing boxes and rotations by their true times: One Euro live, or a centred fit for files.

A nose is one row of numbers: its tip, its side, and its rotation matrix, which has no wrap-around
and no gimbal lock. Rows are averaged freely, and the nearest rotation is taken at the end.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nosepose.geometry.rotations import nearest_rotation, rotations_to_angles
from nosepose.inference.pose_model import Estimates
from nosepose.tracking.tracks import Noses

LOOK_AROUND = 0.3
"""Seconds either side of a frame that the centred fit takes in."""

_TO_TIP_AND_SIDE = np.array([[1, 0, -1], [0, 1, -1], [1, 0, 1], [0, 1, 1]]) / 2
_TO_BOX = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, -0.5, 0.5, 0.5]])
_PART = np.repeat([0, 1, 2], [2, 1, 9])  # tip, side, rotation
_SAME_PART = (_PART[:, None] == _PART).astype(float)
_CHORD = math.sqrt(2) * math.pi / 180  # between two matrices a degree apart
# One Euro's cutoff is _AT_REST Hz, plus _PER_SPEED for each box side, or degree, a second.
_AT_REST = np.array([3, 1, 2.5])[_PART]
_PER_SPEED = np.array([10, 4, 0.045 / _CHORD])[_PART]
_SPEED_CUTOFF, _TRAIL_CUTOFF = 1.0, 0.5
_CATCH_UP = np.array([0, 0, 0.8])[_PART]  # of the way by which the filter has been trailing


class Sighting(NamedTuple):
    """What one frame shows."""

    time: float
    noses: Noses
    estimates: Estimates


class OneEuro:
    """Casiez et al.'s filter for each id: firm while a head is still, quick once it moves.

    Its low-pass is applied twice at a higher cutoff, which leaves less jitter for the same lag.
    The gap between the two passes shows how far it trails a steady turn, and most is made up.
    """

    def __init__(self) -> None:
        self._time = 0.0
        self._states: dict[int, tuple[np.ndarray, ...]] = {}

    def __call__(self, sighting: Sighting) -> Sighting:
        step, self._time = sighting.time - self._time, sighting.time
        earlier, self._states = self._states, {}  # a nose that was away starts afresh
        rows = _rows(sighting)
        for nose, row in zip(sighting.noses.ids.tolist(), rows, strict=True):
            if nose not in earlier:
                self._states[nose] = row.copy(), row.copy(), 0 * row, 0 * row
                continue
            once, twice, velocity, trail = self._states[nose] = earlier[nose]
            velocity += _share(_SPEED_CUTOFF, step) * ((row - twice) / step - velocity)
            speed = np.sqrt(_SAME_PART @ velocity**2)
            speed[:3] /= twice[2]
            share = _share(_AT_REST + _PER_SPEED * speed, step)
            once += share * (row - once)
            twice += share * (once - twice)
            trail += _share(_TRAIL_CUTOFF, step) * (2 * (once - twice) - trail)
            row[:] = twice + _CATCH_UP * trail
        return _from_rows(sighting, rows)


class Neighbour(NamedTuple):
    """A frame as the centred fit needs it."""

    time: float
    rows: dict[int, np.ndarray]

    @classmethod
    def of(cls, sighting: Sighting) -> "Neighbour":
        ids = sighting.noses.ids.tolist()
        return cls(sighting.time, dict(zip(ids, _rows(sighting), strict=True)))


def centred_fit(sighting: Sighting, neighbours: Iterable[Neighbour]) -> Sighting:
    """Each nose from a weighted parabola through the frames around it, its own included.

    Unlike a mean, a parabola keeps the peak of a nod, and is not dragged at a track's ends.
    """
    near = [n for n in neighbours if abs(n.time - sighting.time) < LOOK_AROUND]
    fitted = np.empty((len(sighting.noses.ids), len(_PART)))
    for index, nose in enumerate(sighting.noses.ids.tolist()):
        own = [n for n in near if nose in n.rows]
        offsets = (np.array([n.time for n in own]) - sighting.time) / LOOK_AROUND
        powers = np.vander(offsets, min(len(own), 3), increasing=True)
        weighted = powers.T * (1 - offsets**2) ** 2
        steadied = weighted @ powers + np.diag([0, 1e-6, 1e-6][: len(weighted)])
        fitted[index] = np.linalg.solve(steadied, weighted)[0] @ [n.rows[nose] for n in own]
        sides = [n.rows[nose][2] for n in own]
        fitted[index, 2] = weighted[0] @ sides / weighted[0].sum()  # a size has no peaks to keep
    return _from_rows(sighting, fitted)


def _share(cutoff: float | np.ndarray, step: float) -> float | np.ndarray:
    return cutoff / (cutoff + 1 / (2 * math.pi * step))


def _rows(sighting: Sighting) -> np.ndarray:
    boxes, (angles, rotations, *_) = sighting.noses.boxes, sighting.estimates
    rows = np.zeros((len(boxes), len(_PART)))
    rows[:, :3] = boxes @ _TO_TIP_AND_SIDE
    if _is_partial(rotations):  # each angle as a point on a circle, at a rotation's scale
        radians = np.radians(np.nan_to_num(angles))
        rows[:, 3:9] = math.sqrt(2) * np.hstack([np.sin(radians), np.cos(radians)])
    else:
        rows[:, 3:] = rotations.reshape(-1, 9)
    return rows


def _from_rows(sighting: Sighting, rows: np.ndarray) -> Sighting:
    if not len(rows):
        return sighting
    angles, rotations, *rest = sighting.estimates
    if _is_partial(rotations):
        angles = np.degrees(np.arctan2(rows[:, 3:6], rows[:, 6:9])) + 0 * angles
    else:
        rotations = np.array([nearest_rotation(row[3:].reshape(3, 3)) for row in rows])
        angles = rotations_to_angles(rotations)
    noses = sighting.noses._replace(boxes=rows[:, :3] @ _TO_BOX)
    return Sighting(sighting.time, noses, Estimates(angles, rotations, *rest))


def _is_partial(rotations: np.ndarray) -> bool:
    return bool(len(rotations)) and math.isnan(rotations[0, 0, 0])
