"""MediaPipe, as meshes.py runs it in MediaPipe's own environment.

It answers each image on its standard input with the faces' points, their 4×4 transforms where the
model gives them, and the CPU time taken.
"""

import itertools
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import mediapipe as mp
import numpy as np

_MOST_FACES = 20
_POINTS = 468  # the irises follow

Detect = Callable[[np.ndarray], tuple[list, list]]


@contextmanager
def face_mesh(mode: str) -> Iterator[Detect]:
    def detect(rgb: np.ndarray) -> tuple[list, list]:
        return [face.landmark for face in mesh.process(rgb).multi_face_landmarks or []], []

    photos = mode == "photos"
    with mp.solutions.face_mesh.FaceMesh(
        static_image_mode=photos, max_num_faces=_MOST_FACES if photos else 1
    ) as mesh:
        yield detect


@contextmanager
def landmarker(model: str, mode: str) -> Iterator[Detect]:
    def detect(rgb: np.ndarray) -> tuple[list, list]:
        image = mp.Image(mp.ImageFormat.SRGB, rgb)
        result = task.detect(image) if photos else task.detect_for_video(image, next(milliseconds))
        return result.face_landmarks, result.facial_transformation_matrixes

    photos, milliseconds = mode == "photos", itertools.count(0, 40)
    options = mp.tasks.vision.FaceLandmarkerOptions(
        mp.tasks.BaseOptions(model),
        running_mode=mp.tasks.vision.RunningMode["IMAGE" if photos else "VIDEO"],
        num_faces=_MOST_FACES if photos else 1,
        output_facial_transformation_matrixes=True,
    )
    with mp.tasks.vision.FaceLandmarker.create_from_options(options) as task:
        yield detect


def serve(detect: Detect) -> None:
    while True:
        try:
            (height, width, _), pixels = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        rgb = np.frombuffer(pixels, np.uint8).reshape(height, width, 3)
        started = time.process_time()
        faces, matrices = detect(rgb)
        seconds = time.process_time() - started
        points = [[(p.x * width, p.y * height, p.z * width) for p in f[:_POINTS]] for f in faces]
        # As bytes, since the two environments' NumPy may differ.
        arrays = (np.array(values, float).tobytes() for values in (points, matrices))
        pickle.dump((*arrays, seconds), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    kinds: dict[str, Callable] = {"face-mesh": face_mesh, "landmarker": landmarker}
    with kinds[sys.argv[1]](*sys.argv[2:]) as detect:
        serve(detect)
