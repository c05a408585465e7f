"""MediaPipe Face Mesh on decoded frames. tracking.py runs this in MediaPipe's own environment.

python tracking_mediapipe.py FRAMES.npy RESULT.npz
"""

import sys
import time

import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh

POINTS = 468
OUTER_EYE_CORNERS, FOREHEAD_AND_CHIN = (33, 263), (10, 152)


def rotations(shapes: np.ndarray) -> np.ndarray:
    """Face Mesh gives no angles: fit a rigid rotation from its own mean face to each frame's."""
    found = np.isfinite(shapes[:, 0, 0])
    result = np.full((len(shapes), 3, 3), np.nan)
    if not found.any():
        return result
    centred = shapes[found] - shapes[found].mean(1, keepdims=True)
    mean = (centred @ _fitted(centred[0], centred)).mean(0)
    across, down = (mean[b] - mean[a] for a, b in (OUTER_EYE_CORNERS, FOREHEAD_AND_CHIN))
    away = np.cross(across, down)
    axes = np.array([across, np.cross(away, across), away])
    result[found] = _fitted(mean @ (axes / np.linalg.norm(axes, axis=1)[:, None]).T, centred)
    return result


def _fitted(reference: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(shapes.transpose(0, 2, 1) @ reference)
    left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
    return left @ right


def main(source: str, destination: str) -> None:
    frames = np.load(source)
    height, width = frames.shape[1:3]
    shapes = np.full((len(frames), POINTS, 3), np.nan)
    seconds = 0.0
    with FaceMesh(max_num_faces=1) as mesh:
        mesh.process(frames[0])
        for index, rgb in enumerate(frames):
            started = time.process_time()
            faces = mesh.process(rgb).multi_face_landmarks
            seconds += time.process_time() - started
            if faces:
                shapes[index] = [
                    (p.x * width, p.y * height, p.z * width) for p in faces[0].landmark
                ]
    np.savez(destination, seconds=seconds, rotations=rotations(shapes))


if __name__ == "__main__":
    main(*sys.argv[1:])
