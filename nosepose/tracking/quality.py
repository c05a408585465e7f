"""How well a frame shows a face: Abaza et al.'s five measures, times a score for the pose."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, box_sides, squares
from nosepose.inference.poses import Poses
from nosepose.media.photos import Photo, as_rgb
from nosepose.tracking.tracker import TrackedFrame

MEASURES = ("contrast", "brightness", "focus", "sharpness", "illumination")
_SIDE = 64
# Focus and sharpness have no upper bound. These raw values, an ordinary photo's, score 0.5.
_USUAL_FOCUS, _USUAL_SHARPNESS = 0.03, 0.03
_BELL = np.exp(-0.5 * (np.arange(4) - 1.5) ** 2)
_BLOCK_WEIGHTS = np.outer(_BELL, _BELL) / _BELL.sum() ** 2

PoseScore = Callable[[np.ndarray], np.ndarray]
"""From N×3 yaw, pitch and roll to N scores between 0 and 1."""


@dataclass(frozen=True)
class YawScore:
    """1 up to `full` degrees of yaw either way, then falling evenly to `at_profile` at 90."""

    full: float = 45
    at_profile: float = 0.25

    def __call__(self, angles: np.ndarray) -> np.ndarray:
        yaw = np.nan_to_num(np.abs(angles[:, 0]))  # a model without yaw favours no frame
        return np.interp(yaw, (self.full, 90), (1, self.at_profile))


FAVOUR_FRONTAL = YawScore()


class BestFrame(NamedTuple):
    index: int  # type: ignore[assignment]
    time: float
    quality: float
    poses: Poses
    """That one nose."""


def best_frames(frames: Iterable[TrackedFrame], pose_score: PoseScore) -> dict[int, BestFrame]:
    best: dict[int, BestFrame] = {}
    for frame in frames:
        qualities = face_quality(frame.rgb, frame.poses, pose_score).tolist()
        for row, (nose, quality) in enumerate(
            zip(frame.poses.ids.tolist(), qualities, strict=True)
        ):
            if nose not in best or quality > best[nose].quality:
                best[nose] = BestFrame(frame.index, frame.time, quality, frame.poses[row])
    return best


def face_quality(rgb: Photo, poses: Poses, pose_score: PoseScore = FAVOUR_FRONTAL) -> np.ndarray:
    """N scores from 0 to 1: the geometric mean of the five measures, times the pose score."""
    return face_measures(rgb, poses.boxes).prod(1) ** (1 / len(MEASURES)) * pose_score(poses.angles)


def face_measures(rgb: Photo, boxes: np.ndarray) -> np.ndarray:
    """N×5 `MEASURES`, each from 0 to 1, of the face around each nose box."""
    rgb = as_rgb(rgb)
    faces = squares(box_centres(boxes), box_sides(boxes) / NOSE_BOX_SIDE)
    corners = np.maximum(np.rint(faces), 0).astype(int).tolist()
    rows = [_measures(rgb[y1 : y2 + 1, x1 : x2 + 1]) for x1, y1, x2, y2 in corners]
    return np.array(rows).reshape(-1, len(MEASURES))


def _measures(face: np.ndarray) -> list[float]:
    if not face.size:
        return [0] * len(MEASURES)
    method = cv2.INTER_AREA if min(face.shape[:2]) > _SIDE else cv2.INTER_LINEAR
    colour = cv2.resize(face, (_SIDE, _SIDE), interpolation=method).astype(np.float32) / 255
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    dx, dy = (cv2.Sobel(grey, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
    dxx, dyy = (cv2.Sobel(grey, -1, x, 2 - x, ksize=1) for x in (2, 0))
    focus = np.mean(np.abs(dxx) + np.abs(dyy) + (dxx + dyy) ** 2) / 2
    sharpness = np.mean((np.abs(dx) + np.abs(dy)) / 2 + cv2.magnitude(dx, dy)) / 2
    blocks = cv2.resize(grey, (4, 4), interpolation=cv2.INTER_AREA)
    return [
        2 * float(grey.std()),
        float(np.maximum.reduce(cv2.split(colour)).mean()),
        float(focus / (focus + _USUAL_FOCUS)),
        float(sharpness / (sharpness + _USUAL_SHARPNESS)),
        float((blocks * _BLOCK_WEIGHTS).sum()),
    ]
