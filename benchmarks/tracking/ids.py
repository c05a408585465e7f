"""One id for each person: among others, in bad light, at low rates, across cuts, after covers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, permutations
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.tracking.result import MODES, Result
from nosepose import NosePose
from nosepose.geometry.boxes import box_centres, face_of, tips_apart
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.media.video import Video
from nosepose.tracking.identity.player import Player

RATE = 25
ABSENCES = (7, 19, 40, 83)  # frames
MOST_DELAY = 0.2  # seconds


def pictures(path: Path, count: int | None = None, start: int = 0) -> list[np.ndarray]:
    return [frame.rgb for frame in islice(Video(path).forwards(start), count)]


def ids_in(model: NosePose, frames: Iterable[np.ndarray], fps: float = RATE) -> list[set[int]]:
    return [set(frame.poses.ids.tolist()) for frame in model.track(frames, fps=fps)]


def three_men(model: NosePose, videos: Path) -> Iterator[Result]:
    """One sits in front, and the two behind him keep to either side of x = 270 throughout."""
    for mode, options in (MODES | {"people=3": {"people": 3}}).items():
        men, rows, frames = defaultdict(set), 0, 0
        for frame in model.track(videos / "multi_face.avi", **options):
            rows, frames = rows + len(frame.poses), frames + 1
            for number, box in zip(frame.poses.ids.tolist(), frame.poses.boxes, strict=True):
                x, y, face = face_of(box)
                men[number].add(
                    "front" if face > 85 and y > 200 else "left" if x < 270 else "right"
                )
        moved = sum(len(seen) > 1 for seen in men.values())
        measured = f"{len(men)} ids, {moved} moved, {rows / frames:.2f} a frame"
        yield Result(f"multi_face, {mode}", measured, "3, none moved", len(men) == 3 and not moved)


def one_person(model: NosePose, videos: Path) -> Iterator[Result]:
    lit, david = pictures(videos / "faceocc2.mp4", 60), pictures(videos / "david.mp4")
    rng = np.random.default_rng(0)

    def pulsed(gain: float) -> list[np.ndarray]:
        dim = (rgb * gain + rng.normal(4, 2, (*rgb.shape[:2], 1)) for rgb in lit)
        return [lit[i] if i % 2 else d.clip(0).astype(np.uint8) for i, d in enumerate(dim)]

    cases = {
        "one black frame": [([*lit[:30], 0 * lit[30], *lit[31:]], RATE)],
        "pulsed lamp; 0, 5 and 20% between": [(pulsed(gain), RATE) for gain in (0, 0.05, 0.2)],
        "david at 5 fps, each phase": [(david[phase::5], 5) for phase in range(5)],
    }
    for name, runs in cases.items():
        counts = [len(set().union(*ids_in(model, *run))) for run in runs]
        yield Result(f"{name}: ids", str(counts)[1:-1], "1", set(counts) == {1})


def cuts(model: NosePose, videos: Path) -> Iterator[Result]:
    starts = {"david.mp4": 40, "faceocc2.mp4": 40, "changeLighting.wmv": 0, "face_noface.mov": 0}
    shots = [
        [cv2.resize(rgb, (320, 240)) for rgb in pictures(videos / name, 20, start)]
        for name, start in starts.items()
    ]
    for step in 1, 5:
        ended = []
        for one, other in permutations([shot[::step][:8] for shot in shots], 2):
            seen = ids_in(model, one + other, RATE / step)
            before, after = (set().union(*part) for part in (seen[: len(one)], seen[len(one) :]))
            ended.append(bool(before and after and not before & after))
        test = f"cuts at {RATE // step} fps that end the id"
        yield Result(test, f"{sum(ended)} of {len(ended)}", "all", all(ended))


def returns(model: NosePose, videos: Path) -> Iterator[Result]:
    """A board hides one head for a while. `david` and his camera move on meanwhile."""
    david, men = pictures(videos / "david.mp4", 200, 230), pictures(videos / "multi_face.avi", 200)
    for name, frames, scale in ("david", david, 1), ("multi_face", men, 1), ("david", david, 4.5):
        boxes = [f.poses.boxes[f.poses.boxes[:, 0].argmin()] for f in model.track(frames, fps=RATE)]
        tracker, index, delays, ids = model.tracker(), 0, [], set()
        for absence in (0, *ABSENCES):
            shown = []
            for hidden in [True] * absence + [False] * 10:
                rgb, (x, y, face) = frames[index].copy(), map(round, face_of(boxes[index]))
                if hidden:
                    cv2.rectangle(
                        rgb, (x - face, y - 3 * face // 2), (x + face, y + face), (90,) * 3, -1
                    )
                poses = tracker.update(cv2.resize(rgb, None, fx=scale, fy=scale), index / RATE)
                own = [tips_apart(box / scale, boxes[index]) < 0.3 for box in poses.boxes]
                ids.update(poses.ids[own].tolist())
                shown.append(any(own))
                index += 1
            delays.append([*shown[absence:], True].index(True) / RATE)
        test = f"{name} at {frames[0].shape[0] * scale:g}p: pose after a return"
        measured = f"{max(delays):.2f} s at most, {len(ids)} id"
        yield Result(test, measured, f"≤ {MOST_DELAY} s", max(delays) <= MOST_DELAY)


def players(model: NosePose, videos: Path) -> Iterator[Result]:
    """The player is `faceocc2`. Behind is `david`, half the size: moving, or as a still picture."""
    player = [cv2.resize(rgb, (480, 360)) for rgb in pictures(videos / "faceocc2.mp4", 75)]
    david = [rgb[40:220, 80:240] for rgb in pictures(videos / "david.mp4", 75)]
    for name, behind in ("a bystander", david), ("a picture", david[40:41] * 75):
        for story, away in ("is covered", range(25, 55)), ("is late", range(45)):
            tracker, chooser, steered = model.tracker(), Player(), []
            for index in range(75):
                rgb = np.full((360, 640, 3), 120, np.uint8)
                rgb[:, :480], rgb[:180, 480:] = player[index], behind[index]
                if index in away:
                    rgb[20:280, 120:360] = 90
                poses = chooser.among(tracker.update(rgb, index / RATE), index / RATE)
                steered += (box_centres(poses.boxes)[:, 0] < 480).tolist()
            measured = f"player {sum(steered)} frames, other {steered.count(False)}"
            met = all(steered) and len(steered) >= 75 - len(away) - MOST_DELAY * RATE
            yield Result(f"opentrack: {name}, player {story}", measured, "other 0", met)


def given_faces(model: NosePose, videos: Path) -> Iterator[Result]:
    """With the face boxes of the tracking benchmark that `david` comes from."""
    path = videos / "david.mp4"
    faces = pd.read_csv(path.with_suffix(".csv")).filter(like="face_").to_numpy()
    given, gaps, ids = model.tracker(), [], set()
    for (_, time, own, rgb), face in zip(model.track(path), faces, strict=True):
        poses = given.update(rgb, time, faces=[face])
        ids.update(poses.ids.tolist())
        gaps += geodesic_degrees(own.rotations[:1], poses.rotations).tolist()
    measured = f"{np.mean(gaps):.2f}°, {len(ids)} id"
    yield Result(
        "david, faces=: from our own detection", measured, "≤ 2°", bool(np.mean(gaps) <= 2)
    )


def measure(model: NosePose, videos: Path) -> Iterator[Result]:
    for part in three_men, one_person, cuts, returns, players, given_faces:
        yield from part(model, videos)
