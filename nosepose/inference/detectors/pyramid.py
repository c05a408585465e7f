"""An image at several scales."""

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
        while min(levels[-1][1].shape) * _TIGHTEST_CROP > rule.largest_face:
            scale, level = levels[-1]
            levels.append((scale / step, _reduced(level, step)))
        return cls(levels)

    def crop(self, box: list[float], rule: CropRule) -> tuple[np.ndarray, np.ndarray]:
        """The crop around a box, and the matrix from its pixels to the image's."""
        to_image = crop_to_image(box, rule)
        # Cut from the coarsest level that still has the detail: it is the cheapest.
        enough = 0.75 / to_image[0, 0]
        scale, level = self.levels[max(sum(scale >= enough for scale, _ in self.levels) - 1, 0)]
        to_level = to_image * scale
        to_level[:, 2] += (scale - 1) / 2
        return resample(level, to_level, rule.size, rule.size), to_image


def _reduced(level: np.ndarray, step: float) -> np.ndarray:
    """OpenCV averages areas quickly only when it halves."""
    while step > 2:
        level, step = shrink(level, 0.5), step / 2
    return cv2.resize(level, None, fx=1 / step, fy=1 / step)
