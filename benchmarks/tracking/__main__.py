"""Measure the default tracker against its targets, side by side with MediaPipe.

    NOSEPOSE_DATA=data python -m benchmarks.tracking --mediapipe PYTHON --landmarker PYTHON

It needs Linux, and the clips and environments of docs/benchmarks.md. Times are CPU time on one
core, the systems taking turns. The exit status is 1 if a target is missed.
"""

import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer
from rich.console import Console
from rich.table import Table

from benchmarks.folders import DATA
from benchmarks.peers.meshes import FaceMesh
from benchmarks.processes import NOSEPOSE, cost_of, cpu_name
from benchmarks.tracking import clips, gestures, ids, response, speed
from benchmarks.tracking.result import MODES, Result
from nosepose import NosePose, Poses
from nosepose.datasets.clips import Clip
from nosepose.datasets.clips import read as read_clips
from nosepose.geometry.boxes import intersection_coefficients
from nosepose.geometry.rotations import rotations_to_angles, wrap_degrees
from nosepose.media.video import Video

MOST_ID_CHANGES = {"david": 0, "faceocc2": 2}
LOOKS = (1, 2, 3)  # of rendered heads; the filter was tuned on others
TURN_SPEEDS = (30, 100)
ROUNDS = 3
MEMORY_SLACK = 10  # MB


def run(model: NosePose, path: Path, **options: Any) -> list[Poses]:
    """Each frame's top-scoring nose, or none."""
    return [f.poses[np.argsort(-f.poses.scores)[:1]] for f in model.track(path, **options)]


def stacked(poses: Iterable[Poses], name: str, width: int = 3) -> np.ndarray:
    rows = [getattr(p, name)[0] if len(p) else np.full(width, np.nan) for p in poses]
    return np.array([np.ravel(row) for row in rows])


def mean_difference(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.nanmean(np.abs(wrap_degrees(a - b))))


def jitters(*angles: np.ndarray) -> list[float]:
    """Each series' mean absolute second difference, over the frames where all of them have one."""
    bends = np.abs([np.diff(wrap_degrees(np.diff(a, axis=0)), axis=0) for a in angles])
    return bends[:, np.isfinite(bends).all((0, 2))].mean((1, 2)).tolist()


def labelled_clip(model: NosePose, path: Path) -> Iterator[Result]:
    alone = run(model, path, tracking=False)
    (labels,) = read_clips(path)
    scored = np.flatnonzero(labels.labelled & ~labels.hidden)

    def hit_share(poses: list[Poses]) -> float:
        overlaps = (intersection_coefficients(labels.boxes[[i]], poses[i].boxes) for i in scored)
        return float(np.mean([overlap.max(initial=0) >= 0.5 for overlap in overlaps]))

    yield Result(f"{path.stem}, per frame: hits in {len(scored)}", f"{hit_share(alone):.1%}")
    for mode, options in MODES.items():
        name, poses = f"{path.stem}, {mode}", run(model, path, **options)
        hits = hit_share(poses)
        yield Result(f"{name}: hits", f"{hits:.1%}", "≥ 90%", hits >= 0.9)
        gap = mean_difference(stacked(poses, "angles"), stacked(alone, "angles"))
        yield Result(f"{name}: from per-frame poses", f"{gap:.2f}°", "≤ 2°", gap <= 2)
        # Each clip shows one person, so a stray track that outscores theirs counts as a change.
        changes = np.count_nonzero(np.diff([p.ids[0] for p in poses if len(p)]))
        most = MOST_ID_CHANGES[path.stem]
        yield Result(f"{name}: id changes", str(changes), f"≤ {most}", bool(changes <= most))
        if labels.hidden.any():
            yield hidden_noses(name, poses, labels)


def hidden_noses(name: str, poses: list[Poses], labels: Clip) -> Result:
    """With the head view a hidden nose keeps its pose, and is flagged."""
    posed = np.array([bool(len(p)) for p in poses])[labels.hidden]
    flagged = stacked(poses, "nose_visible", 1)[labels.hidden, 0] < 0.5
    measured = f"{posed.sum()} have a pose, {flagged.sum()} flagged"
    return Result(f"{name}: nose hidden", measured, f"all {len(posed)}", bool(flagged.all()))


