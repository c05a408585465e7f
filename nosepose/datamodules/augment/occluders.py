"""Random shapes laid over a face. They know where the nose is, but nothing of the pose."""

import math
from collections.abc import Callable

import cv2
import numpy as np

Fill = np.ndarray | Callable[[], np.ndarray]
"""A texture to blend with flat tones, or a maker of ready pictures of the size of the image."""


def occlude(
    image: np.ndarray,
    nose_box: np.ndarray,
    texture: Fill,
    rng: np.random.Generator,
    reach: float,
    hide_nose: bool = False,
    most: int = 4,
) -> None:
    """Cover parts of a grey image in place, with flat tones and pieces of `texture`.

    Shapes lie up to `reach` nose boxes from the tip and spare it, unless `hide_nose`.
    """
    tip, side = (nose_box[:2] + nose_box[2:]) / 2, nose_box[2] - nose_box[0]
    for _ in range(1 if hide_nose else rng.integers(1, most + 1)):
        outline = _outline(rng) * side * rng.uniform(0.25, 0.75 * reach + 0.25)
        direction = rng.uniform(0, 2 * math.pi)
        away = np.array([math.cos(direction), math.sin(direction)])
        if hide_nose:
            outline = outline * 1.5 + away * side * 0.1
        else:
            gap = side * (0.1 + 0.45 * reach * rng.random() ** (1 + reach / 2))
            outline += away * (gap - (outline @ away).min())
        _fill(image, np.rint(outline + tip).astype(np.int32), texture, rng)


def leave_keyhole(
    image: np.ndarray,
    nose_box: np.ndarray,
    texture: Fill,
    rng: np.random.Generator,
    reach: float,
) -> None:
    """Cover much of a grey image in place, with large shapes that pass behind a random opening."""
    tip, side = (nose_box[:2] + nose_box[2:]) / 2, nose_box[2] - nose_box[0]
    bare = image.copy()
    for _ in range(rng.integers(2, int(4 + 2 * reach))):
        radius = side * reach * math.exp(rng.uniform(-1.3, 0.3))
        direction = rng.uniform(0, 2 * math.pi)
        distance = 0.8 * radius + side * reach * rng.uniform(0, 0.55)
        centre = tip + distance * np.array([math.cos(direction), math.sin(direction)])
        _fill(image, np.rint(_outline(rng) * radius + centre).astype(np.int32), texture, rng)
    # The nose lies mostly above its tip.
    centre = tip + side * (rng.normal(0, 0.08, 2) - [0, 0.12])
    opening = _outline(rng, variety=0.2) * side * rng.uniform(0.3, 0.5) + centre
    mask = cv2.fillPoly(np.zeros_like(image), [np.rint(opening).astype(np.int32)], (255,))
    np.copyto(image, bare, where=mask > 0)


def hide_behind_edge(
    image: np.ndarray, nose_box: np.ndarray, texture: Fill, rng: np.random.Generator
) -> None:
    """Cover one side of a grey image in place, to just past the nose, as a book or a mask does."""
    tip, side = (nose_box[:2] + nose_box[2:]) / 2, nose_box[2] - nose_box[0]
    past, far = rng.uniform(0.3, 0.65), rng.uniform(1.3, 3)
    corners = np.array([-far - past * 1j, far - past * 1j, far + far * 1j, -far + far * 1j])
    corners *= side * np.exp(1j * rng.laplace(0, 0.4))  # mostly from below
    _fill(image, np.rint(corners.view(float).reshape(-1, 2) + tip).astype(np.int32), texture, rng)


def _outline(rng: np.random.Generator, variety: float = 0.5) -> np.ndarray:
    """A polygon or a smooth blob about the origin, from round to a thin bar."""
    corners = (3, 4, 5, 7, 16, 16)[rng.integers(6)]
    angles = (np.arange(corners) + rng.random(corners) * 0.6) * (2 * math.pi / corners)
    radii = 1 + rng.uniform(0, 0.25) * np.sin(angles * rng.integers(2, 5))
    stretch = math.exp(rng.normal(0, variety))
    points = radii * (stretch * np.cos(angles) + 1j * np.sin(angles) / stretch)
    points *= np.exp(2j * math.pi * rng.random())
    return points.view(float).reshape(-1, 2)


def _fill(image: np.ndarray, outline: np.ndarray, texture: Fill, rng: np.random.Generator) -> None:
    if callable(texture):
        np.copyto(image, texture(), where=cv2.fillPoly(np.zeros_like(image), [outline], (1,)) > 0)
        return
    tone = int(256 * rng.random() ** 1.5)
    if rng.random() < 0.5:
        cv2.fillPoly(image, [outline], (tone,), cv2.LINE_AA)
        return
    mask = cv2.fillPoly(np.zeros_like(image), [outline], (255,))
    height, width = (rng.uniform(0.2, 0.7) * np.array(texture.shape)).astype(int) + 1
    top, left = rng.integers(0, np.array(texture.shape) - (height, width) + 1)
    piece = cv2.resize(texture[top : top + height, left : left + width], image.shape[::-1])
    weight = rng.uniform(0.3, 1)
    np.copyto(image, cv2.addWeighted(piece, weight, piece, 0, tone * (1 - weight)), where=mask > 0)
