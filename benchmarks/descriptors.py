"""Time the SVM's descriptors against scikit-image's LBP plus histograms, on AFW's noses.

    python -m benchmarks.descriptors

Both sides use one thread. The exit status is 1 if a descriptor is under twice as fast.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table
from skimage.feature import local_binary_pattern

from benchmarks.folders import DATA
from nosepose.datasets import afw
from nosepose.datasets.records import by_picture
from nosepose.errors import InputError
from nosepose.geometry.crops import CropRule, crop
from nosepose.svm.descriptors import DESCRIPTORS, describe

RULE = CropRule(size=64)
GRIDS = (1, 7, 10)
ROUNDS = 7
TARGET = 2
PEER = "scikit-image LBP"


def afw_crops(root: Path) -> np.ndarray:
    records = afw.read(root)
    crops = []
    for indices in by_picture(records):
        image = records[indices[0]].picture.pixels()
        crops += [crop(image, box, RULE) for i in indices if (box := records[i].box)]
    return np.stack(crops)


def scikit_image_lbp(crops: np.ndarray, grid: int) -> np.ndarray:
    """Counts only, with one `bincount` a crop: faster than the usual histogram per subregion."""
    edges = list(pairwise(np.arange(grid + 1) * RULE.size // grid))
    offsets = np.empty(crops.shape[1:], np.intp)
    for index, (rows, columns) in enumerate(product(edges, edges)):
        offsets[slice(*rows), slice(*columns)] = 256 * index
    features = np.empty((len(crops), 256 * grid**2), np.float32)
    for row, image in zip(features, crops, strict=True):
        codes = local_binary_pattern(image, 8, 1).astype(np.intp)
        row[:] = np.bincount((codes + offsets).ravel(), minlength=len(row))
    return features


def best_seconds(jobs: dict[str, Callable[[], np.ndarray]]) -> dict[str, float]:
    """The jobs take turns, so that a busy spell of the machine slows all of them."""
    best = dict.fromkeys(jobs, np.inf)
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def main() -> None:
    try:
        crops = afw_crops(DATA / "afw")
    except InputError as error:
        sys.exit(str(error))
    title = f"{len(crops)} AFW crops of {RULE.size} px, best of {ROUNDS}"
    table = Table("Grid", "Descriptor", "µs a crop", "Speed-up", title=title)
    slowest = np.inf
    for grid in GRIDS:
        seconds = best_seconds(
            {PEER: partial(scikit_image_lbp, crops, grid)}
            | {name: partial(describe, crops, name, grid) for name in DESCRIPTORS}
        )
        for name, taken in seconds.items():
            per_crop, speed_up = 1e6 * taken / len(crops), seconds[PEER] / taken
            table.add_row(f"{grid}×{grid}", name, f"{per_crop:.1f}", f"{speed_up:.1f}×")
        table.add_section()
        slowest = min(slowest, *(seconds[PEER] / seconds[name] for name in DESCRIPTORS))
    Console().print(table)
    if slowest < TARGET:
        sys.exit(f"the slowest descriptor is {slowest:.1f}× as fast; the target is {TARGET}×")


if __name__ == "__main__":
    main()
