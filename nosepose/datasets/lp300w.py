"""300W-LP (Zhu et al. 2016): the faces of 300-W, each warped into views up to profile."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from nosepose.datasets.io import cache
from nosepose.datasets.io.folders import UnpackedDataset, by_stem, files_in
from nosepose.datasets.io.matlab import POSE, pose_angles, read_arrays
from nosepose.datasets.labelling.landmarks import box_around, fit_2d
from nosepose.datasets.labelling.overlay import with_user_labels
from nosepose.datasets.records import PhotoFile, Record, fingerprint
from nosepose.errors import InputError

DATASET = UnpackedDataset(
    "300W-LP",
    "HELEN, IBUG, LFPW and landmarks",
    "get 300W-LP.zip from the authors' 3DDFA page (Zhu et al. 2016, Face Alignment Across Large "
    "Poses: A 3D Solution)",
)
Part = Literal["AFW", "HELEN", "IBUG", "LFPW"]
_SOURCE_PHOTO = re.compile(r"\D*\d*")  # IBUG_image_011 of IBUG_image_011_1_10


def read(
    root: Path, labels: Path | None = None, parts: Sequence[Part] = ("HELEN", "IBUG", "LFPW")
) -> list[Record]:
    """The *_Flip folders are not read: they hold mirror images, which training makes itself."""
    found = by_stem(path for path in files_in(root, {".jpg"}) if path.parent.name in parts)
    if not (photos := list(found.values())):
        raise DATASET.absent(root)
    if lacking := sorted(set(parts) - {photo.parent.name for photo in photos}):
        raise InputError(f"{root}: no {lacking[0]}; {DATASET.restore}, or change dataset.parts")
    files = [_label_files(photo) for photo in photos]
    key = ("300wlp", [fingerprint(file) for pair in files for file in pair])
    numbers = cache.cached(key, lambda: np.array([_numbers(*pair) for pair in files]))
    points = numbers[:, 3:].reshape(-1, 68, 2)
    boxes, _ = fit_2d(points, jaw=True)
    records = [
        Record(
            PhotoFile(photo),
            tuple(boxes[row].tolist()),
            tuple(numbers[row, :3].tolist()),
            group=_SOURCE_PHOTO.findall(photo.stem)[0].lower(),
            face_box=box_around(points[row]),
            origin=str(files[row][0]),
        )
        for row, photo in enumerate(photos)
    ]
    return with_user_labels(records, root, labels)


def _label_files(photo: Path) -> tuple[Path, Path]:
    """The pose's and the points'. The first has points too, but those of the unturned face."""
    landmarks = photo.parents[1] / "landmarks" / photo.parent.name
    return photo.with_suffix(".mat"), landmarks / f"{photo.stem}_pts.mat"


def _numbers(pose_file: Path, point_file: Path) -> list[float]:
    [pose] = read_arrays(pose_file, POSE, DATASET.restore)
    [points] = read_arrays(point_file, {"pts_3d": (68, 2)}, DATASET.restore)
    return [*pose_angles(pose), *points.ravel()]
