"""Time and peak memory of each interface, at a usual size and at ten times that.

python -m benchmarks.speed.growth WORK SIZE does one piece of Python work, in a process of its own.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.folders import DATA
from benchmarks.page import markdown_table
from benchmarks.processes import NOSEPOSE, Cost, cost_of, cpu_name, cpu_seconds
from benchmarks.speed.large_photos import enlarged_photo
from nosepose import NosePose
from nosepose.media.photos import find_files, read_photo

_TILE = 150


def _crowd(count: int) -> np.ndarray:
    paths = find_files(DATA / "aflw2000")[:count]
    tiles = [
        cv2.resize(read_photo(path), (_TILE, _TILE), interpolation=cv2.INTER_AREA) for path in paths
    ]
    return np.vstack([np.hstack(tiles[row : row + 10]) for row in range(0, count, 10)])


def _python_work(name: str, size: int) -> Callable[[], object]:
    model = NosePose()
    if name == "boxes":
        rgb = _crowd(100)
        boxes = np.resize(model(rgb).boxes, (size, 4))
        return lambda: model(rgb, boxes=boxes)
    rgb = _crowd(size) if name == "crowd" else enlarged_photo(size / 1e6)
    return lambda: model(rgb)


def _in_python(name: str, size: int, folder: Path) -> Cost:
    whole = cost_of(sys.executable, "-m", "benchmarks.speed.growth", name, size, folder / "seconds")
    return Cost(float((folder / "seconds").read_text()), whole.megabytes)


def _costs(scale: int, folder: Path) -> Iterator[tuple[str, Cost]]:
    from benchmarks.tracking.clips import write_enlarged  # its renderer would count in memory

    def kit(command: str, *options: str) -> Cost:
        run = tempfile.mkdtemp(dir=folder)  # with a cache of its own, which starts empty
        return cost_of(NOSEPOSE, command, *options, f"hydra.run.dir={run}/run", NOSEPOSE_CACHE=run)

    yield (
        "Python: a decoded photo of 1.2 megapixels",
        _in_python("photo", 1_200_000 * scale, folder),
    )
    yield "Python: a crowd of 100", _in_python("crowd", 100 * scale, folder)
    yield "Python: a batch of 1,000 boxes", _in_python("boxes", 1000 * scale, folder)
    Image.fromarray(enlarged_photo(1.2 * scale)).save(folder / "phone.jpg", quality=92)
    yield "`predict`: a JPEG of 1.2 megapixels", cost_of(NOSEPOSE, "predict", folder / "phone.jpg")
    photos = find_files(DATA / "aflw2000")[: 200 * scale]
    yield "`predict`: 200 photos", cost_of(NOSEPOSE, "predict", *photos)
    clip = write_enlarged(folder / "clip.mp4", DATA / "videos" / "david.mp4", 45 * scale)
    yield "`predict`: 45 frames of 1080p video", cost_of(NOSEPOSE, "predict", clip)
    yield (
        "`train`: the SVM search on 100 rendered faces",
        kit("train", "model=svm", f"dataset.count={100 * scale}"),
    )
    steps = f"fit.steps={100 * scale}"
    yield "`train`: CNN-NosePose on 6,400 augmented crops", kit("train", "dataset.count=200", steps)
    faces = f"dataset.count={200 * scale}", "dataset.val=0", "dataset.test=0.99"
    yield (
        "`eval`: 200 rendered faces, with detection",
        kit("eval", "dataset=synthetic", *faces, "checkpoint=shipped", "detector=shipped"),
    )


def section() -> str:
    def shown(cost: Cost) -> str:
        return f"{cost.seconds:.3g} s, {cost.megabytes:,.0f} MB"

    with tempfile.TemporaryDirectory() as folder:
        usual, large = (dict(_costs(scale, Path(folder))) for scale in (1, 10))
    rows = [
        [
            work,
            shown(cost),
            shown(large[work]),
            "{:.1f}× and {:.1f}×".format(*np.divide(large[work], cost)),
        ]
        for work, cost in usual.items()
    ]
    title = f"On {cpu_name(with_cores=True)}"
    return markdown_table([title, "That size", "Ten times that", "Growth"], rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    seconds = cpu_seconds(_python_work(sys.argv[1], int(sys.argv[2])), rounds=3)
    Path(sys.argv[3]).write_text(str(seconds))
