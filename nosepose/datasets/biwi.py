"""BIWI (Fanelli et al. 2013): 24 Kinect recordings of 20 people turning their heads."""

import math
import re
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np

from nosepose.datasets.io.folders import UnpackedDataset, files_in
from nosepose.datasets.labelling.overlay import with_user_labels
from nosepose.datasets.records import PhotoFile, Record
from nosepose.geometry.boxes import squares
from nosepose.geometry.camera import Camera
from nosepose.geometry.rotations import rotations_to_angles

DATASET = UnpackedDataset(
    "BIWI",
    "01/frame_00003_rgb.png, 01/frame_00003_pose.txt, 01/rgb.cal and the like",
    "get the Biwi Kinect Head Pose Database (kinect_head_pose_db.tgz) from ETH Zurich",
)
PHOTO_NAME = re.compile(r"frame_\d+_rgb")
RECORDED_AGAIN = {"15": "03", "18": "05", "21": "02", "22": "07"}
_HEAD_MM = 200
Reference = Literal["line_of_sight", "colour_camera", "depth_camera"]


def read(
    root: Path, labels: Path | None = None, relative_to: Reference = "line_of_sight"
) -> list[Record]:
    """The owners' poses are relative to the depth camera, and most papers score them so."""
    photos = [p for p in files_in(root, {".png", ".jpg"}) if PHOTO_NAME.fullmatch(p.stem)]
    if not photos:
        raise DATASET.absent(root)
    records = []
    for folder, frames in groupby(photos, lambda photo: photo.parent):
        records += _recording(folder, list(frames), relative_to)
    return with_user_labels(records, root, labels)


def _recording(folder: Path, photos: list[Path], relative_to: Reference) -> list[Record]:
    intrinsics, turn, shift = _calibration(folder / "rgb.cal")
    files = [photo.with_name(photo.stem.removesuffix("rgb") + "pose.txt") for photo in photos]
    poses = np.array([_pose(file) for file in files])
    rotations, centres = poses[:, :3], poses[:, 3] @ turn.T + shift
    depths, focal = centres[:, 2], intrinsics[0, 0]
    heads = squares((centres @ intrinsics.T)[:, :2] / depths[:, None], _HEAD_MM * focal / depths)
    if relative_to != "depth_camera":
        rotations = turn @ rotations
    if relative_to == "line_of_sight":
        width, height = (round(2 * middle) for middle in intrinsics[:2, 2])
        camera = Camera(width, height, 2 * math.degrees(math.atan(max(width, height) / 2 / focal)))
        rotations = camera.lines_of_sight(heads).mT @ rotations
    person = RECORDED_AGAIN.get(folder.name, folder.name)
    rows = zip(photos, rotations_to_angles(rotations).tolist(), heads.tolist(), files, strict=True)
    return [
        Record(
            PhotoFile(photo),
            None,
            tuple(pose),
            group=person,
            face_box=tuple(head),
            origin=str(file),
        )
        for photo, pose, head, file in rows
    ]


def _calibration(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The intrinsics, and the rotation and shift from the depth camera to the colour camera."""
    numbers = DATASET.numbers(path)  # distortion follows the intrinsics, and the size comes last
    intrinsics, _, turn, shift, _ = np.split(numbers, [9, -14, -5, -2])
    if not (len(numbers) >= 23 and _is_rotation(turn.reshape(3, 3)) and intrinsics[0] > 0):
        raise DATASET.damaged(path, "not a camera's calibration")
    return intrinsics.reshape(3, 3), turn.reshape(3, 3), shift


def _pose(path: Path) -> np.ndarray:
    """Three rows of a rotation in our own axes, then the head's centre in mm."""
    pose = DATASET.numbers(path, 12).reshape(4, 3)
    if not (_is_rotation(pose[:3]) and pose[3, 2] > _HEAD_MM):
        raise DATASET.damaged(path, "expected a rotation, then a position in front of the camera")
    return pose


def _is_rotation(matrix: np.ndarray) -> bool:
    return bool(np.abs(matrix @ matrix.T - np.eye(3)).max() < 0.05 and np.linalg.det(matrix) > 0)
