"""Stretching the grey levels of dark and hazy pictures, before rounding loses what they hold."""

import cv2
import numpy as np

_MOST_GAIN = 20
_PHOTO_SPAN, _CROP_SPAN = 190, 64
_OUTLIERS = 0.004
_SAMPLES = 96  # a side


def stretched_photo(grey: np.ndarray, whole: np.ndarray | None = None) -> np.ndarray:
    """A few odd pixels, such as a lamp or a caption, do not count. A part goes by its `whole`."""
    whole = grey if whole is None else whole
    step = max(min(whole.shape) // _SAMPLES, 1)
    shares = np.bincount(whole[::step, ::step].ravel()).cumsum()
    low, high = shares.searchsorted(shares[-1] * np.array([_OUTLIERS, 1 - _OUTLIERS])).tolist()
    return _stretched(grey, low, high, _PHOTO_SPAN)


def stretched_crop(grey: np.ndarray) -> np.ndarray:
    return _stretched(grey, *cv2.minMaxLoc(grey)[:2], _CROP_SPAN)


def _stretched(grey: np.ndarray, low: float, high: float, span: int) -> np.ndarray:
    """So that `low` and `high` lie `span` apart, if they lie closer."""
    if not 0 < (own := high - low) < span:
        return grey
    gain = min(span / own, _MOST_GAIN)
    # The unused levels stay shared out as they were, so that there is no jump at a gain of 1.
    new_low = low * (255 - gain * own) / (255 - own)
    return cv2.addWeighted(grey, gain, grey, 0, new_low - gain * low)
