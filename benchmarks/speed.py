"""Time the tool on photos, through Python on one thread and through the command line on all.

python -m benchmarks.speed
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from nosepose import NosePose
from nosepose.geometry.crops import shrink
from nosepose.media.photos import find_files, read_photo

DATA = Path(os.environ.get("NOSEPOSE_DATA", "data"))
ROUNDS = 3


def report(name: str, work: Callable[..., object], cases: Sequence[tuple]) -> None:
    """The mean time of a case, in the fastest of a few rounds."""
    rounds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for case in cases:
            work(*case)
        rounds.append((time.perf_counter() - start) / len(cases))
    print(f"| {name} | {1000 * min(rounds):,.2f} ms |", flush=True)


def predict(path: Path) -> None:
    command = [str(Path(sys.executable).with_name("nosepose")), "predict", str(path)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def main() -> None:
    cv2.setNumThreads(1)
    model, paths = NosePose(threads=1), find_files(DATA / "afw")
    photos = [shrink(rgb, 640 / max(rgb.shape)) for rgb in map(read_photo, paths)]
    faces = [(rgb, box[None]) for rgb in photos for box in model(rgb).boxes]
    phone = cv2.resize(read_photo(paths[0]), (4000, 3000))
    crowd = np.tile(
        cv2.resize(read_photo(find_files(DATA / "aflw2000")[0]), (150, 150)), (10, 10, 1)
    )
    print("| Work | Time |\n| --- | --- |")
    report("The pose for one given box, crop included", model, faces)
    report("The detector on a decoded 640 px AFW photo", model.detector, [(p,) for p in photos])
    report("The same photo, with all its poses", model, [(p,) for p in photos])
    report(f"A crowd of {len(model(crowd))} in 1500 × 1500 px", model, [(crowd,)])
    report("A decoded 12-megapixel photo", model, [(phone,)])
    report("The same with `min_face=96`", NosePose(min_face=96), [(phone,)])
    report(
        "`nosepose predict` on one photo, whole process",
        predict,
        [(find_files(DATA / "aflw2000")[0],)],
    )
    report("`nosepose predict` on AFLW2000's 2,000 photos", predict, [(DATA / "aflw2000",)])


if __name__ == "__main__":
    main()
