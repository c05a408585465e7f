"""Rendered heads with exact poses: a dataset that needs no download."""

from dataclasses import dataclass

import numpy as np
import xxhash

from nosepose.datasets.records import Angles, Record
from nosepose.datasets.rendering import renderer
from nosepose.errors import InputError
from nosepose.geometry.boxes import nose_boxes

ANGLE_LIMITS = np.array([90, 45, 25])
FACE_SIZES = (60, 90)
TIP_MARGIN = 0.36
"""Face sizes from the tip to the picture's edge, so that padding never gives the pose away."""


@dataclass(frozen=True)
class RenderedPicture:
    """A picture that is drawn whenever its pixels are asked for."""

    name: str
    angles: Angles
    look: int
    tip: tuple[float, float]
    face_size: float

    @property
    def fingerprint(self) -> int:
        recipe = (renderer.VERSION, self.angles, self.look, self.tip, self.face_size)
        return xxhash.xxh3_64_intdigest(repr(recipe).encode())

    def pixels(self) -> np.ndarray:
        return renderer.render(self.angles, self.look, tip=self.tip, face_size=self.face_size)

    def __str__(self) -> str:
        return self.name


def read(count: int = 3000, seed: int = 0) -> list[Record]:
    """`count` pictures, each of another head. A larger count only adds to the same pictures."""
    for option, value, least in ("count", count, 1), ("seed", seed, 0):
        if not isinstance(value, int) or value < least:
            raise InputError(f"synthetic: {option} is {value!r}; give a whole number from {least}")
    draws = np.random.default_rng(seed).random((count, 7))
    angles = (2 * draws[:, :3] - 1) * ANGLE_LIMITS
    looks = (draws[:, 3] * 2**53).astype(np.int64)
    sizes = np.interp(draws[:, 4:5], (0, 1), FACE_SIZES)
    extents = renderer.face_extents(angles) * sizes
    # The tip lies anywhere that keeps both the face and the nose crop in the picture.
    first = np.maximum(-extents[:, :2], TIP_MARGIN * sizes)
    last = np.array(renderer.SIZE) - 1 - np.maximum(extents[:, 2:], TIP_MARGIN * sizes)
    tips = first + draws[:, 5:] * (last - first)
    columns = angles, looks, tips, sizes[:, 0], nose_boxes(tips, sizes[:, 0])
    rows = zip(*(c.tolist() for c in (*columns, extents + np.tile(tips, 2))), strict=True)
    records = []
    for index, (pose, look, tip, size, box, face_box) in enumerate(rows):
        name = f"synthetic/{seed}/{index}"
        picture = RenderedPicture(name, tuple(pose), look, tuple(tip), size)
        records.append(
            Record(
                picture, tuple(box), tuple(pose), group=name, face_box=tuple(face_box), origin=name
            )
        )
    return records
