"""A peer's answer to `nosepose predict FOLDER`: our decoder, a process for each core, CSV out.

python -m benchmarks.peers.predict FOLDER fsanet|opentrack|PYTHON_WITH_MEDIAPIPE
"""

import csv
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.peers.face_mesh import FaceMesh
from benchmarks.peers.whole_face import FsaNet, Opentrack
from nosepose.geometry.rotations import rotations_to_angles
from nosepose.media.photos import find_files, read_photo
from nosepose.workers import core_count


def share(paths: list[Path], peer: str, core: int) -> list[list[object]]:
    cv2.setNumThreads(1)
    known = {"fsanet": FsaNet(), "opentrack": Opentrack(passes=1)}
    system = known.get(peer) or FaceMesh(Path(peer), "photos", core)
    rows: list[list[object]] = []
    for path in paths[core :: core_count()]:
        noses, rotations = system.on_photo(read_photo(path))
        rows += [
            [path, *row] for row in np.hstack([noses, rotations_to_angles(rotations)]).round(2)
        ]
    return rows


if __name__ == "__main__":
    work = partial(share, find_files(Path(sys.argv[1])), sys.argv[2])
    with ProcessPoolExecutor(core_count()) as pool:
        for part in pool.map(work, range(core_count())):
            csv.writer(sys.stdout).writerows(part)
