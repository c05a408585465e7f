"""Smoothing that keeps movement: the flow carries what is quick, and the networks what is slow.

A head has six channels: turns about the image's three axes, the tip's two shifts, and its size.
Each has a Kalman filter that the flow moves on and the networks correct. What jitter the flow
itself leaves is taken out last, and only that step grows with the strength.
"""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import NamedTuple

import cv2
import numpy as np

from nosepose.errors import InputError
from nosepose.geometry.boxes import NOSE_BOX_SIDE
from nosepose.geometry.rotations import angles_to_rotations, nearest_rotation, rotations_to_angles
from nosepose.inference.pose_model import Estimates
from nosepose.tracking.rigid_flow import Motion, Place, RigidFlow
from nosepose.tracking.tracks import Noses

STRONGEST = 5

_REMEMBER = 0.3  # seconds for which a head that is not seen keeps its filter
# While the flow fits, a pose is carried along, and the networks run only now and then.
_LOOK_EVERY, _LOOK_TURN, _LOOK_ERROR = 0.095, 3, 0.6  # seconds; degrees; degrees
_USUAL_UNCERTAINTY = 10  # degrees, for a model that gives none
_NOISE = 0.1  # of the uncertainty: the part of a network's error that comes and goes
_PULL = (0.3, 2.0, 15.0, 4.0, 4.0, 2.0)  # of each channel towards the networks, a second
_PULL_WITHOUT_FLOW = 12.0
_TOLERATED = 3.0  # times the noise: a gap to the networks from which the pull grows
_GAP_TIME = 0.08  # seconds over which that gap is averaged
_POOR_FLOW = 1.5  # times the noise: an error at which the flow counts as little as a network
_JITTER, _JITTER_TIME = 0.25, 0.07  # live: degrees and seconds within which a pose is held back
_FIT_TIME = 0.09  # two-way: seconds either side of a frame that a parabola is fitted to
_LOOK_AHEAD = 0.35  # two-way: seconds of later corrections that a frame learns from
_DEGREE = math.pi / 180


class Sighting(NamedTuple):
    """What one frame shows."""

    time: float
    noses: Noses
    estimates: Estimates


class State(NamedTuple):
    rotation: np.ndarray
    x: float
    y: float
    size: float
    """Of the face, in pixels."""

    @property
    def box(self) -> list[float]:
        half = self.size * NOSE_BOX_SIDE / 2
        return [self.x - half, self.y - half, self.x + half, self.y + half]

    def after(self, motion: Motion) -> "State":
        turn, (right, down), growth, _ = motion
        size = self.size * math.exp(growth)
        return State(turn @ self.rotation, self.x + right, self.y + down, size)

    def way_to(self, other: "State") -> list[float]:
        """The six channels, in degrees: a shift counts as the turn that moves a face as far."""
        turn = cv2.Rodrigues(other.rotation @ self.rotation.T)[0].ravel().tolist()
        shift = (other.x - self.x) / self.size, (other.y - self.y) / self.size
        return [part / _DEGREE for part in (*turn, *shift, math.log(other.size / self.size))]

    def moved(self, way: Sequence[float]) -> "State":
        *turn, right, down, growth = (part * _DEGREE for part in way)
        shift = right * self.size, down * self.size
        return self.after(Motion(cv2.Rodrigues(np.array(turn))[0], shift, growth, 0))


class Filtered(NamedTuple):
    """One head in one frame, with what the frames before need in order to learn from it."""

    state: State
    correction: list[float]
    """By the networks, in this frame."""
    carried: list[float]
    """The share of a correction that also holds for the frame before."""


class Step(NamedTuple):
    """A frame after the Kalman filters."""

    sighting: Sighting
    heads: dict[int, Filtered]


class Smoother:
    """For the frames of one stream, in order. A `strength` of 1 is the default."""

    def __init__(self, strength: float) -> None:
        self._strength = strength
        self._heads: dict[int, _Head] = {}
        self.look_ahead = max(_LOOK_AHEAD, _FIT_TIME * strength)
        """Seconds after a frame that `two_way` should be shown."""

    def step(
        self,
        rgb: np.ndarray,
        time: float,
        noses: Noses,
        estimate: Callable[[np.ndarray, Noses], Estimates],
    ) -> Step:
        """`estimate` runs the pose model, for those noses that need it."""
        ids, boxes = noses.ids.tolist(), noses.boxes.tolist()
        self._heads = {i: head for i, head in self._heads.items() if time - head.time <= _REMEMBER}
        heads = [self._heads.get(i) or self._heads.setdefault(i, _Head()) for i in ids]
        due = [n for n, head in enumerate(heads) if not head.follow(rgb, boxes[n], time)]
        if due:
            some = noses if len(due) == len(ids) else Noses(*(part[due] for part in noses))
            for index, *row in zip(due, *estimate(rgb, some), strict=True):
                heads[index].see(Estimates(*row), time)
        filtered = {
            nose: head.filter(box, time, min(self._strength, 1))
            for nose, head, box in zip(ids, heads, boxes, strict=True)
        }
        rows = map(np.array, zip(*(head.estimate for head in heads), strict=True))
        estimates = Estimates(*rows) if heads else Estimates.unknown(0)
        return Step(Sighting(time, noses, estimates), filtered)

    def live(self, step: Step) -> Sighting:
        """For the latest step."""
        return _sighting(step, [self._heads[nose].steadied(self._strength) for nose in step.heads])

    def two_way(self, step: Step, around: Sequence[Step]) -> Sighting:
        """`around` holds the step itself, and those before and after it."""
        now, reach = step.sighting.time, _FIT_TIME * self._strength
        states = []
        for nose in step.heads:
            own = [s for s in around if nose in s.heads and now - s.sighting.time < reach]
            offsets = (np.array([s.sighting.time for s in own]) - now) / reach
            states.append(_fitted(offsets[offsets < 1], [s.heads[nose] for s in own]))
        return _sighting(step, states)


