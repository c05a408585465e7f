"""AFW (Zhu and Ramanan 2012): 468 faces in 205 photos, with yaw in steps of 15°."""

import math
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from nosepose.datasets.records import PhotoFile, Record
from nosepose.errors import InputError
from nosepose.geometry.boxes import nose_boxes

FACE_SIZE_PER_BOX_HEIGHT = 0.96
NOSE_TIP = 2


def read(root: str | Path) -> list[Record]:
    """Pitch and roll are left unlabelled: AFW's are too coarse to train on."""
    labels = next(Path(root).expanduser().rglob("anno.mat"), None)
    if labels is None:
        raise InputError(f"{root}: no anno.mat; delete the folder to have AFW downloaded again")
    try:
        with h5py.File(labels) as file:
            return list(_faces(file, labels))
    except (OSError, KeyError) as error:
        raise InputError(
            f"{labels}: damaged, or not AFW's labels ({error}); "
            f"delete {root} to have AFW downloaded again"
        ) from error


def _faces(file: h5py.File, labels: Path) -> Iterator[Record]:
    for name, *columns in file["anno"][()].T:
        photo = PhotoFile(labels.parent / "".join(map(chr, file[name][()].ravel())))
        for face in zip(*(file[column][()].ravel() for column in columns), strict=True):
            corners, pose, points = (np.asarray(file[reference], float) for reference in face)
            x1, y1, x2, y2 = corners.T.ravel() - 1  # MATLAB counts pixels from 1
            box = nose_boxes(points[:, NOSE_TIP] - 1, FACE_SIZE_PER_BOX_HEIGHT * (y2 - y1))
            yaw = 0 - float(pose.ravel()[0])  # AFW's yaw is positive towards image right
            yield Record(
                photo,
                tuple(box.tolist()),
                (yaw, math.nan, math.nan),
                face_box=(x1, y1, x2, y2),
                origin=str(labels),
            )
