"""Noticing that a frame belongs to another shot than the one before it."""

import math
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from nosepose.geometry.crops import to_grey

_SAMPLES, _CELLS = (96, 72), (16, 12)
_CHANGED = 0.3  # of the contrast within a frame
_LEAST_CONTRAST = 12  # grey levels, so that noise on a blank wall is no change
_FAINT, _DARK, _GLARING = 3, 32, 235  # grey levels: a contrast and two means
_JOLT, _CUT = 0.15, 0.3  # rises in the share of cells that changed
_FADING = 0.8
_SELDOM = 0.12  # seconds between frames
_BLOCK, _SHIFT, _PAN, _FURTHEST, _SLACK = 18, 10, 100, 32, 7  # in samples; _PAN is a second's
_UNLIKE, _ALIKE = 0.75, 0.95  # correlations between which a block gains its vote
_SAME_SHOT = 0.33  # of the blocks
_FLASH = 0.5  # seconds for which a shot may be interrupted


class _Thumbnail(NamedTuple):
    time: float
    shape: tuple[int, ...]
    samples: np.ndarray
    cells: np.ndarray


class CutDetector:
    """Compares thumbnails, with brightness and contrast taken out so that light makes no cut.

    Frames that show next to nothing are passed over, so those on either side are compared.
    """

    def __init__(self) -> None:
        self.shot = 0
        """The shot's number. After a flash, the one before it comes back."""
        self.cut = False
        """Most of the picture has just been replaced."""
        self.jolt = False
        """Some of it has changed at once, as at a cut between two shots with one backdrop."""
        self.blank = False
        """A black or white frame among others, as between the pulses of a lamp."""
        self._last: _Thumbnail | None = None
        self._interrupted: list[tuple[int, _Thumbnail]] = []
        self._shots = 0
        self._changed = self._lately = 0.0

    def see(self, rgb: np.ndarray, time: float) -> None:
        samples = to_grey(cv2.resize(rgb, _SAMPLES, interpolation=cv2.INTER_NEAREST))
        cells = cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA)
        mean, contrast = (value.item() for value in cv2.meanStdDev(cells))
        self.cut = self.jolt = self.blank = False
        last = self._last
        if contrast < _FAINT and (not last or rgb.shape == last.shape):
            if last and abs(time - last.time) < _FLASH:
                self.blank = not _DARK < mean < _GLARING
            return
        gain = 1 / max(contrast, _LEAST_CONTRAST)
        cells = cv2.addWeighted(cells, gain, cells, 0, -gain * mean, dtype=cv2.CV_32F)
        now = self._last = _Thumbnail(time, rgb.shape, samples, cells)
        if not last:
            return
        changed = np.count_nonzero(cv2.absdiff(cells, last.cells) > _CHANGED) / cells.size
        # Between frames that are far apart, much may have been changing anyway.
        usual = min(self._changed, _CUT) if abs(time - last.time) > _SELDOM else self._changed
        suspect = changed - usual > _CUT or rgb.shape != last.shape
        self.cut = bool(suspect and not _same_shot(last, now))
        self.jolt = bool(self.cut or changed - self._lately > _JOLT)
        self._changed = 0 if self.cut else changed
        self._lately = max(self._changed, _FADING * self._lately)
        if self.cut:
            self._next_shot(last, now)

    def _next_shot(self, last: _Thumbnail, now: _Thumbnail) -> None:
        recent = [
            (n, end) for n, end in self._interrupted[-2:] if abs(now.time - end.time) < _FLASH
        ]
        self._interrupted = [*recent, (self.shot, last)]
        self._shots += 1
        self.shot = next((n for n, end in recent if _same_shot(end, now)), self._shots)


def _same_shot(before: _Thumbnail, after: _Thumbnail) -> bool:
    """Whether enough blocks have moved as one, as in a pan or a jerk, or behind a raised hand."""
    if before.shape != after.shape:
        return False
    reach = min(_SHIFT + math.ceil(_PAN * abs(after.time - before.time)), _FURTHEST)
    old, new = (cv2.GaussianBlur(t.samples.astype(np.float32), (0, 0), 1) for t in (before, after))
    least = old.std() / 8  # any two blank blocks match
    new = cv2.copyMakeBorder(new, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    votes, blocks = np.zeros((2 * reach + 1,) * 2, np.float32), 0
    for y, x in product(*(range(0, length - _BLOCK + 1, _BLOCK) for length in old.shape)):
        block = old[y : y + _BLOCK, x : x + _BLOCK]
        if block.std() > least:
            around = new[y : y + _BLOCK + 2 * reach, x : x + _BLOCK + 2 * reach]
            found = cv2.matchTemplate(around, block, cv2.TM_CCOEFF_NORMED)
            near = cv2.dilate(found, np.ones((_SLACK, _SLACK), np.uint8))
            votes += ((near - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(0, 1)
            blocks += 1
    return bool(votes.max() > _SAME_SHOT * blocks)
