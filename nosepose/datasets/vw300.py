"""300-VW (Shen et al. 2015): 114 videos with 68 landmarks on every frame."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from nosepose.datasets.clips import Clip
from nosepose.datasets.io.folders import UnpackedDataset, files_in
from nosepose.datasets.io.frames import SampledVideo, VideoFrame
from nosepose.datasets.labelling.landmarks import box_around, fit_2d
from nosepose.datasets.records import Record
from nosepose.errors import InputError
from nosepose.geometry.rotations import rotations_to_angles
from nosepose.media.video import Video

DATASET = UnpackedDataset(
    "300-VW",
    "001/vid.avi, 001/annot/000001.pts and the like",
    "fill in the form of Imperial College's iBUG group (ibug.doc.ic.ac.uk/resources/300-VW)",
)
_TEST_VIDEOS = {
    1: "114 124 125 126 150 158 401 402 505 506 507 508 509 510 511 514 515 518 519 520 521 522 "
    "524 525 537 538 540 541 546 547 548",
    2: "203 208 211 212 213 214 218 224 403 404 405 406 407 408 409 412 550 551 553",
    3: "410 411 516 517 526 528 529 530 531 533 557 558 559 562",
}
CATEGORIES = {name: number for number, names in _TEST_VIDEOS.items() for name in names.split()}
"""Each test video's difficulty, from 1 to 3. The other videos are for training."""
_HEADER_WORDS = 4  # version: 1 n_points: 68


def read(root: Path, every: PositiveInt = 25) -> list[Record]:
    """One frame in `every`, with the nose box and the pose that fit its landmarks."""
    records = []
    for path in _found(root):
        name, video = path.parent.name, SampledVideo(path, every)
        files = {index: file for index, file in _annotations(path).items() if index % every == 0}
        points = _points(list(files.values()))
        boxes, rotations = fit_2d(points, jaw=False)
        poses = rotations_to_angles(rotations).tolist()
        records += [
            Record(
                VideoFrame(video, index),
                tuple(boxes[row].tolist()),
                tuple(poses[row]),
                group=name,
                split="test" if name in CATEGORIES else "train",
                face_box=box_around(points[row]),
                origin=str(file),
            )
            for row, (index, file) in enumerate(files.items())
        ]
    if not records:
        raise InputError(f"dataset.every={every} meets no labelled frame in {root}; lower it")
    return records


def clips(root: Path) -> list[Clip]:
    """The test videos, on which the thesis scores its tracker."""
    tested = [path for path in _found(root) if path.parent.name in CATEGORIES]
    if not tested:
        raise InputError(f"{root}: holds none of 300-VW's 64 test videos; {DATASET.restore}")
    return [_clip(path) for path in tested]


def videos(root: Path) -> list[Path]:
    """Those in 300-VW's layout, if any."""
    found = (path for path in files_in(root, {".avi"}) if path.name == "vid.avi")
    return [path for path in found if path.with_name("annot").is_dir()]


def _found(root: Path) -> list[Path]:
    if not (found := videos(root)):
        raise DATASET.absent(root)
    return found


def _clip(path: Path) -> Clip:
    files, count = _annotations(path), sum(1 for _ in Video(path))
    if max(files) >= count:
        raise DATASET.damaged(files[max(files)], f"{path.name} has only {count} frames")
    boxes = np.full((count, 4), np.nan)
    boxes[list(files)], _ = fit_2d(_points(list(files.values())), jaw=False)
    return Clip(path, boxes, np.zeros(count, bool), path.parent.name)


def _annotations(video: Path) -> dict[int, Path]:
    """By frame index: file 1 is the first frame's."""
    folder = video.with_name("annot")
    files = {int(p.stem) - 1: p for p in sorted(folder.glob("*.pts")) if p.stem.isdecimal()}
    if not files or min(files) < 0:
        raise DATASET.damaged(folder, "expected files from 000001.pts on")
    return files


def _points(files: Sequence[Path]) -> np.ndarray:
    """N×68×2. The files count pixels from 1."""
    points = np.reshape([DATASET.numbers(file, 136, _HEADER_WORDS) for file in files], (-1, 68, 2))
    for flat in np.flatnonzero(np.ptp(points, 1).min(1) == 0)[:1]:
        raise DATASET.damaged(files[flat], "its points coincide")
    return points - 1
