"""The one crop function, shared by training, evaluation and prediction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from nosepose.geometry.boxes import NOSE_BOX_SIDE
from nosepose.geometry.contrast import stretched_crop

NOSE_ONLY_REGION = 0.5
"""The most that a pose network may see, in face sizes."""


@dataclass(frozen=True)
class CropRule:
    """Which square around a nose tip a model sees. Lengths are in face sizes (H)."""

    size: int = 48
    """Pixels a side."""
    region: float = NOSE_ONLY_REGION
    """The square's side."""
    lift: float = 0.04
    """How far its centre lies above the tip."""

    def nose_box(self) -> np.ndarray:
        """Where the nose box lies in a crop."""
        face = self.size / self.region
        centre = (self.size - 1) / 2 + np.array([0, self.lift * face])
        return (
            np.concatenate([centre, centre]) + np.array([-1, -1, 1, 1]) * face * NOSE_BOX_SIDE / 2
        )


def crop_to_image(
    box: Sequence[float] | np.ndarray, rule: CropRule, turn: float = 0, mirror: bool = False
) -> np.ndarray:
    """The 2×3 matrix from crop pixels to image pixels.

    The photo is first mirrored, then turned clockwise by `turn` degrees, both about the tip.
    """
    x1, y1, x2, y2 = map(float, box)
    face = math.sqrt((x2 - x1) * (y2 - y1)) / NOSE_BOX_SIDE
    step = face * rule.region / rule.size
    cos, sin = step * math.cos(math.radians(turn)), step * math.sin(math.radians(turn))
    flip = -1 if mirror else 1
    tip_x = (rule.size - 1) / 2
    tip_y = tip_x + rule.lift * rule.size / rule.region
    return np.array(
        [
            [flip * cos, flip * sin, (x1 + x2) / 2 - flip * (cos * tip_x + sin * tip_y)],
            [-sin, cos, (y1 + y2) / 2 + sin * tip_x - cos * tip_y],
        ]
    )


def crop(
    image: np.ndarray,
    box: Sequence[float] | np.ndarray,
    rule: CropRule,
    turn: float = 0,
    mirror: bool = False,
) -> np.ndarray:
    """The grey uint8 crop for a nose box in an RGB or grey image, whose edges are repeated."""
    return resample(image, crop_to_image(box, rule, turn, mirror), rule.size, rule.size)


def resample(
    image: np.ndarray,
    to_image: np.ndarray,
    width: int,
    height: int,
    quick: bool = False,
    stretch: bool = False,
) -> np.ndarray:
    """A grey view of `image` without aliasing; `to_image` maps its pixels to the image's.

    `quick` takes a third of the time, and its sharpness varies a little with the scale.
    `stretch` raises a faint view's contrast first.
    """
    (a, b, x), (c, d, y) = to_image.tolist()
    # Cut first: converting a whole photo to grey would cost more than the network.
    left, right = _span(x, a * width, b * height, image.shape[1], abs(a) + abs(b))
    top, bottom = _span(y, c * width, d * height, image.shape[0], abs(c) + abs(d))
    source = to_grey(image[top:bottom, left:right])
    source = stretched_crop(source) if stretch else source
    x, y = x - left, y - top
    while math.hypot(a, c) > (1.55 if quick else 3.25):  # far cheaper than sampling every pixel
        source = shrink(source, 0.5)
        a, b, c, d, x, y = a / 2, b / 2, c / 2, d / 2, x / 2 - 0.25, y / 2 - 0.25
    # warpAffine does not antialias, so sample n×n points for each pixel and average them.
    n = 1 if quick else max(math.ceil(math.hypot(a, c) - 0.25), 1)
    first = (1 / n - 1) / 2
    fine = np.array([[a / n, b / n, x + (a + b) * first], [c / n, d / n, y + (c + d) * first]])
    view = cv2.warpAffine(
        source,
        fine,
        (width * n, height * n),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return view if n == 1 else cv2.resize(view, (width, height), interpolation=cv2.INTER_AREA)


def shrink(image: np.ndarray, scale: float) -> np.ndarray:
    """Scale an image down by averaging; `scale_boxes` moves boxes to match."""
    if scale >= 1:
        return image
    # A sliver of an image would be scaled to nothing.
    short = [max(math.ceil(1 / scale) - length, 0) for length in image.shape[:2]]
    if any(short):
        image = cv2.copyMakeBorder(image, 0, short[0], 0, short[1], cv2.BORDER_REPLICATE)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def to_grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def _span(origin: float, across: float, down: float, length: int, step: float) -> tuple[int, int]:
    """The pixels along one image axis that a view touches; at least the nearest one."""
    low = origin + min(across, 0) + min(down, 0) - step - 1
    high = origin + max(across, 0) + max(down, 0) + step + 2
    start = min(max(int(low), 0), length - 1)
    return start, min(max(int(high), start + 1), length)
