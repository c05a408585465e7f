"""Results in the terms of OpenFace 2's CSV files.

Its axes are ours, and its rotation is Rx Ry Rz in radians, relative to the camera's axis. Its
position is the origin of its face model, which is the mean of the 68 landmarks.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nosepose.alignment.shapes import shipped_shape
from nosepose.geometry.camera import FACE_SIZE_MM, Camera
from nosepose.geometry.rotations import rotations_to_angles
from nosepose.inference.poses import Poses
from nosepose.results.tables import TableRow, plain

FIRST_COLUMNS = ("frame", "face_id", "timestamp", "confidence", "success")
POSITION_COLUMNS = ("pose_Tx", "pose_Ty", "pose_Tz")
ROTATION_COLUMNS = ("pose_Rx", "pose_Ry", "pose_Rz")
POINT_COLUMNS = tuple(f"{axis}_{point}" for axis in "xyXYZ" for point in range(68))
CORE_COLUMNS = (*FIRST_COLUMNS, *POSITION_COLUMNS, *ROTATION_COLUMNS)


def positions(poses: Poses) -> np.ndarray:
    """N×3 in mm."""
    return _points_in_space(poses).mean(1)


def angles(poses: Poses) -> np.ndarray:
    """N×3 in radians, about x, y and z."""
    yaw, pitch, roll = np.radians(rotations_to_angles(_rotations(poses))).T
    return np.column_stack([-pitch, yaw, roll])


def points(poses: Poses) -> np.ndarray:
    """N×5×68: x and y in pixels, then X, Y and Z in mm."""
    return np.concatenate([poses.landmarks()[..., :2], _points_in_space(poses)], 2).mT


def converted(row: TableRow, columns: Sequence[str]) -> dict[str, Any]:
    """One of our rows, which holds the columns above. Without a pose, its values are 0."""
    found = plain(row.get(POSITION_COLUMNS[0])) is not None
    return {column: plain(row.get(column)) or 0.0 for column in columns} | {
        "frame": row.get("frame", 0) + 1,
        "face_id": row.get("id") or 0,
        "timestamp": round(row.get("time", 0.0), 3),
        "confidence": round(row["score"], 2) if found else 0.0,
        "success": int(found),
        "source": row["source"],
    }


def _rotations(poses: Poses) -> np.ndarray:
    return _camera(poses).lines_of_sight(poses.boxes) @ poses.apparent_rotations


def _points_in_space(poses: Poses) -> np.ndarray:
    tips = _camera(poses).positions(poses.boxes)
    return tips[:, None] + FACE_SIZE_MM * shipped_shape() @ _rotations(poses).mT


def _camera(poses: Poses) -> Camera:
    """An unknown lens is guessed as OpenFace guesses it, so that the two can be compared."""
    camera = poses.camera
    focal = 500 * (camera.width / 640 + camera.height / 480) / 2
    guess = 2 * math.degrees(math.atan(max(camera.width, camera.height) / 2 / focal))
    return replace(camera, fov=camera.fov or guess)
