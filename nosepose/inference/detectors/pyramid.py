"""An image at several scales."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from nosepose.geometry.crops import CropRule, crop_to_image, resample, shrink, to_grey
from nosepose.inference.description import SearchRule

_TIGHTEST_CROP = 1.3  # a face may be this much larger than its photo's shorter side


@dataclass(frozen=True)
class Pyramid:
    levels: list[tuple[float, np.ndarray]]
    """Each level's scale and pixels, the finest first."""

    @classmethod
    def flat(cls, image: np.ndarray) -> "Pyramid":
        """For cutting a few crops, where further levels would cost more than they save."""
        return cls([(1.0, image)])

    @classmethod
    def of(cls, image: np.ndarray, rule: SearchRule, min_face: float = 0) -> "Pyramid":
        """Grey levels, in one of which each face from `min_face` up has a size in `rule`."""
        scale = rule.smallest_face / max(min_face, rule.smallest_face)
        step = rule.largest_face / rule.smallest_face
        levels = [(scale, shrink(to_grey(image), scale))]
        last = 1.15 * rule.overfilled if rule.overfilled else rule.largest_face / _TIGHTEST_CROP
        while (side := min(levels[-1][1].shape)) > last:
            scale, level = levels[-1]
            step = min(step, side / rule.overfilled) if rule.overfilled else step
            levels.append((scale / step, _reduced(level, step)))
        return cls(levels)

    def under(self, grey: np.ndarray) -> "Pyramid":
        """For cutting crops: with the image itself as the finest level."""
        return Pyramid([(1.0, grey), *self.levels])

    def crop(self, box: list[float], rule: CropRule) -> tuple[np.ndarray, np.ndarray]:
        """The crop around a box, and the matrix from its pixels to the image's."""
        to_image = crop_to_image(box, rule)
        return resample(*self._source(to_image), rule.size, rule.size), to_image

    def view(self, to_image: np.ndarray, size: int) -> np.ndarray:
        """A crop at any turn, as the head view learnt from."""
        return resample(*self._source(to_image), size, size, quick=True, stretch=True)

    def _source(self, to_image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coarsest level that still has a crop's detail, which is the cheapest to cut from."""
        enough = 0.75 / math.hypot(to_image[0, 0], to_image[1, 0])
        scale, level = self.levels[max(sum(scale >= enough for scale, _ in self.levels) - 1, 0)]
        to_level = to_image * scale
        to_level[:, 2] += (scale - 1) / 2
        return level, to_level


def _reduced(level: np.ndarray, step: float) -> np.ndarray:
    """OpenCV averages areas quickly only when it halves."""
    while step > 2:
        level, step = shrink(level, 0.5), step / 2
    if min(level.shape) < step:  # a sliver
        return shrink(level, 1 / step)
    return cv2.resize(level, None, fx=1 / step, fy=1 / step)
