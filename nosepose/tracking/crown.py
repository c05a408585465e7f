"""Following the top of a head, which shows where the nose is while most of the face is covered."""

import numpy as np

from nosepose.geometry.boxes import face_of
from nosepose.tracking.flow import Template

_LIFT, _HALF = 0.65, 0.36  # face sizes
_SAME = 0.8  # likeness
_LONGEST = 3.0  # seconds


class Crown:
    """The brow and hair above a clear face."""

    def __init__(self, rgb: np.ndarray, box: list[float], time: float) -> None:
        x, y, face = face_of(box)
        y, half = y - _LIFT * face, _HALF * face
        self._own = self._near = [x - half, y - half, x + half, y + half]
        self._nose, self._time, self._template = box, time, Template(rgb, self._own)

    def nose(self, rgb: np.ndarray, time: float) -> list[float] | None:
        """The nose box under it in this frame; None if it is not there or the face was long ago."""
        if abs(time - self._time) > _LONGEST:
            return None
        box, likeness = self._template.find(rgb, self._near)
        if likeness < _SAME:
            return None
        self._near = box
        return [old + new - own for old, new, own in zip(self._nose, box, self._own, strict=True)]