def hidden_from_the_nose_view(path: Path) -> Result:
    (labels,), poses = read_clips(path), run(NosePose(view="nose"), path)
    posed, count = sum(len(poses[i]) for i in np.flatnonzero(labels.hidden)), labels.hidden.sum()
    measured = f"{posed} of {count} have a pose"
    return Result(f"{path.stem}, view=nose: nose hidden", measured, "none", posed == 0)


def empty_clip(model: NosePose, path: Path) -> Iterator[Result]:
    for mode, options in MODES.items():
        rows = sum(len(frame.poses) for frame in model.track(path, **options))
        yield Result(f"{path.stem}, {mode}: noses", str(rows), "0", rows == 0)


def rendered_clips(model: NosePose, folder: Path) -> Iterator[Result]:
    truth = clips.glances()
    paths = [clips.write_rendered(folder / f"glances{look}.mp4", truth, look) for look in LOOKS]
    angles = {
        mode: np.array([stacked(run(model, path, **options), "angles") for path in paths])
        for mode, options in ({"per frame": {"tracking": False}} | MODES).items()
    }
    everywhere = np.isfinite(list(angles.values())).all((0, 3))
    errors = {
        mode: mean_difference(a[everywhere], np.broadcast_to(truth, a.shape)[everywhere])
        for mode, a in angles.items()
    }
    limit = errors.pop("per frame")
    for mode, error in errors.items():
        test = f"rendered, {mode}: error on {everywhere.mean():.0%} of frames"
        yield Result(test, f"{error:.2f}°", f"≤ {limit:.2f}° (per frame)", error <= limit)


def lags(model: NosePose, folder: Path) -> Iterator[Result]:
    """How far the yaw trails the per-frame yaw, by regressing the gap on the true speed."""
    for peak in TURN_SPEEDS:
        truth = clips.turn(peak)
        steps = np.gradient(truth[:, 0])
        delays: dict[str, list[float]] = {mode: [] for mode in MODES}
        for look in LOOKS:
            path = clips.write_rendered(folder / "turn.mp4", truth, look)
            alone = stacked(run(model, path, tracking=False), "angles")[:, 0]
            for mode, options in MODES.items():
                gap = alone - stacked(run(model, path, **options), "angles")[:, 0]
                known = np.isfinite(gap)
                delays[mode].append(np.polyfit(steps[known], gap[known], 1)[0])
        live, two_way = (1000 * float(np.mean(delays[mode])) / clips.RATE for mode in MODES)
        yield Result(f"turn at {peak}°/s, live: lag", f"{live:z.0f} ms", "< 40", live < 40)
        yield Result(f"turn at {peak}°/s, two-way: lag", f"{two_way:z.0f} ms")


def beside_mediapipe(model: NosePose, path: Path, python: Path) -> Iterator[Result]:
    frames, seconds = list(Video(path)), []
    for _ in range(ROUNDS):
        mesh = FaceMesh(python, "video")
        mesh.on_photo(frames[0].rgb)
        warm = mesh.clock()
        theirs = np.full((len(frames), 3, 3), np.nan)
        for rotation, frame in zip(theirs, frames, strict=True):
            rotation[:] = next(iter(mesh.on_photo(frame.rgb).rotations), np.nan)
        mesh.close()
        tracker, started = model.tracker(), time.process_time()
        for frame in frames:
            tracker.update(frame.rgb, frame.time)
        seconds.append((time.process_time() - started, mesh.clock() - warm))
    ours_ms, theirs_ms = 1000 * np.median(seconds, 0) / len(frames)
    ratio = float(np.median([peer / own for own, peer in seconds]))
    name = f"{path.stem} ({frames[0].rgb.shape[1]} px)"
    measured = f"{ours_ms:.2f} vs {theirs_ms:.2f} ms, {ratio:.1f}x"
    yield Result(f"{name}: time a frame", measured, "≥ 3x", ratio >= 3)
    ours = [stacked(run(model, path, **o), "angles") for o in ({"smooth": False}, *MODES.values())]
    peer, raw, *smoothed = jitters(rotations_to_angles(theirs), *ours)
    yield Result(f"{name}, raw: jitter", f"{raw:.2f}° vs {peer:.2f}°")
    for mode, jitter in zip(MODES, smoothed, strict=True):
        measured = f"{jitter:.2f}° vs {peer:.2f}°, {jitter / peer:.2f}"
        yield Result(f"{name}, {mode}: jitter", measured, "≤ 0.5", jitter <= peer / 2)


