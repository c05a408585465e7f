"""AFLW2000-3D (Zhu et al. 2016): 2,000 AFLW faces with a pose and 68 3D points. For tests only."""

from pathlib import Path

import numpy as np

from nosepose.alignment.shapes import NOSE_TIP
from nosepose.datasets.io.matlab import POSE, pose_angles, read_arrays
from nosepose.datasets.labelling.landmarks import box_around
from nosepose.datasets.records import PhotoFile, Record
from nosepose.errors import InputError
from nosepose.geometry.boxes import face_size, nose_boxes

MAX_DEGREES = 99
"""The customary limit on every angle, which leaves 1,969 faces."""
RESTORE = "unpack AFLW2000-3D.zip again"


def read(root: str | Path) -> list[Record]:
    """The usable faces, in the order of their names."""
    root = Path(root).expanduser()
    files = (path for path in root.rglob("image*") if path.suffix in (".jpg", ".mat"))
    photos = {path.with_suffix(".jpg") for path in files if path.stem[5:].isdigit()}
    if not photos:
        raise InputError(
            f"{root}: no AFLW2000 here. Its terms forbid redistribution, so it is not downloaded: "
            "get AFLW2000-3D.zip from the authors' 3DDFA page (Zhu et al. 2016, Face Alignment "
            "Across Large Poses: A 3D Solution) and unpack it into that folder"
        )
    records = []
    for photo in sorted(photos, key=lambda path: (path.name, path)):
        if not photo.is_file():
            raise InputError(f"{photo}: no such file; {RESTORE}")
        (yaw, pitch, roll), points = _labels(photo)
        if max(abs(yaw), abs(pitch), abs(roll)) <= MAX_DEGREES:
            records.append(
                Record(
                    PhotoFile(photo),
                    tuple(nose_boxes(points[NOSE_TIP, :2], face_size(points)).tolist()),
                    (yaw, pitch, roll),
                    split="test",
                    face_box=box_around(points),
                    origin=str(photo.with_suffix(".mat")),
                )
            )
    return records


def landmarks(photo_path: str | Path) -> np.ndarray:
    """68×3 points in 0-based pixels: x right, y down, z away."""
    return _labels(Path(photo_path))[1]


def _labels(photo: Path) -> tuple[list[float], np.ndarray]:
    pose, points = read_arrays(photo.with_suffix(".mat"), POSE | {"pt3d_68": (3, 68)}, RESTORE)
    # x and y match the photos within half a pixel as stored; z grows towards the camera.
    return pose_angles(pose), points.T * (1, 1, -1)
