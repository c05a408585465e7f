"""Noticing that a frame belongs to another shot than the one before it."""

from itertools import product

import cv2
import numpy as np

from nosepose.geometry.crops import to_grey

_SAMPLES, _CELLS = (96, 72), (16, 12)
_CHANGED = 0.3  # of the contrast within a frame
_LEAST_CONTRAST = 12  # grey levels, so that noise on a blank wall is no change
_JOLT, _CUT = 0.15, 0.3  # rises in the share of cells that changed
_FADING = 0.8
_BLOCK, _SHIFT = 18, 12  # in samples
_SAME_BLOCK = 0.35  # of a block's contrast
_SAME_SHOT = 0.3  # of the blocks


class CutDetector:
    """Compares thumbnails, with brightness and contrast taken out so that light makes no cut."""

    def __init__(self) -> None:
        self.cut = False
        """Most of the picture has just been replaced."""
        self.jolt = False
        """Some of it has changed at once, as at a cut between two shots with one backdrop."""
        self._shape: tuple[int, ...] = ()
        self._samples = np.zeros(_SAMPLES[::-1], np.uint8)
        self._cells = np.zeros(_CELLS[::-1], np.float32)
        self._changed = self._lately = 0.0

    def see(self, rgb: np.ndarray) -> None:
        samples = to_grey(cv2.resize(rgb, _SAMPLES, interpolation=cv2.INTER_NEAREST))
        cells = _standardised(cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA))
        if self._shape:
            changed = int(np.count_nonzero(cv2.absdiff(cells, self._cells) > _CHANGED)) / cells.size
            self.cut = rgb.shape != self._shape or (
                changed - self._changed > _CUT and not _partly_the_same(self._samples, samples)
            )
            self.jolt = self.cut or changed - self._lately > _JOLT
            self._changed = 0 if self.cut else changed
            self._lately = max(self._changed, _FADING * self._lately)
        self._shape, self._samples, self._cells = rgb.shape, samples, cells


def _standardised(grey: np.ndarray) -> np.ndarray:
    mean, deviation = cv2.meanStdDev(grey)
    gain = 1 / max(deviation.item(), _LEAST_CONTRAST)
    return cv2.addWeighted(grey, gain, grey, 0, -gain * mean.item(), dtype=cv2.CV_32F)


def _partly_the_same(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether enough blocks can be found again nearby, as after a jerk or behind a raised hand."""
    before, after = (cv2.GaussianBlur(image, (0, 0), 1.2) for image in (before, after))
    found = []
    for y, x in product(*(range(0, length - _BLOCK + 1, _BLOCK) for length in before.shape)):
        block = before[y : y + _BLOCK, x : x + _BLOCK]
        if (contrast := block.std()) > _LEAST_CONTRAST / 2:  # any two blank blocks match
            rows, columns = (slice(max(v - _SHIFT, 0), v + _BLOCK + _SHIFT) for v in (y, x))
            error = cv2.matchTemplate(after[rows, columns], block, cv2.TM_SQDIFF).min()
            found.append(error / block.size < (_SAME_BLOCK * contrast) ** 2)
    return sum(found) > _SAME_SHOT * len(found)
