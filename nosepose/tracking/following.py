"""The thesis's tracker: one nose, followed both ways from the frame that shows it best."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from nosepose.errors import InputError
from nosepose.geometry.boxes import box_centres
from nosepose.inference.poses import Poses
from nosepose.media.photos import Photo, as_rgb
from nosepose.media.video import DEFAULT_FPS, BrokenVideoError, Frame, Video, until_broken
from nosepose.tracking.quality import FAVOUR_FRONTAL, PoseScore, face_quality
from nosepose.tracking.tracker import Model, Tracker
from nosepose.tracking.tracks import Tracks

_STEADY_FRAMES = 12


class Follower(Protocol):
    """Follows one nose through consecutive frames, in whichever direction they come."""

    def start(self, rgb: np.ndarray, box: np.ndarray) -> None: ...

    def follow(self, rgb: np.ndarray) -> np.ndarray | None:
        """The nose's box in the next frame, or None if it is not there."""


class DetectorFollower:
    """The default tracker, kept to one nose. Once that is lost, the nearest newcomer is it."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def start(self, rgb: Photo, box: np.ndarray) -> None:
        rgb = as_rgb(rgb)
        self._tracks = Tracks(self._model.detector, self._model.min_face)
        self._box, self._time = np.asarray(box, float), 0.0
        scores = self._model.detector.follow(rgb, self._box[None]).scores
        self._tracks.begin(rgb, self._time, self._box[None], scores)
        self._id = 0
        self._bystanders: set[int] = set()

    def follow(self, rgb: Photo) -> np.ndarray | None:
        self._time += 1 / DEFAULT_FPS
        noses = self._tracks.update(as_rgb(rgb), self._time)
        boxes = dict(zip(noses.ids.tolist(), noses.boxes, strict=True))
        if self._id not in boxes:
            newcomers = boxes.keys() - self._bystanders
            if not newcomers:
                return None
            tip = box_centres(self._box)
            self._id = min(newcomers, key=lambda i: np.hypot(*(box_centres(boxes[i]) - tip)))
        self._box = boxes.pop(self._id)
        self._bystanders.update(boxes)
        return self._box


class Start(NamedTuple):
    """A frame from which to track, and its noses, the best shown first."""

    frame: Frame
    poses: Poses


@dataclass
class _Spell:
    """A nose's unbroken run of frames, and the best of them."""

    frames: int = 0
    quality: float = -1
    start: Start | None = None


def find_start(
    video: Video, model: Model, start: str = "best", pose_score: PoseScore = FAVOUR_FRONTAL
) -> Start | None:
    """The frame with the best face, or the first with any; None if there is no nose at all.

    A nose that stays in view for a while outranks any fleeting one, which may well be false.
    """
    if start not in ("best", "first"):
        raise InputError(f"start is {start!r}; choose best or first")
    best, rank = None, (False, -1.0)
    spells: dict[int, _Spell] = {}
    with suppress(BrokenVideoError):  # the pass that tracks forwards reports it
        for index, time, poses, rgb in Tracker(model, smooth=False).run(video):
            spells = {nose: spells.get(nose) or _Spell() for nose in poses.ids.tolist()}
            qualities = face_quality(rgb, poses, pose_score) if spells else np.empty(0)
            for row, spell in enumerate(spells.values()):
                spell.frames += 1
                if qualities[row] > spell.quality:
                    order = [row, *(other for other in range(len(poses)) if other != row)]
                    spell.quality = qualities[row]
                    spell.start = Start(Frame(index, time, rgb), poses[order])
                if (own := (spell.frames >= _STEADY_FRAMES, spell.quality)) > rank:
                    best, rank = spell.start, own
            if best and start == "first":
                break
    return best


def follow_video(
    path: str | Path,
    model: Model,
    make_follower: Callable[[], Follower] | None = None,
    start: str = "best",
    pose_score: PoseScore = FAVOUR_FRONTAL,
) -> tuple[int | None, np.ndarray]:
    """The start frame's index, and a box for every frame: NaN where the nose was not found.

    Each direction gets a new follower, by default a `DetectorFollower`. With start="first" the
    nose is followed only forwards. The index is None if no frame has a nose. A damaged file
    gives the boxes of the frames that can be read, and a warning.
    """
    video = Video(path)
    found = find_start(video, model, start, pose_score)
    missing = np.full(4, np.nan)
    if found is None:
        return None, np.array([missing for _ in until_broken(video)])
    index, box = found.frame.index, found.poses.boxes[0]

    def run(frames: Iterable[Frame]) -> np.ndarray:
        follower = make_follower() if make_follower else DetectorFollower(model)
        follower.start(found.frame.rgb, box.copy())
        boxes = (follower.follow(frame.rgb) for frame in frames)
        return np.fromiter((missing if b is None else b for b in boxes), np.dtype((float, 4)))

    if start == "best" and index:
        before = run(islice(video.backwards(index), 1, None))[::-1]
    else:
        before = np.tile(missing, (index, 1))
    return index, np.vstack([before, box, run(until_broken(video.forwards(index + 1)))])
