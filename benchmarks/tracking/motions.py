"""What the rendered heads do, as angles for each frame."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from benchmarks.folders import ROOT
from benchmarks.tracking.clips import RATE, write_rendered
from nosepose.datasets.rendering.renderer import VERSION
from nosepose.files import replacing

FREQUENCIES = (0.5, 1, 2, 3, 4, 6)
SWAY = 3
"""Degrees either way."""
REST = slice(RATE, 3 * RATE)
"""The frames of `sways` in which the head is still, once the filter has settled."""
_CLIPS = ROOT / "outputs" / "clips"
_USUAL_POSES = np.array([30, 15, 10])


class Event(NamedTuple):
    kind: str
    start: float
    end: float


def rendered(angles: np.ndarray, look: int) -> Path:
    """The clip, which is rendered only once."""
    path = _CLIPS / f"{look}-{VERSION}-{xxhash.xxh64_hexdigest(angles.round(3).tobytes())}.mp4"
    if not path.exists():
        with replacing(path) as scratch:
            write_rendered(scratch, angles, look)
    return path


def sways(look: int) -> tuple[np.ndarray, dict[tuple[int, float], slice]]:
    """Rest, then 2 s of a sine for each axis and frequency; also the frames of each."""
    time = np.arange(2 * RATE) / RATE
    parts, frames = [np.zeros((REST.stop, 3))], {}
    for axis in range(3):
        for frequency in FREQUENCIES:
            start = sum(map(len, parts))
            frames[axis, frequency] = slice(start, start + len(time))
            parts.append(np.outer(SWAY * np.sin(2 * np.pi * frequency * time), np.eye(3)[axis]))
    pose = np.random.default_rng(look).uniform(-1, 1, 3) * _USUAL_POSES
    return pose + np.concatenate(parts), frames


def conversation(look: int, acts: int = 14) -> tuple[np.ndarray, list[Event]]:
    """Nods and shakes among turns, glances, tilts and stillness, on a slight constant wander."""
    rng = np.random.default_rng(look)
    parts, events = [np.zeros((RATE, 3))], []
    for kind in rng.permutation(np.resize(["nod", "shake", "turn", "nod", "shake", "other"], acts)):
        pose, start = parts[-1][-1], sum(map(len, parts)) / RATE
        if kind in ("nod", "shake"):
            move = _oscillation(rng, axis=int(kind == "nod"))
            events.append(Event(str(kind), start, start + len(move) / RATE))
        elif kind == "other" and rng.random() < 0.3:
            move = _oscillation(rng, axis=2)
        else:
            move = _turn(rng, pose)
            if kind == "other":  # a look at something, and back
                move = np.vstack([move, _held(move[-1], rng.uniform(0.5, 1)), move[::-1]])
        parts += [pose + move, _held(pose + move[-1], rng.uniform(0.6, 1.4))]
    angles = np.concatenate(parts)
    time = np.arange(len(angles))[:, None, None] / RATE
    phases = 2 * np.pi * (rng.uniform(0.05, 0.4, (3, 3)) * time + rng.random((3, 3)))
    return angles + 0.3 * np.sin(phases).sum(1), events


def _oscillation(rng: np.random.Generator, axis: int) -> np.ndarray:
    """At 1–4 Hz and 3–15°: to one side and back, or that far to either side."""
    frequency, size = rng.uniform(1, 4), rng.uniform(3, 15) * rng.choice([-1, 1])
    cycles = rng.integers(1 if axis == 1 else 2, 4)
    phase = np.linspace(0, 2 * np.pi * cycles, round(cycles / frequency * RATE) + 1)
    wave = np.sin(phase) if rng.random() < 0.5 else (1 - np.cos(phase)) / 2
    return np.outer(size * wave, np.eye(3)[axis])


def _turn(rng: np.random.Generator, pose: np.ndarray) -> np.ndarray:
    """To another pose in 0.3–1.2 s, with least jerk."""
    share = np.linspace(0, 1, round(rng.uniform(0.3, 1.2) * RATE))
    way = rng.uniform(-1, 1, 3) * _USUAL_POSES - pose
    return np.outer(share**3 * (10 - 15 * share + 6 * share**2), way)


def _held(pose: np.ndarray, seconds: float) -> np.ndarray:
    return np.tile(pose, (round(seconds * RATE), 1))
