"""Photos of real hands and masks, cut out and laid over a face."""

import cmath
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from nosepose.errors import InputError
from nosepose.geometry.crops import shrink, to_grey
from nosepose.media.photos import find_files

_SIDE = 112
_SKIN_OVER_GREEN = 0.88  # the least ratio of red to green in a hand


def read_cutouts(folder: Path) -> dict[str, np.ndarray]:
    """Grey and alpha, trimmed, by file name. A photo without transparency is on a green screen."""
    if not (paths := find_files(folder)):
        raise InputError(f"{folder}: no photos of occluders")
    cutouts = {}
    for path in paths:
        with Image.open(path) as image:
            rgba = shrink(np.asarray(image.convert("RGBA")), 2 * _SIDE / max(image.size))
        red, green, _, alpha = cv2.split(rgba)
        if alpha.min() == 255:
            alpha = cv2.medianBlur((red > _SKIN_OVER_GREEN * green).astype(np.uint8) * 255, 5)
            alpha = cv2.erode(alpha, np.ones((3, 3), np.uint8))
        left, top, width, height = cv2.boundingRect((alpha > 127).astype(np.uint8))
        if width * height:
            pair = np.dstack([to_grey(rgba[..., :3]), alpha])[
                top : top + height, left : left + width
            ]
            cutouts[path.stem] = shrink(pair, _SIDE / max(width, height))
    return cutouts


def placed(
    cutout: np.ndarray, shape: tuple[int, ...], centre: complex, across: complex, down: float
) -> tuple[np.ndarray, np.ndarray]:
    """Its grey and alpha in an image of `shape`.

    `across` is its top edge as a vector, and `down` its height: negative for a mirror image.
    """
    height, width = cutout.shape[:2]
    if abs(across) < 0.6 * width:  # warping would alias
        cutout = shrink(cutout, 0.5)
        height, width = cutout.shape[:2]
    x_step, y_step = across / width, cmath.rect(down / height, cmath.phase(across)) * 1j
    corner = centre - (x_step * width + y_step * height) / 2
    matrix = np.array([[x_step, y_step, corner]])
    grey, alpha = cv2.split(
        cv2.warpAffine(cutout, np.vstack([matrix.real, matrix.imag]), shape[::-1])
    )
    return grey, alpha
