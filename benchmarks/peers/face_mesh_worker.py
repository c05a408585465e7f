"""MediaPipe Face Mesh, which face_mesh.py runs in MediaPipe's own environment.

It answers each image on its standard input with the faces' points and the CPU time taken.
"""

import pickle
import sys
import time

import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh

_MOST_FACES = 20


def main(mode: str) -> None:
    photos = mode == "photos"
    with FaceMesh(static_image_mode=photos, max_num_faces=_MOST_FACES if photos else 1) as mesh:
        while True:
            try:
                (height, width, _), pixels = pickle.load(sys.stdin.buffer)
            except EOFError:
                return
            rgb = np.frombuffer(pixels, np.uint8).reshape(height, width, 3)
            started = time.process_time()
            faces = mesh.process(rgb).multi_face_landmarks or []
            seconds = time.process_time() - started
            points = [[(p.x * width, p.y * height, p.z * width) for p in f.landmark] for f in faces]
            pickle.dump((np.array(points, float).tobytes(), seconds), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
