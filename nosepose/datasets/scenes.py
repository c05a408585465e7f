"""Whole pictures with all their labels, which is what detectors learn from and are scored on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nosepose.datasets.io import cache
from nosepose.datasets.records import PhotoFile, Record, records_by_picture
from nosepose.errors import InputError
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_sides, scale_boxes
from nosepose.geometry.crops import shrink, to_grey
from nosepose.media.photos import find_files
from nosepose.workers import in_threads

_PORTRAIT_SIDE, _PORTRAIT_FACE, _SCENE_SIDE = 400, 96, 1024


@dataclass(frozen=True)
class Scene:
    grey: np.ndarray
    noses: np.ndarray
    faces: np.ndarray
    """One for each nose; NaN where there is none."""
    ignored: np.ndarray

    @classmethod
    def of(cls, grey: np.ndarray, records: Sequence[Record], scale: float = 1) -> "Scene":
        """`grey` is the records' picture, resized by `scale`."""
        boxed = [record for record in records if record.box]
        lists = (
            [record.box for record in boxed],
            [record.face_box or (np.nan,) * 4 for record in boxed],
            records[0].ignored,
        )
        return cls(grey, *(scale_boxes(np.array(b, float).reshape(-1, 4), scale) for b in lists))

    def shrunk(self, scale: float) -> "Scene":
        boxes = (scale_boxes(b, scale) for b in (self.noses, self.faces, self.ignored))
        return Scene(shrink(self.grey, scale), *boxes)


def faceless(folder: Path) -> dict[str, list[Record]]:
    """A folder's photos as records without a nose: every third for validation."""
    photos = find_files(folder.expanduser())
    records = [Record(PhotoFile(path), None, origin=str(folder)) for path in photos]
    if not records:
        raise InputError(f"{folder}: no photos; give dataset.negatives a folder of them, or null")
    return {"train": [r for i, r in enumerate(records) if i % 3], "val": records[::3]}


def cached_scenes(records: Sequence[Record]) -> list[Scene]:
    """A scene for each picture, in the order of `by_picture`, no larger than training needs."""
    pictures = records_by_picture(records)

    def build() -> np.ndarray:
        scales, greys = zip(*in_threads(_reduced, pictures, "Reading scenes"), strict=True)
        header = np.array(
            [(scale, *g.shape) for scale, g in zip(scales, greys, strict=True)], float
        )
        return np.concatenate([header.view(np.uint8).ravel(), *(grey.ravel() for grey in greys)])

    if not pictures:
        return []
    packed = cache.cached(("scenes", [(r.picture.fingerprint, r.box) for r in records]), build)
    start = 24 * len(pictures)
    header = packed[:start].view(float).reshape(-1, 3).tolist()
    scenes = []
    for picture, (scale, height, width) in zip(pictures, header, strict=True):
        end = start + int(height * width)
        scenes.append(Scene.of(packed[start:end].reshape(int(height), -1), picture, scale))
        start = end
    return scenes


def _reduced(records: list[Record]) -> tuple[float, np.ndarray]:
    """A portrait shrinks to suit its face; a scene keeps the detail that misleads detectors."""
    grey = to_grey(cache.checked_pixels(records))
    sizes = box_sides(Scene.of(grey, records).noses) / NOSE_BOX_SIDE
    scale = _PORTRAIT_FACE / sizes.min() if len(sizes) else 0
    if max(grey.shape) > _PORTRAIT_SIDE or not len(sizes):
        scale = max(scale, _SCENE_SIDE / max(grey.shape))
    return min(scale, 1), shrink(grey, scale)
