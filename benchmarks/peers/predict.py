"""A peer's answer to `nosepose predict FOLDER`: our decoder, a process for each core, CSV out.

python -m benchmarks.peers.predict FOLDER PEER LANDMARKER_PYTHON FACE_MESH_PYTHON
"""

import csv
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.peers.catalogue import FASTEST, Pythons
from nosepose.geometry.rotations import rotations_to_angles
from nosepose.media.photos import find_files, read_photo


def share(peer: str, pythons: Pythons, core: int, paths: list[Path]) -> list[list[object]]:
    cv2.setNumThreads(1)
    os.sched_setaffinity(0, {core})
    rows: list[list[object]] = []
    with closing(FASTEST[peer](pythons)) as system:
        for path in paths:
            noses, rotations = system.on_photo(read_photo(path))
            cells = np.hstack([noses, rotations_to_angles(rotations)]).round(2)
            rows += [[path, *row] for row in cells]
    return rows


if __name__ == "__main__":
    photos, cores = find_files(Path(sys.argv[1])), os.sched_getaffinity(0)
    work = partial(share, sys.argv[2], Pythons(*map(Path, sys.argv[3:])))
    with ProcessPoolExecutor(len(cores)) as pool:
        for part in pool.map(work, cores, (photos[i :: len(cores)] for i in range(len(cores)))):
            csv.writer(sys.stdout).writerows(part)
