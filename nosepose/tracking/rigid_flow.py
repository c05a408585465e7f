"""How a head has moved since the last frame, from its pixels alone.

The pixels are laid on a rough 3D face, and Gauss–Newton finds the rigid motion that brings them
onto the new frame (Lucas–Kanade, inverse compositional). Lengths are in face sizes (H).
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from nosepose.geometry.boxes import NOSE_BOX_SIDE
from nosepose.geometry.crops import CropRule, crop_to_image, resample

_VIEW = CropRule(size=48, region=1.3, lift=0.03)
_SLACK = 0.08  # by which the box may move or grow before the view follows
_BLUR = 0.6  # pixels of the view
_SHADING = (5, 5)  # what is broader is left out, since light does not turn with the head
_SPACING = 0.035
_EDGE_ON = 0.3  # the cosine at which a part of the face stops counting
_OUTLIER = 2.0  # deviations of the residual: a blink, a moving lip or a hand counts for little
_MOST_STEPS, _CONVERGED = 5, math.radians(0.15)
_MOST_MISFIT = 0.4  # the residual, as a share of the face's contrast
_LEAST_CONTRAST = 0.3  # grey levels
# Measuring against one key frame for a while is cheaper than frame to frame, and does not drift.
_KEY_TURN, _KEY_FRAMES, _KEY_MISFIT = math.radians(4), 15, 0.2
_NOD_GAIN = 1.12  # the rough face reads nods short: 89% on photos that were turned in 3D
_WAYS = (1, 0), (0, 1)
_RIDGE = 1e-3 * np.eye(8)


class Place(NamedTuple):
    """A face's nose tip and size, in pixels."""

    x: float
    y: float
    size: float

    @classmethod
    def of(cls, box: list[float]) -> "Place":
        x1, y1, x2, y2 = box
        return cls((x1 + x2) / 2, (y1 + y2) / 2, math.sqrt((x2 - x1) * (y2 - y1)) / NOSE_BOX_SIDE)


class Motion(NamedTuple):
    turn: np.ndarray
    """3×3, in image axes."""
    shift: tuple[float, float]
    """Of the nose tip, in pixels."""
    growth: float
    """The logarithm of the change in size."""
    error: float
    """Degrees by which the turn is expected to be off."""


def _face() -> tuple[np.ndarray, np.ndarray]:
    """3×N points from forehead to chin, and their normals."""
    x, y = np.meshgrid(*[np.arange(-0.5, 0.51, _SPACING)] * 2)
    x -= x.mean()
    across = x / (0.56 - 0.5 * np.maximum(y, 0) ** 2)
    z = 0.17 + 0.7 * (1 - np.sqrt(np.maximum(1 - across**2, 0))) + 0.2 * y**2
    z -= 0.17 * np.exp(-((x / 0.11) ** 2) - (y / np.where(y < 0, 0.2, 0.1)) ** 2)  # the nose
    z += 0.05 * np.exp(-(((abs(x) - 0.2) / 0.12) ** 2) - ((y + 0.25) / 0.09) ** 2)  # eye sockets
    down, right = np.gradient(z, _SPACING)
    normals = np.array([right, down, -np.ones_like(z)]) / np.sqrt(right**2 + down**2 + 1)
    inside = (across / 0.86) ** 4 + (y / 0.53) ** 4 < 1
    return np.array([x, y, z])[:, inside], normals[:, inside]


_POINTS, _NORMALS = _face()


class RigidFlow:
    """Follows one head. Call `measure` and then `settle` in each frame."""

    def __init__(self) -> None:
        self._key: _KeyFrame | None = None
        self._boxed = self._viewed = self._found = Place(0, 0, 0)

    def measure(self, rgb: np.ndarray, box: list[float]) -> Motion | None:
        """None if the face no longer looks the same, or has not been seen before."""
        before, self._boxed = self._boxed, Place.of(box)
        # A view that followed the box's jitter would see the same pixels a little differently.
        if math.dist(self._boxed, self._viewed) > _SLACK * self._boxed.size:
            self._viewed, self._to_image = self._boxed, crop_to_image(box, _VIEW)
        view = resample(rgb, self._to_image, _VIEW.size, _VIEW.size, quick=True)
        blurred = cv2.GaussianBlur(view.astype(np.float32), (3, 3), _BLUR)
        self._view = blurred - cv2.blur(blurred, _SHADING)
        if not (key := self._key):
            return None
        turn, (x, y, size) = key.turn, self._found
        guess = Place(x + self._boxed.x - before.x, y + self._boxed.y - before.y, size)
        if (error := key.align(self._view, self._in_view(guess))) is None:
            self._key = None
            return None
        self._found = found = self._in_image(key.place)
        shift = found.x - x, found.y - y
        turned = cv2.Rodrigues(key.turn @ turn.T)[0].ravel()
        turned += (_NOD_GAIN - 1) * (turned @ self._sideways) * self._sideways
        return Motion(cv2.Rodrigues(turned)[0], shift, math.log(found.size / size), error)

    def settle(self, rotation: np.ndarray) -> None:
        """Take the head's rotation, which says where the 3D face lies in a new key frame."""
        if not self._key or self._key.is_stale:
            self._key = _KeyFrame(self._view, rotation, self._in_view(self._boxed))
            self._found, self._sideways = self._boxed, rotation[:, 0]

    def _in_view(self, place: Place) -> Place:
        (step, _, left), (_, _, top) = self._to_image.tolist()
        return Place((place.x - left) / step, (place.y - top) / step, place.size / step)

    def _in_image(self, place: Place) -> Place:
        (step, _, left), (_, _, top) = self._to_image.tolist()
        return Place(left + step * place.x, top + step * place.y, step * place.size)