def checked_strength(smooth: object) -> float:
    if not isinstance(smooth, Real | np.bool_) or not 0 <= float(smooth) <= STRONGEST:
        raise InputError(
            f"smooth is {smooth!r}; give True, False, or a strength from 0 to {STRONGEST}"
        )
    return float(smooth)


class _Head:
    # Plain floats: for six channels, NumPy would take as long as the flow.
    def __init__(self) -> None:
        self.time = self._looked = -math.inf
        self._flow, self._turned = RigidFlow(), 0.0
        self._seen: np.ndarray = np.eye(3)
        self._state: State | None = None
        self._shown: State | None = None
        self._variances, self._gaps = [1.0] * 6, [0.0] * 6

    def follow(self, rgb: np.ndarray, box: list[float], time: float) -> bool:
        """Measure the flow. Returns whether the pose can do without the networks."""
        if not (motion := self._flow.measure(rgb, box)):
            self._motion = None
            return False
        self._motion, self._seen = motion, motion.turn @ self._seen
        self._turned += math.acos(min((motion.turn.trace() - 1) / 2, 1)) / _DEGREE
        recent = time - self._looked < _LOOK_EVERY and self._turned < _LOOK_TURN
        return recent and motion.error < _LOOK_ERROR

    def see(self, estimate: Estimates, time: float) -> None:
        """Take one nose's row of the pose model's answer."""
        self.estimate, self._looked, self._turned = estimate, time, 0.0
        angles, rotation, uncertainty, _ = estimate
        self._whole = not math.isnan(rotation[0, 0])
        self._seen = rotation if self._whole else angles_to_rotations(np.nan_to_num(angles))
        self._noise = _NOISE * (float(uncertainty) if uncertainty > 0 else _USUAL_UNCERTAINTY)

    def filter(self, box: list[float], time: float, strength: float) -> Filtered:
        seen, self._elapsed, self.time = State(self._seen, *Place.of(box)), time - self.time, time
        if self._whole:  # without all three angles, there is no knowing how the 3D face lies
            self._flow.settle(self._seen)
        if not self._state:
            self._state = seen
            return Filtered(seen, [0.0] * 6, [0.0] * 6)
        motion, elapsed = self._motion, self._elapsed
        expected = self._state.after(motion) if motion else self._state
        doubt = (motion.error / (_POOR_FLOW * self._noise)) ** 4 if motion else 0
        blend, tolerated = -math.expm1(-elapsed / _GAP_TIME), _TOLERATED * self._noise
        correction, carried = [], []
        for channel, gap in enumerate(expected.way_to(seen)):
            lasting = self._gaps[channel] + blend * (gap - self._gaps[channel])
            urge = abs(lasting) / tolerated
            pull = _PULL[channel] * (1 + urge**4) if motion else _PULL_WITHOUT_FLOW * (1 + urge)
            # Variances are in units of the networks' own.
            before = self._variances[channel]
            variance = before + (pull * elapsed / strength) ** 2 + doubt
            share = self._variances[channel] = variance / (variance + 1)
            self._gaps[channel] = lasting * (1 - share)
            correction.append(share * gap)
            carried.append(before / variance)
        self._state = expected.moved(correction)
        return Filtered(self._state, correction, carried)

    def steadied(self, strength: float) -> State:
        """Held back while it moves by no more than jitter does, and let go as it moves on."""
        assert self._state
        way = self._state.way_to(self._shown or self._state)
        jitter = strength**2 * _JITTER + strength * (self._motion.error if self._motion else 1)
        kept = math.exp(-self._elapsed / (_JITTER_TIME * strength))
        for part in slice(3), slice(3, 5), slice(5, 6):
            share = kept / (1 + (math.hypot(*way[part]) / jitter) ** 2)
            way[part] = [share * length for length in way[part]]
        self._shown = self._state.moved(way)
        return self._shown


def _fitted(offsets: np.ndarray, heads: list[Filtered]) -> State:
    """From a parabola through the first heads, at `offsets` from -1 to 1; it keeps a nod's peak.

    Each of them first takes its share of the later corrections (Rauch–Tung–Striebel).
    """
    later, shares = [[0.0] * 6], [0.0] * 6
    for _, correction, carried in heads[:0:-1]:
        shares = [c * (a + b) for c, a, b in zip(carried, correction, shares, strict=True)]
        later.append(shares)
    powers = np.vander(offsets, min(len(offsets), 3), increasing=True)
    weighted = powers.T * (1 - offsets**2) ** 2
    steadied = weighted @ powers + np.diag([0, 1e-6, 1e-6][: len(weighted)])
    weights = np.linalg.solve(steadied, weighted)[0]
    states = [head.state for head in heads[: len(weights)]]
    rotation = nearest_rotation(np.tensordot(weights, [state.rotation for state in states], 1))
    state = State(rotation, *(weights @ [state[1:] for state in states]).tolist())
    return state.moved(weights @ later[::-1][: len(weights)])


def _sighting(step: Step, states: list[State]) -> Sighting:
    time, noses, (unsmoothed, whole, *rest) = step.sighting
    if not states:
        return step.sighting
    rotations = np.array([state.rotation for state in states])
    angles = rotations_to_angles(rotations)
    if math.isnan(whole[0, 0, 0]):
        angles, rotations = angles + 0 * unsmoothed, whole
    noses = noses._replace(boxes=np.array([state.box for state in states]))
    return Sighting(time, noses, Estimates(angles, rotations, *rest))
