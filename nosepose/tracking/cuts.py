"""Noticing that a frame belongs to another shot than the one before it."""

import cv2
import numpy as np

from nosepose.geometry.crops import to_grey

_CELLS = (16, 12)
_SAMPLES = (64, 48)
_CHANGED = 0.3  # of the contrast within a frame
_LEAST_CONTRAST = 12  # grey levels, so that noise on a blank wall is no change
_CUT, _JOLT = 0.5, 0.15
"""By how much the share of changed cells exceeds that of the frame before."""


class ShotWatcher:
    """Compares thumbnails, with brightness and contrast taken out so that light makes no cut."""

    def __init__(self) -> None:
        self.cut = False
        """Most of the picture has just changed at once."""
        self.jolt = False
        """Some of it has, as at a cut between two shots with one backdrop."""
        self._shape: tuple[int, ...] = ()
        self._cells = np.zeros(_CELLS[::-1], np.float32)
        self._changed = 0.0

    def see(self, rgb: np.ndarray) -> None:
        samples = to_grey(cv2.resize(rgb, _SAMPLES, interpolation=cv2.INTER_NEAREST))
        grey = cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA)
        mean, deviation = (value.item() for value in cv2.meanStdDev(grey))
        cells = (grey.astype(np.float32) - mean) / max(deviation, _LEAST_CONTRAST)
        changed = np.count_nonzero(cv2.absdiff(cells, self._cells) > _CHANGED) / cells.size
        # A fast pan changes as much as a cut does, but it builds up.
        rise = changed - self._changed
        self.cut = bool(self._shape) and (rise > _CUT or rgb.shape != self._shape)
        self.jolt = self.cut or rise > _JOLT
        self._changed = 0 if self.cut or not self._shape else changed
        self._shape, self._cells = rgb.shape, cells
