"""Join a label table's poses with those of MediaPipe's Face Landmarker, which errs elsewhere.

    python recipes/second_teacher.py face_landmarker.task corpus/noses.csv corpus/joined.csv

Run it in an environment of its own, with mediapipe and scipy, as MediaPipe's OpenCV clashes with
ours. The new table must lie beside the old one, whose paths it keeps. Its poses are model-labelled.
"""

import argparse
import csv
from pathlib import Path

import cv2
import mediapipe as mp
import numpy as np
from scipy.spatial.transform import Rotation

WEIGHT = 0.4
"""Beside the table's own pose, which weighs 1."""
FULL_YAW, LAST_YAW = 30, 45
"""The weight fades between these, as MediaPipe grows less exact towards the profile."""
FURTHEST = 15
"""Degrees. A pose further than this from the table's is of another face, or wrong."""
_SIDE, _NOSE_BOXES = 192, 5.5
_FLIP = np.diag([1, -1, -1])


def around(rgb: np.ndarray, row: dict[str, str]) -> np.ndarray:
    """The face in the middle of a small picture, so that the line of sight is the camera's axis."""
    x1, y1, x2, y2 = (float(row[name]) for name in ("x1", "y1", "x2", "y2"))
    side = round(_NOSE_BOXES * (x2 - x1))
    square = cv2.getRectSubPix(rgb, (side, side), ((x1 + x2) / 2, (y1 + y2) / 2))
    how = cv2.INTER_AREA if side > _SIDE else cv2.INTER_CUBIC
    return cv2.resize(square, (_SIDE, _SIDE), interpolation=how)


def joined(row: dict[str, str], matrix: np.ndarray) -> dict[str, str]:
    yaw, pitch, roll = (float(row[axis]) for axis in ("yaw", "pitch", "roll"))
    first = Rotation.from_euler("XYZ", [-pitch, yaw, roll], degrees=True)
    second = Rotation.from_matrix(_FLIP @ matrix[:3, :3] @ _FLIP)
    if np.degrees((first.inv() * second).magnitude()) > FURTHEST:
        return row
    weight = np.interp(abs(yaw), (FULL_YAW, LAST_YAW), (WEIGHT, 0))
    down, yaw, roll = Rotation.concatenate([first, second]).mean([1, weight]).as_euler("XYZ", True)
    return row | {"yaw": f"{yaw:.1f}", "pitch": f"{-down:.1f}", "roll": f"{roll:.1f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "table", "out"):
        parser.add_argument(name, type=Path)
    paths = parser.parse_args()
    vision = mp.tasks.vision
    landmarker = vision.FaceLandmarker.create_from_options(
        vision.FaceLandmarkerOptions(
            mp.tasks.BaseOptions(str(paths.model)), output_facial_transformation_matrixes=True
        )
    )
    with paths.table.open(newline="") as table, paths.out.open("x", newline="") as out:
        rows = csv.DictReader(table)
        writer = csv.DictWriter(out, rows.fieldnames or [])
        writer.writeheader()
        for row in rows:
            matrices = []
            if abs(float(row["yaw"])) < LAST_YAW:
                rgb = cv2.imread(str(paths.table.parent / row["image"]), cv2.IMREAD_COLOR_RGB)
                if rgb is None:
                    parser.error(f"cannot read {row['image']}")
                image = mp.Image(mp.ImageFormat.SRGB, around(rgb, row))
                matrices = landmarker.detect(image).facial_transformation_matrixes
            writer.writerow(joined(row, matrices[0]) if matrices else row)


if __name__ == "__main__":
    main()