class _KeyFrame:
    """A face's pixels, and where they were last found in a view."""

    def __init__(self, view: np.ndarray, rotation: np.ndarray, place: Place) -> None:
        self.turn, self.place = np.eye(3), place
        self.is_stale, self._age = False, 0
        self._points = np.ones((4, _POINTS.shape[1]), np.float32)
        self._points[:3] = rotation @ _POINTS
        self._weights = np.maximum(-rotation[2] @ _NORMALS - _EDGE_ON, 0).astype(np.float32)
        slopes = (cv2.Sobel(view, -1, *way, ksize=1, scale=place.size / 2) for way in _WAYS)
        self._pixels, right, down = self._sampled(view, *slopes)
        mean, self._contrast = (value.item() for value in cv2.meanStdDev(self._pixels))
        x, y, z, ones = self._points
        # How each pixel changes with three turns, two shifts, size, contrast and brightness.
        turns = -down * z, right * z, down * x - right * y
        rest = right, down, right * x + down * y, self._pixels - mean, ones
        self._jacobian = np.array([*turns, *rest])
        self._solver, _ = self._weighted(self._weights)

    def align(self, view: np.ndarray, guess: Place) -> float | None:
        """Move onto `view`; returns the expected error in degrees, or None for a misfit."""
        if self._contrast < _LEAST_CONTRAST or not self._weights.any():
            return None
        self.place, solver, weights, gain = guess, self._solver, self._weights, 1.0
        for count in range(_MOST_STEPS):
            change = self._sampled(view)[0] / gain - self._pixels
            step = solver @ change
            if count == 1:  # now that it is roughly in place, outliers show
                squares = (change - step @ self._jacobian) ** 2
                usual = _OUTLIER**2 * (weights @ squares / weights.sum() + 0.01)
                weights = weights / (1 + squares / usual) ** 2
                solver, covariance = self._weighted(weights)
                step = solver @ change
            *turn, right, down, growth, contrast, _ = (-step).tolist()
            if not (abs(growth) < 0.5 and contrast < 0.9):
                return None
            # The face has moved by what takes the new view's pixels back to the key frame's.
            self.turn = self.turn @ cv2.Rodrigues(np.array(turn))[0]
            x, y, size = self.place
            self.place = Place(x + size * right, y + size * down, size * (1 + growth))
            gain *= 1 - contrast
            if count and math.hypot(*turn) < _CONVERGED:
                break
        residual = math.sqrt(weights @ (change - step @ self._jacobian) ** 2 / weights.sum())
        misfit, self._age = residual / self._contrast, self._age + 1
        turned = self.turn.trace() < 1 + 2 * math.cos(_KEY_TURN)
        self.is_stale = turned or self._age >= _KEY_FRAMES or misfit > _KEY_MISFIT
        error = residual * math.sqrt(max(covariance[0, 0], covariance[1, 1], 0))
        return math.degrees(math.hypot(error, *turn)) if misfit < _MOST_MISFIT else None

    def _sampled(self, *views: np.ndarray) -> list[np.ndarray]:
        warp = np.empty((2, 4), np.float32)
        warp[:, :3], warp[:, 3] = self.place.size * self.turn[:2], self.place[:2]
        x, y = (warp @ self._points)[:, None]
        return [cv2.remap(v, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0] for v in views]

    def _weighted(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matrix that solves the weighted least squares, and the solution's covariance."""
        weighted = self._jacobian * weights
        _, covariance = cv2.invert(weighted @ self._jacobian.T + _RIDGE)
        return covariance.astype(np.float32) @ weighted, covariance
