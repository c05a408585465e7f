"""Turning a crop out of the image plane, as if it were painted on an average head."""

from functools import cache

import cv2
import numpy as np

from nosepose.datasets.rendering.head import head
from nosepose.geometry.crops import CropRule

_GRID = 12
_SMOOTHING = 0.035  # in face sizes: the real nose is never quite the average one
_SEE_THROUGH = 0.04  # how far behind a surface another one still counts


def displacements(rotations: np.ndarray, swings: np.ndarray, rule: CropRule) -> np.ndarray:
    """N×G×G×2: for heads swung to `rotations`, how far away each pixel lay before, in pixels."""
    points = (rotations.astype(np.float32) @ _surface().T).transpose(1, 0, 2)
    across = ((np.arange(_GRID, dtype=np.float32) + 0.5) / _GRID - 0.5) * rule.region
    down = across - np.float32(rule.lift)
    near_x, near_y = (
        np.exp(-0.5 * np.minimum(((along[..., None] - ticks) / _SMOOTHING) ** 2, 50))
        for along, ticks in zip(points, (across, down), strict=False)
    )
    depth = points[2, ..., None]
    seen = near_y * np.exp((depth.min(1, keepdims=True) - depth) / _SEE_THROUGH).clip(1e-12)
    depths = ((seen * depth).mT @ near_x) / (seen.mT @ near_x)
    depths -= depths[:, np.abs(down).argmin(), _GRID // 2, None, None]  # the tip stays put
    surface = np.stack(np.broadcast_arrays(across, down[:, None], depths), -1)
    moves = surface @ (swings - np.eye(3))[:, None, :, :2].astype(np.float32)
    return moves * np.float32(rule.size / rule.region)


def warped(image: np.ndarray, to_image: np.ndarray, moves: np.ndarray, size: int) -> np.ndarray:
    """The crop that `to_image` cuts from `image`, with its pixels fetched from `moves` away."""
    places = cv2.resize(moves, (size, size)) + _pixels(size)
    places = cv2.transform(places, to_image)
    return cv2.remap(
        image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )


@cache
def _surface() -> np.ndarray:
    """Points spread evenly over the middle of the face."""
    vertices = head().vertices
    middle = vertices[(np.abs(vertices[:, 1] + 0.04) < 0.36) & (vertices[:, 2] < 0.5)]
    _, first = np.unique((middle / 0.075).round(), axis=0, return_index=True)
    return middle[first].astype(np.float32)


@cache
def _pixels(size: int) -> np.ndarray:
    return np.indices((size, size), np.float32)[::-1].transpose(1, 2, 0).copy()
