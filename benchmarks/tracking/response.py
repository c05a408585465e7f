"""What smoothing keeps of a movement, by frequency, and what it leaves of the jitter."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers.meshes import FaceMesh
from benchmarks.tracking.clips import RATE
from benchmarks.tracking.motions import FREQUENCIES, REST, SWAY, rendered, sways
from benchmarks.tracking.result import MODES, Result
from nosepose import NosePose
from nosepose.geometry.rotations import AXES, rotations_to_angles
from nosepose.media.video import Video

LOOKS = (1, 2, 3, 4)  # the constants were chosen on 101 to 106, and on photos
STRENGTHS = (3,)
_JUDGED = np.array(FREQUENCIES) <= 4


def measure(
    model: NosePose, mediapipe: Path | None, looks: Sequence[int] = LOOKS
) -> Iterator[Result]:
    scripts = [sways(look) for look in looks]
    paths = [rendered(truth, look) for (truth, _), look in zip(scripts, looks, strict=True)]
    peer = np.mean([_jitter(_peers_rest(mediapipe, p)) for p in paths]) if mediapipe else None
    stronger = {f"{m} {s}": MODES[m] | {"smooth": s} for s in STRENGTHS for m in MODES}
    yield Result(f"size kept of ±{SWAY}°, at Hz", " ".join(f"{f:4g}" for f in FREQUENCIES))
    for mode, options in ({"unsmoothed": {"smooth": False}} | MODES | stronger).items():
        angles = [_angles(model, path, options) for path in paths]
        gains = np.array([_gains(a, *script) for a, script in zip(angles, scripts, strict=True)])
        judged = mode in MODES
        for axis, kept in zip(AXES, np.abs(gains).swapaxes(0, 1), strict=True):
            shares = " ".join(f"{share:4.0%}" for share in kept.mean(0))
            measured = f"{shares}; worst head {kept[:, _JUDGED].min():.0%}"
            met = bool(kept.mean(0)[_JUDGED].min() >= 0.85)
            yield _result(f"{mode}: {axis}", measured, "≥ 85% to 4 Hz", met, judged)
        lags = -1000 * np.angle(gains.mean((0, 1))) / (2 * np.pi * np.array(FREQUENCIES))
        measured, met = " ".join(f"{lag:z4.0f}" for lag in lags), bool(lags.max() < 40)
        yield _result(f"{mode}: lag in ms", measured, "< 40", met, judged)
        jitter = np.mean([_jitter(a[REST]) for a in angles])
        spread = np.mean([a[REST].std(0) for a in angles])
        measured = f"{jitter:.3f}°; deviation {spread:.2f}°"
        yield _result(f"{mode}: jitter at rest", measured, "< 0.15°", bool(jitter < 0.15), judged)
        if peer and judged:
            measured, met = f"{jitter / peer:.2f} of {peer:.3f}°", bool(jitter < peer / 2)
            yield Result(f"{mode}: as a share of Face Mesh's", measured, "< 0.5", met)
    yield _cost(model, paths[0])


def _result(test: str, measured: str, target: str, met: bool, judged: bool) -> Result:
    return Result(test, measured, target, met) if judged else Result(test, measured)


def _angles(model: NosePose, path: Path, options: dict[str, Any]) -> np.ndarray:
    poses = (frame.poses for frame in model.track(path, **options))
    return np.array([p.angles[0] if len(p) else np.full(3, np.nan) for p in poses])


def _gains(
    angles: np.ndarray, truth: np.ndarray, frames: dict[tuple[int, float], slice]
) -> np.ndarray:
    """Complex, for each axis and frequency: the measured sine over the true one."""
    gains = []
    for (axis, frequency), part in frames.items():
        wave = np.exp(-2j * np.pi * frequency * np.arange(part.stop - part.start) / RATE)
        gains.append(angles[part, axis] @ wave / (truth[part, axis] @ wave))
    return np.reshape(gains, (len(AXES), -1))


def _jitter(angles: np.ndarray) -> float:
    return float(np.nanmean(np.abs(np.diff(angles, 2, axis=0))))


def _peers_rest(python: Path, path: Path) -> np.ndarray:
    mesh, rotations = FaceMesh(python, "video"), np.full((REST.stop, 3, 3), np.nan)
    for rotation, frame in zip(rotations, Video(path), strict=False):
        rotation[:] = next(iter(mesh.on_photo(frame.rgb).rotations), np.nan)
    mesh.close()
    return rotations_to_angles(rotations[REST])


def _cost(model: NosePose, path: Path) -> Result:
    trackers, seconds = [model.tracker(smooth=smooth) for smooth in (True, False)], np.zeros(2)
    frames = list(Video(path))
    for start in range(0, len(frames), RATE):  # in turns, so that both meet the same load
        for index, tracker in enumerate(trackers):
            started = time.thread_time()
            for frame in frames[start : start + RATE]:
                tracker.update(frame.rgb, frame.time)
            seconds[index] += time.thread_time() - started
    smoothed, raw = 1000 * seconds / len(frames)
    return Result("live: time a frame", f"{smoothed:.2f} ms; unsmoothed {raw:.2f} ms")
