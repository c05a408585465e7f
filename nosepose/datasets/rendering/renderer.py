"""Pictures of a 3D head in a known pose.

The projection is orthographic, so the angles are relative to the line of sight wherever the head
stands in the picture, as in the real datasets.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from nosepose.datasets.rendering.head import head
from nosepose.datasets.rendering.meshes import rasterise, vertex_normals
from nosepose.geometry.rotations import angles_to_rotations

VERSION = 1
"""Part of each picture's fingerprint: raise it when the pixels change, to renew cached crops."""
SIZE = (128, 128)
SUPERSAMPLING = 2
SHADOW_MAP_SIDE = 64


def render(
    angles: ArrayLike,
    look: int = 0,
    size: tuple[int, int] = SIZE,
    tip: tuple[float, float] | None = None,
    face_size: float = 72,
    background: ArrayLike | None = None,
) -> np.ndarray:
    """A uint8 RGB picture, `size` = (width, height), of a head at (yaw, pitch, roll) degrees.

    `look` seeds the shape, skin, light and background, none of which follows the pose. The nose
    tip lands on the pixel `tip`, by default the centre, and H is `face_size` pixels.
    `background` is an RGB colour or a picture of the same size to draw over.
    """
    width, height = size
    rng = np.random.default_rng(look)
    model = head()
    weights = rng.uniform(-1, 1, len(model.variations)).astype(np.float32)
    shape = model.vertices + np.tensordot(weights, model.variations, 1)
    vertices = shape @ angles_to_rotations(angles).T.astype(np.float32)
    colours = _shade(vertices, _paint(rng), rng)

    scene = _clutter(width, height, rng)
    if background is not None:
        scene[:] = background
    n = SUPERSAMPLING
    canvas = cv2.resize(scene, None, fx=n, fy=n, interpolation=cv2.INTER_NEAREST)
    x, y = tip or ((width - 1) / 2, (height - 1) / 2)
    _draw(vertices, n * face_size, (n * x + (n - 1) / 2, n * y + (n - 1) / 2), colours, canvas)
    picture = cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(picture, (3, 3), rng.uniform(0.2, 0.6))


def face_extents(angles: ArrayLike) -> np.ndarray:
    """...×4 boxes around the average face from brow to chin, in face sizes from the nose tip."""
    projected = angles_to_rotations(angles)[..., :2, :] @ _outline().T
    return np.concatenate([projected.min(-1), projected.max(-1)], -1)


@cache
def _outline() -> np.ndarray:
    """The outermost points of the face, which alone decide its box."""
    face = head().vertices[head().face]
    directions = np.random.default_rng(0).normal(size=(3, 400))
    return face[np.unique((face @ directions).argmax(0))]


def _draw(
    vertices: np.ndarray,
    scale: float,
    tip: tuple[float, float],
    colours: np.ndarray,
    canvas: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the vertices in pixels and the depth of each pixel."""
    points = vertices * np.float32(scale) + np.array([*tip, 0], np.float32)
    depths = np.full(canvas.shape[:2], 1e9, np.float32)
    rasterise(points, head().triangles, colours, canvas, depths)
    return points, depths


def _paint(rng: np.random.Generator) -> np.ndarray:
    """V×3 surface colours from 0 to 1."""
    skin = np.array([0.36, 0.23, 0.17]) + rng.random() ** 0.7 * np.array([0.6, 0.56, 0.52])
    skin *= rng.uniform(0.96, 1.04, 3)
    hair = np.array([0.7, 0.55, 0.4]) * rng.uniform(0.3, 1) ** 2
    stubble = rng.uniform(0.2, 0.9) * (rng.random() < 0.25)
    palette = {
        "skin": skin,
        "flush": skin * (1 - rng.random() * np.array([0, 0.13, 0.1])),
        "beard": skin + stubble * (hair - skin),
        "lips": skin * (np.array([0.88, 0.66, 0.7]) * rng.uniform(0.85, 1.1)),
        "eyes": 0.5 + 0.35 * skin,
        "irises": rng.uniform(0.08, 0.2, 3),
        "hair": hair,
        "openings": skin * np.array([1, 0.7, 0.7]) * rng.uniform(0.15, 0.4),
        "clothes": rng.uniform(0.05, 0.9, 3),
    }
    colours = _coverage() @ np.array([palette[n] for n in ("skin", *head().regions)], np.float32)
    blemishes = rng.random((len(colours), 1), np.float32) - 0.5
    return colours * (1 + rng.uniform(0.02, 0.1) * blemishes)


@cache
def _coverage() -> np.ndarray:
    """V×(1 + regions) shares of bare skin and of each region, painted over the earlier ones."""
    shares = np.ones((len(head().vertices), 1), np.float32)
    for region in head().regions.values():
        shares = np.column_stack([shares * (1 - region[:, None]), region])
    return shares


def _shade(vertices: np.ndarray, colours: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """V×3 colours from 0 to 255 under a sky and one lamp that casts shadows."""
    normals = vertex_normals(vertices, head().triangles)
    lamp = angles_to_rotations([rng.uniform(-65, 65), rng.uniform(-15, 50), 0]).astype(np.float32)
    to_lamp = -lamp[:, 2]
    halfway = to_lamp - np.array([0, 0, 1], np.float32)
    halfway /= np.linalg.norm(halfway)
    lit = _unshadowed((vertices + 0.025 * normals) @ lamp)
    ambient = rng.uniform(0.25, 0.65)
    sky = head().openness * (0.75 - 0.2 * normals[:, 1] - 0.2 * normals[:, 2])
    light = ambient * sky + (1 - ambient) * lit * np.maximum(normals @ to_lamp, 0)
    gloss = rng.uniform(0.02, 0.16) * lit * np.maximum(normals @ halfway, 0.1) ** 24
    exposure = (255 * rng.uniform(0.85, 1.15) * rng.uniform(0.95, 1.05, 3)).astype(np.float32)
    return np.clip((colours * light[:, None] ** 0.75 + gloss[:, None]) * exposure, 1, 254)


def _unshadowed(vertices: np.ndarray) -> np.ndarray:
    """How much of a lamp that shines along z reaches each vertex."""
    side, scale = SHADOW_MAP_SIDE, SHADOW_MAP_SIDE / 1.4
    no_colour = np.empty((side, side, 0), np.uint8)
    points, depths = _draw(vertices, scale, (side / 2, side / 2), vertices, no_colour)
    # Shadows are cast only around the nose: beyond the map, everything is lit.
    nearest = cv2.remap(
        depths, points[None, :, 0], points[None, :, 1], cv2.INTER_LINEAR, borderValue=(1e9,)
    )[0]
    return np.clip(1.3 - (points[:, 2] - nearest) / (0.1 * scale), 0, 1)


def _clutter(width: int, height: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth colour with hard-edged shapes, so that an edge alone does not give a nose away."""
    cells = rng.integers(2, 7)
    wash = rng.uniform(30, 225) + rng.normal(0, 30, (cells, cells, 1))
    wash = np.clip(wash + rng.normal(0, 15, (cells, cells, 3)), 0, 255).astype(np.uint8)
    scene = cv2.resize(wash, (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(8)):
        corners = (rng.uniform(-0.2, 1.2, (3, 2)) * (width, height)).astype(np.int32)
        colour = rng.uniform(20, 190) + rng.uniform(0, 60, 3)
        cv2.fillConvexPoly(scene, corners, colour.tolist())
    return scene