def memory(clip: Path, minutes: float, models: list[str]) -> Iterator[Result]:
    paths = [clips.write_long(clip.with_stem(f"long{m}"), clip, 60 * m) for m in (1, minutes)]
    for mode, flags in ("live", []), ("two-way", ["--two-way"]):
        command = NOSEPOSE, "predict", *flags, *models, "--out"
        short, long = (cost_of(*command, p.with_suffix(".csv"), p).megabytes for p in paths)
        test = f"peak memory, {mode}: 1 and {minutes:g} minutes"
        measured = f"{short:.0f} and {long:.0f} MB"
        yield Result(test, measured, f"within {MEMORY_SLACK} MB", long - short < MEMORY_SLACK)


def real_clips(model: NosePose, videos: Path, mediapipe: Path | None) -> Iterator[Result]:
    for name in MOST_ID_CHANGES:
        yield from labelled_clip(model, videos / f"{name}.mp4")
        if mediapipe:
            yield from beside_mediapipe(model, videos / f"{name}.mp4", mediapipe)
    if not mediapipe:
        yield Result("against Face Mesh", "not run: give --mediapipe")
    yield hidden_from_the_nose_view(videos / "faceocc2.mp4")
    yield from empty_clip(model, videos / "no_face.mp4")


def rendered(model: NosePose, folder: Path, minutes: float, models: list[str]) -> Iterator[Result]:
    yield from rendered_clips(model, folder)
    yield from lags(model, folder)
    if minutes:
        yield from memory(folder / f"glances{LOOKS[0]}.mp4", minutes, models)


def main(
    mediapipe: Annotated[Path | None, typer.Option(help="A Python that has Face Mesh.")] = None,
    landmarker: Annotated[Path | None, typer.Option(help="One with Face Landmarker.")] = None,
    minutes: Annotated[float, typer.Option(help="The memory test's length; 0 skips it.")] = 0,
    only: Annotated[
        list[str] | None, typer.Option(help="clips, ids, speed, rendered, response or gestures.")
    ] = None,
    pose: Path | None = None,
    detector: Path | None = None,
) -> None:
    cv2.setNumThreads(1)
    videos = DATA / "videos"
    model = NosePose(pose, detector)
    models = [f"--{k}={v}" for k, v in (("pose", pose), ("detector", detector)) if v]
    with tempfile.TemporaryDirectory() as scratch:
        parts = {
            "clips": real_clips(model, videos, mediapipe),
            "ids": ids.measure(model, videos),
            "speed": speed.measure(model, videos, Path(scratch), landmarker),
            "rendered": rendered(model, Path(scratch), minutes, models),
            "response": response.measure(model, mediapipe),
            "gestures": gestures.measure(model),
        }
        if unknown := set(only or ()) - parts.keys():
            raise typer.BadParameter(f"--only {min(unknown)}: choose from {', '.join(parts)}")
        results = [result for name in only or parts for result in parts[name]]
    table = Table("Test", "Measured", "Target", "", box=None, title=cpu_name())
    for *cells, met in results:
        table.add_row(*map(str, cells), {True: "met", False: "MISSED", None: ""}[met])
    Console(width=140).print(table)
    sys.exit(any(result.met is False for result in results))


if __name__ == "__main__":
    typer.run(main)
