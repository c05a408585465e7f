"""What photos and video frames share: limits on their size, orientations and deep grey."""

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


def white_level(grey: np.ndarray) -> float:
    """Sensors put 10, 12 or 14 bits into 16, and floats run up to 1 or as whole numbers do.

    Only a patch of 3 × 3 counts as bright: stuck pixels and lines, or a row of metadata, do not.
    """
    values = grey if grey.dtype == np.uint16 else _finite(grey)
    peak = max(float(cv2.erode(values, np.ones((3, 3), np.uint8), borderValue=(0,)).max()), 1)
    if grey.dtype.kind == "f" and peak < 16:
        return peak
    bits = max(int(peak).bit_length(), 8)
    return 2 ** (bits + bits % 2)


def eight_bits(grey: np.ndarray, white: float) -> np.ndarray:
    return (_finite(grey) * (256 / white)).clip(0, 255).astype(np.uint8)


def _finite(grey: np.ndarray) -> np.ndarray:
    return np.nan_to_num(grey.astype(np.float32), copy=False, posinf=0, neginf=0)
