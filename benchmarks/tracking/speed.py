"""The tracker's time on real sizes: against decoding, from frame to frame, and against a peer."""

import shutil
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.peers.meshes import FaceLandmarker
from benchmarks.tracking.result import Result
from nosepose import NosePose
from nosepose.media.recording import recording
from nosepose.media.video import Video
from nosepose.workers import core_count

ROUNDS = 3
RATE = 30
SIZES = {"1080p": (1920, 1080), "4K": (3840, 2160)}


def write_resized(path: Path, clip: Path, size: tuple[int, int], count: int) -> Path:
    with recording(path, RATE) as write:
        for frame in islice(Video(clip), count):
            height, width, _ = frame.rgb.shape
            spare = max(height - width * size[1] // size[0], 0) // 2
            write(cv2.resize(frame.rgb[spare : height - spare], size), frame.index / RATE)
    return path


def frame_times(model: NosePose, path: Path) -> np.ndarray:
    """CPU milliseconds for each frame: to decode it to RGB, and to track it."""
    tracker, times, ended = model.tracker(), [], time.process_time()
    for frame in Video(path):
        decoded, started = time.process_time() - ended, time.thread_time()
        tracker.update(frame.rgb, frame.time)
        times.append((decoded, time.thread_time() - started))
        ended = time.process_time()
    return 1000 * np.array(times)


def against_decoding(model: NosePose, videos: Path, folder: Path) -> Iterator[Result]:
    for name, clip, size, count in (
        ("nobody", "no_face.mp4", "1080p", 90),
        ("one person", "david.mp4", "1080p", 150),
        ("nobody", "no_face.mp4", "4K", 40),
    ):
        path = write_resized(folder / "resized.mp4", videos / clip, SIZES[size], count)
        # Each round does the same work in each frame, so the median leaves out the machine's own.
        times = np.median([frame_times(model, path) for _ in range(ROUNDS)], 0)
        (decoding, tracking), slowest = times[1:].mean(0), times[1:, 1].max()
        measured = f"{tracking:.2f} vs {decoding:.2f} ms"
        yield Result(
            f"{size}, {name}: tracking and decoding", measured, "less", bool(tracking < decoding)
        )
        measured = f"{slowest / tracking:.1f}x; the first {times[0, 1]:.0f} ms"
        test = f"{size}, {name}: slowest later frame, over the mean"
        yield Result(test, measured, "≤ 4x", bool(slowest <= 4 * tracking))


def against_landmarker(model: NosePose, path: Path, python: Path) -> Result:
    """In its video mode for one face, its fastest. The two take turns every 25 frames."""
    frames, peer, tracker = list(Video(path)), FaceLandmarker(python, "video"), model.tracker()
    peer.on_photo(frames[0].rgb)
    warm, ours = peer.clock(), 0.0
    for start in range(0, len(frames), 25):
        started = time.process_time()
        for frame in frames[start : start + 25]:
            tracker.update(frame.rgb, frame.time)
        ours += time.process_time() - started
        for frame in frames[start : start + 25]:
            peer.on_photo(frame.rgb)
    peer.close()
    own, theirs = (1000 * seconds / len(frames) for seconds in (ours, peer.clock() - warm))
    measured = f"{own:.2f} vs {theirs:.2f} ms, {theirs / own:.1f}x"
    return Result(f"{path.stem}: against Face Landmarker", measured, "≥ 5x", theirs >= 5 * own)


def a_folder(model: NosePose, clip: Path, folder: Path) -> Result:
    """By the clock, so it needs an idle machine."""
    cores = core_count()
    copies = [shutil.copy(clip, folder / f"copy{i}{clip.suffix}") for i in range(2 * cores)]
    seconds = []
    for paths, threads in (copies[:2], 1), (copies, cores):
        started = time.perf_counter()
        model.predict(paths, threads=threads)
        seconds.append((time.perf_counter() - started) / len(paths))
    gain = seconds[0] / seconds[1]
    return Result(f"a folder of videos on {cores} cores", f"{gain:.1f}x one thread")


def measure(
    model: NosePose, videos: Path, folder: Path, landmarker: Path | None
) -> Iterator[Result]:
    yield from against_decoding(model, videos, folder)
    if landmarker:
        for name in "david.mp4", "faceocc2.mp4":
            yield against_landmarker(model, videos / name, landmarker)
    else:
        yield Result("against Face Landmarker", "not run: give --landmarker")
    yield a_folder(model, videos / "david.mp4", folder)
