"""What covers are made of: pieces of real photos at every scale, stripes, checks and dots."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from nosepose.datasets.scenes import Scene

_COUNT, _SIDE, _PIECE = 1500, 128, 160
_PHOTOS, _PLAIN = 0.65, 0.3


class Fabrics:
    def __init__(
        self, texture: Callable[[np.random.Generator], np.ndarray], rng: np.random.Generator
    ) -> None:
        """`texture` gives a piece of a photo without faces. Tiles are made once, for speed."""
        self._tiles = np.array(
            [
                _tile(texture(rng), rng) if rng.random() < _PHOTOS else _pattern(rng)
                for _ in range(_COUNT)
            ]
        )
        across = np.linspace(0, 255, _SIDE)
        self._shadings = np.array([across + 0 * across[:, None], across[:, None] + 0 * across], "B")

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """A grey picture of any tone and contrast."""
        pick, top, left, tone, contrast, kind = rng.random(6).tolist()
        tiles, gain = (self._shadings, 0.5 * contrast**2) if kind < _PLAIN else (self._tiles, 1)
        gain *= (0.15 + contrast) * (1 if rng.random() < 0.5 else -1)
        tile = tiles[int(pick * len(tiles))]
        if max(shape) > _SIDE:
            tile = cv2.resize(tile, (max(shape), max(shape)))
        y, x = int(top * (len(tile) - shape[0])), int(left * (len(tile) - shape[1]))
        piece = tile[y : y + shape[0], x : x + shape[1]]
        return cv2.addWeighted(piece, gain, piece, 0, 250 * tone**1.2 - 128 * gain)


def piece_of(scene: Scene, rng: np.random.Generator) -> np.ndarray:
    """Upside down, so that no face in it is one to find."""
    grey = scene.grey[::-1]
    top, left = (rng.integers(max(length - _PIECE, 0) + 1) for length in grey.shape)
    return grey[top : top + _PIECE, left : left + _PIECE]


def piece_of_any(scenes: Sequence[Scene], rng: np.random.Generator) -> np.ndarray:
    return piece_of(scenes[int(rng.integers(len(scenes)))], rng)


def _tile(texture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Enlarged to a blur, or shrunk and repeated like a print, at full contrast."""
    side = max(round(min(texture.shape) * rng.uniform(0.15, 1)), 2)
    top, left = (rng.integers(length - side + 1) for length in texture.shape)
    size = round(_SIDE * math.exp(rng.uniform(-2.2, 0.7)))
    how = cv2.INTER_AREA if size < side else cv2.INTER_LINEAR
    piece = cv2.resize(texture[top : top + side, left : left + side], (size, size), None, 0, 0, how)
    piece = cv2.equalizeHist(piece) if rng.random() < 0.5 else _stretched(piece)
    turn = cv2.getRotationMatrix2D((size / 2, size / 2), rng.uniform(0, 360), 1)
    return cv2.warpAffine(piece, turn, (_SIDE, _SIDE), borderMode=cv2.BORDER_REFLECT)


def _pattern(rng: np.random.Generator) -> np.ndarray:
    """Stripes, checks or dots, a little bent as on cloth."""
    y, x = np.indices((_SIDE, _SIDE), np.float32)
    places = (x + 1j * y) * np.exp(2j * math.pi * rng.random()).item()
    places += rng.uniform(0, 4) * np.sin(places.imag / rng.uniform(6, 25))
    pitch = math.exp(rng.uniform(-0.7, 1.6))
    first, second = np.sin(places.real / pitch), np.sin(places.imag / pitch / rng.uniform(0.7, 1.4))
    kinds = first, first * second, np.sign(first) + np.sign(second), first + second - 0.8
    return _stretched(np.tanh(kinds[rng.integers(len(kinds))] * rng.uniform(1, 6)))


def _stretched(values: np.ndarray) -> np.ndarray:
    return cv2.normalize(values, values.copy(), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
