"""Following a nose's own pixels, which is far cheaper and steadier than detecting it again."""

import cv2
import numpy as np

from nosepose.geometry.crops import CropRule, crop_to_image, resample

_VIEW = CropRule(size=40, region=0.8, lift=0)
_WINDOW = (17, 17)  # about the nose box
_CENTRE = (_VIEW.size - 1) / 2
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


class Template:
    """A nose as it looked in one frame."""

    def __init__(self, rgb: np.ndarray, box: list[float]) -> None:
        self._box = box
        self._to_image = crop_to_image(box, _VIEW)
        self._view = resample(rgb, self._to_image, _VIEW.size, _VIEW.size)
        self._patch = _patch(self._view, _CENTRE, _CENTRE)

    def likeness(self, rgb: np.ndarray, box: list[float]) -> float:
        """The correlation of the nose with what is in `box`: 1 for the same, 0 for unrelated."""
        return _correlation(self._patch, Template(rgb, box)._patch)

    def find(self, rgb: np.ndarray, near: list[float]) -> tuple[list[float], float]:
        """Where the nose has moved to, by Lucas–Kanade from `near`, and its likeness there."""
        step = self._to_image[0, 0].item()
        to_image = self._to_image.copy()
        to_image[0, 2] += (dx := near[0] - self._box[0])
        to_image[1, 2] += (dy := near[1] - self._box[1])
        view = resample(rgb, to_image, _VIEW.size, _VIEW.size)
        start = np.full((1, 2), _CENTRE, np.float32)
        points, found, _ = cv2.calcOpticalFlowPyrLK(
            self._view, view, start, start.copy(), winSize=_WINDOW, maxLevel=1, criteria=_STOP
        )
        if not found.item():
            return near, 0
        x, y = points[0].tolist()
        dx, dy = dx + (x - _CENTRE) * step, dy + (y - _CENTRE) * step
        x1, y1, x2, y2 = self._box
        return [x1 + dx, y1 + dy, x2 + dx, y2 + dy], _correlation(self._patch, _patch(view, x, y))


def _patch(view: np.ndarray, x: float, y: float) -> np.ndarray:
    """The window's pixels, with a mean of 0 and a length of 1, or all 0 if they are blank."""
    pixels: np.ndarray = cv2.getRectSubPix(view, _WINDOW, (x, y), patchType=cv2.CV_32F)
    pixels -= cv2.mean(pixels)[0]
    return pixels.ravel() / max(cv2.norm(pixels), 1)


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(a @ b)
