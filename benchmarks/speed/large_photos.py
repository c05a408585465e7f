"""What a phone's JPEG costs, beside what merely decoding it costs."""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.folders import DATA
from benchmarks.page import markdown_table
from benchmarks.processes import NOSEPOSE, cost_of, cpu_name, cpu_seconds
from nosepose import NosePose
from nosepose.media.photos import read_photo

_MEGAPIXELS = (12, 108)
_GROUP_PHOTO = "1130084326.jpg"  # of AFW; 4:3, as from a phone


def enlarged_photo(megapixels: float) -> np.ndarray:
    width = round((megapixels * 1e6 * 4 / 3) ** 0.5)
    return cv2.resize(read_photo(next((DATA / "afw").rglob(_GROUP_PHOTO))), (width, width * 3 // 4))


def section(rounds: int) -> str:
    model, rows = NosePose(), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "phone.jpg"
        for megapixels in _MEGAPIXELS:
            Image.fromarray(enlarged_photo(megapixels)).save(path, quality=92)
            if not len(model(path)):
                raise SystemExit(f"No face was found in {megapixels} megapixels, so no time counts")
            decoding, whole = (cpu_seconds(partial(f, path), rounds) for f in (read_photo, model))
            rows.append(
                [
                    f"A JPEG of {megapixels} megapixels",
                    f"{1000 * decoding:,.0f} ms",
                    f"{1000 * whole:,.0f} ms ({whole / decoding:.1f}×)",
                    f"{cost_of(NOSEPOSE, 'predict', path).megabytes:,.0f} MB",
                ]
            )
    header = [f"One thread of {cpu_name()}", "Decoding", "With poses", "Peak memory of `predict`"]
    return markdown_table(header, rows)
