"""MediaPipe Face Mesh. It needs an environment of its own, as its OpenCV clashes with ours."""

import os
import pickle
import subprocess
from pathlib import Path
from typing import Literal

import numpy as np

from benchmarks.systems import Found, System
from nosepose.alignment.shapes import similarity_fit
from nosepose.geometry.boxes import NOSE_BOX_SIDE, squares
from nosepose.geometry.rotations import angles_to_rotations

_POINTS, _TIP = 468, 4
_OUTER_EYE_CORNERS, _FOREHEAD_AND_CHIN = (33, 263), (10, 152)
# Fitted on the corpus's validation faces: H as a share of its forehead-to-chin, and its level.
_FACE_SIZE, _LEVEL = 0.83, angles_to_rotations([0, 2, 0])


class FaceMesh(System):
    name = "MediaPipe Face Mesh"

    def __init__(self, python: Path, mode: Literal["photos", "video"], core: int = -1) -> None:
        script = Path(__file__).with_name("face_mesh_worker.py")
        pipe = subprocess.PIPE
        self._worker = subprocess.Popen(
            [python, script, mode], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        # It has no setting for threads.
        os.sched_setaffinity(self._worker.pid, {sorted(os.sched_getaffinity(0))[core]})
        self._seconds, self._total = 0.0, np.zeros((_POINTS, 3))

    def clock(self) -> float:
        return self._seconds

    def on_photo(self, rgb: np.ndarray) -> Found:
        assert self._worker.stdin and self._worker.stdout
        try:
            pickle.dump((rgb.shape, rgb.tobytes()), self._worker.stdin)
            self._worker.stdin.flush()
            points, seconds = pickle.load(self._worker.stdout)
        except (BrokenPipeError, EOFError):
            raise SystemExit("MediaPipe stopped; its Python needs mediapipe==0.10.14") from None
        self._seconds += seconds
        shapes = np.frombuffer(points).reshape(-1, _POINTS, 3)
        heights = np.linalg.norm(np.subtract(*shapes[:, _FOREHEAD_AND_CHIN].swapaxes(0, 1)), axis=1)
        boxes = squares(shapes[:, _TIP, :2], NOSE_BOX_SIDE * _FACE_SIZE * heights)
        return Found(boxes, self._rotations(shapes) @ _LEVEL)

    def _rotations(self, shapes: np.ndarray) -> np.ndarray:
        """It gives no angles, so each face is fitted with the running mean of those before."""
        if not len(shapes):
            return np.empty((0, 3, 3))
        mean = self._total if self._total.any() else shapes[0]
        rotations = similarity_fit(_upright(mean), shapes)[1]
        centred = (shapes - shapes.mean(1, keepdims=True)) @ rotations
        self._total += (centred / np.linalg.norm(centred, axis=(1, 2), keepdims=True)).sum(0)
        return rotations

    def close(self) -> None:
        self._worker.communicate()


def _upright(shape: np.ndarray) -> np.ndarray:
    across, down = (shape[b] - shape[a] for a, b in (_OUTER_EYE_CORNERS, _FOREHEAD_AND_CHIN))
    away = np.cross(across, down)
    axes = np.array([across, np.cross(away, across), away])
    return shape @ (axes / np.linalg.norm(axes, axis=1)[:, None]).T
