"""What photos and video frames share: limits on their size, and the eight ways to store them."""

from typing import NamedTuple

import cv2
import numpy as np

from nosepose.errors import InputError

MAX_SIDE = 32_000
"""OpenCV warps nothing much longer, and the detector pads a sliver to many times its area."""


class Orientation(NamedTuple):
    """The steps, in this order, from the stored pixels to the upright picture."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def upright(self, rgb: np.ndarray) -> np.ndarray:
        if self.transpose:
            rgb = cv2.transpose(rgb)
        if self.flip_x or self.flip_y:
            rgb = cv2.flip(rgb, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return rgb


def check_size(name: object, width: int, height: int, most: int) -> None:
    if width * height > most or max(width, height) > MAX_SIDE:
        raise InputError(
            f"{name}: {width:,} × {height:,} is over the limit of {most:,} pixels, "
            f"and {MAX_SIDE:,} a side; shrink it"
        )
