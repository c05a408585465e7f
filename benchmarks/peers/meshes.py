"""MediaPipe's two face meshes. They run in environments of their own, as OpenCV would clash."""

import os
import pickle
import subprocess
import tempfile
from abc import abstractmethod
from pathlib import Path
from typing import Literal

import numpy as np

from benchmarks.folders import peer_file
from benchmarks.systems import Found, System
from nosepose.alignment.shapes import similarity_fit
from nosepose.geometry.boxes import NOSE_BOX_SIDE, squares
from nosepose.geometry.rotations import angles_to_rotations

_POINTS, _TIP = 468, 4
_OUTER_EYE_CORNERS, _FOREHEAD_AND_CHIN = (33, 263), (10, 152)
# Fitted on the corpus's validation faces: H as a share of its forehead-to-chin, and its level.
_FACE_SIZE, _LEVEL = 0.83, angles_to_rotations([0, 2, 0])
_Y_DOWN = np.diag([1, -1, -1])
_OFFLINE = "unshare", "--map-root-user", "--net"


class _Mesh(System):
    def __init__(self, python: Path, *arguments: str | Path) -> None:
        script = Path(__file__).with_name("mesh_worker.py")
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (it lasts as long as the worker)
        pipe = subprocess.PIPE
        self._worker = subprocess.Popen(
            [*_OFFLINE, python, script, *arguments], stdin=pipe, stdout=pipe, stderr=self._log
        )
        # It has no setting for threads.
        os.sched_setaffinity(self._worker.pid, {max(os.sched_getaffinity(0))})
        self._seconds = 0.0

    @abstractmethod
    def _rotations(self, shapes: np.ndarray, matrices: np.ndarray) -> np.ndarray: ...

    def clock(self) -> float:
        return self._seconds

    def on_photo(self, rgb: np.ndarray) -> Found:
        assert self._worker.stdin and self._worker.stdout
        try:
            pickle.dump((rgb.shape, rgb.tobytes()), self._worker.stdin)
            self._worker.stdin.flush()
            points, matrices, seconds = pickle.load(self._worker.stdout)
        except (BrokenPipeError, EOFError):
            self._log.seek(0)
            raise SystemExit(f"{self.name} stopped:\n{self._log.read()[-1000:]}") from None
        self._seconds += seconds
        shapes = np.frombuffer(points).reshape(-1, _POINTS, 3)
        heights = np.linalg.norm(np.subtract(*shapes[:, _FOREHEAD_AND_CHIN].swapaxes(0, 1)), axis=1)
        boxes = squares(shapes[:, _TIP, :2], NOSE_BOX_SIDE * _FACE_SIZE * heights)
        return Found(boxes, self._rotations(shapes, np.frombuffer(matrices).reshape(-1, 4, 4)))

    def close(self) -> None:
        self._worker.communicate()
        self._log.close()


class FaceLandmarker(_Mesh):
    name = "Face Landmarker"

    def __init__(self, python: Path, mode: Literal["photos", "video"] = "photos") -> None:
        super().__init__(python, "landmarker", peer_file("face_landmarker.task"), mode)

    def _rotations(self, shapes: np.ndarray, matrices: np.ndarray) -> np.ndarray:
        return _Y_DOWN @ matrices[:, :3, :3] @ _Y_DOWN


class FaceMesh(_Mesh):
    name = "Face Mesh"

    def __init__(self, python: Path, mode: Literal["photos", "video"]) -> None:
        super().__init__(python, "face-mesh", mode)
        self._total = np.zeros((_POINTS, 3))

    def _rotations(self, shapes: np.ndarray, matrices: np.ndarray) -> np.ndarray:
        """It gives no angles, so each face is fitted with the running mean of those before."""
        if not len(shapes):
            return np.empty((0, 3, 3))
        mean = self._total if self._total.any() else shapes[0]
        rotations = similarity_fit(_upright(mean), shapes)[1]
        centred = (shapes - shapes.mean(1, keepdims=True)) @ rotations
        self._total += (centred / np.linalg.norm(centred, axis=(1, 2), keepdims=True)).sum(0)
        return rotations @ _LEVEL


def _upright(shape: np.ndarray) -> np.ndarray:
    across, down = (shape[b] - shape[a] for a, b in (_OUTER_EYE_CORNERS, _FOREHEAD_AND_CHIN))
    away = np.cross(across, down)
    axes = np.array([across, np.cross(away, across), away])
    return shape @ (axes / np.linalg.norm(axes, axis=1)[:, None]).T
