"""Finding nods and shakes in one person's angles. docs/motion.md defines them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nosepose.geometry.rotations import angles_to_rotations
from nosepose.results.reading import Series

KINDS = {"shake": 0, "nod": 1}
"""The angle that each moves."""
_FEWEST_SWINGS = {"shake": 2, "nod": 1}  # one swing to the side is a glance
_RATE = 60  # samples a second, whatever the video's
_BLUR = 0.02  # seconds
_SMALLEST, _LARGEST = 2.1, 50  # degrees of a swing
_ABOVE_NOISE = 5  # standard deviations, which counts for tables that were not smoothed
_SHORTEST, _LONGEST = 0.06, 0.6  # seconds of a swing, at half its height
_REACH = 0.6  # seconds in which a swing must get there, and back
_LEAST_RETURN = 0.35  # of the way out; less is a turn that overshoots
_PAUSE = 0.2  # seconds between swings that ends a gesture


class Gesture(NamedTuple):
    kind: str
    start: float
    end: float
    size: float
    """Degrees from one extreme to the other."""
    swings: int


def gestures_in(series: Series) -> list[Gesture]:
    """In order. No two overlap."""
    found: list[Gesture] = []
    for part in series.stretches():
        if len(times := series.times[part]) > 2:
            found += _gestures(times, _own_angles(series.angles[part]))
    apart: list[Gesture] = []
    for gesture in sorted(found, key=lambda gesture: gesture.start):
        if apart and (last := apart[-1]).end > gesture.start:
            if last.end - gesture.start > min(g.end - g.start for g in (last, gesture)) / 2:
                later = gesture._replace(start=max(gesture.start, last.start))
                apart[-1] = max(last, later, key=lambda one: one.size)
                continue
            middle = (last.end + gesture.start) / 2
            apart[-1], gesture = last._replace(end=middle), gesture._replace(start=middle)
        apart.append(gesture)
    return apart


def _own_angles(angles: np.ndarray) -> np.ndarray:
    """N×3: how far the head has turned about its own upright, sideways and forward axes.

    Unlike yaw and pitch, these tell a nod from a shake in a head that is tilted or in profile.
    """
    from scipy.spatial.transform import Rotation  # slow to import

    rotations = angles_to_rotations(np.nan_to_num(angles))
    steps = Rotation.from_matrix(rotations[:-1].mT @ rotations[1:]).as_rotvec(degrees=True)
    return np.vstack([np.zeros(3), steps]).cumsum(0)[:, [1, 0, 2]]


def _gestures(times: np.ndarray, angles: np.ndarray) -> Iterator[Gesture]:
    from scipy.ndimage import gaussian_filter1d

    if np.median(np.diff(times)) > _LONGEST:  # a time lapse
        return
    grid = np.arange(times[0], times[-1] + 0.5 / _RATE, 1 / _RATE)
    even = np.column_stack([np.interp(grid, times, angle) for angle in angles.T])
    blurred = gaussian_filter1d(even, _BLUR * _RATE, axis=0, mode="nearest")
    for kind, axis in KINDS.items():
        smallest = max(_SMALLEST, _ABOVE_NOISE * _noise(times, angles[:, axis]))
        for swings in _chains(_swings(blurred[:, axis], smallest)):
            # The flanks reach about as far again as they do at half height.
            first = max(round(2 * swings[0, 0] - swings[0, 1]), 0)
            last = min(round(2 * swings[-1, 2] - swings[-1, 1]), len(grid) - 1)
            travel = np.abs(np.diff(blurred[first : last + 1], axis=0)).sum(0)
            if len(swings) >= _FEWEST_SWINGS[kind] and travel.argmax() == axis:
                size = np.ptp(even[first : last + 1, axis]).item()
                yield Gesture(kind, grid[first].item(), grid[last].item(), size, len(swings))


def _noise(times: np.ndarray, angle: np.ndarray) -> float:
    """The deviation of what changes from frame to frame, to which a head's motion adds little."""
    if len(angle) < 10 or np.median(np.diff(times)) > 1 / 12:  # there it would add too much
        return 0
    # For white noise, sixth differences have 924 times the variance. The lower quartile leaves
    # out the frames of a quick gesture.
    return float(np.quantile(np.abs(np.diff(angle, 6)), 0.25) / 0.3186 / np.sqrt(924))


def _swings(angle: np.ndarray, smallest: float) -> np.ndarray:
    """N×3 places in `angle`, in order: half way out, the extreme, and half way back."""
    from scipy.signal import find_peaks

    found = []
    for side in angle, -angle:
        peaks, shape = find_peaks(
            side,
            prominence=(smallest, _LARGEST),
            width=(_SHORTEST * _RATE, _LONGEST * _RATE),
            wlen=2 * _REACH * _RATE + 1,
            plateau_size=(None, _LONGEST * _RATE),
        )
        longer_way = side[peaks] - np.minimum(side[shape["left_bases"]], side[shape["right_bases"]])
        returns = shape["prominences"] >= _LEAST_RETURN * longer_way
        found.append(np.column_stack([shape["left_ips"], peaks, shape["right_ips"]])[returns])
    swings = np.concatenate(found)
    return swings[swings[:, 1].argsort()]


def _chains(swings: np.ndarray) -> list[np.ndarray]:
    pauses = np.flatnonzero(swings[1:, 0] - swings[:-1, 2] > _PAUSE * _RATE)
    return np.split(swings, pauses + 1) if len(swings) else []
