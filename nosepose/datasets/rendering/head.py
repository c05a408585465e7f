"""A sculpted 3D head, and the ways in which its shape and colouring vary.

Lengths are in face sizes (H), from the nose tip, on the image axes of a head that faces the
camera: x right, y down, z away. The head is symmetric, so only its right half is described.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from nosepose.datasets.rendering.meshes import surface_net, vertex_normals

Triple = tuple[float, float, float]
ADD, CARVE = 1, -1

# Ellipsoids, applied in order: centre, radii, the width of the blend with what is there, action.
PARTS: dict[str, tuple[Triple, Triple, float, int]] = {
    "skull": ((0, -0.50, 0.90), (0.58, 0.62, 0.74), 0.01, ADD),
    "face": ((0, 0.02, 0.66), (0.49, 0.58, 0.49), 0.10, ADD),
    "neck": ((0, 0.85, 1.00), (0.37, 1.30, 0.38), 0.10, ADD),
    "chest": ((0, 1.60, 1.10), (1.10, 0.62, 0.60), 0.20, ADD),
    "chin": ((0, 0.49, 0.33), (0.17, 0.13, 0.16), 0.14, ADD),
    "cheek": ((0.26, -0.04, 0.41), (0.17, 0.17, 0.17), 0.08, ADD),
    "brow": ((0.17, -0.43, 0.30), (0.22, 0.07, 0.11), 0.08, ADD),
    "eye socket": ((0.25, -0.28, 0.19), (0.17, 0.09, 0.12), 0.08, CARVE),
    "eye": ((0.245, -0.28, 0.37), (0.125, 0.08, 0.10), 0.02, ADD),
    "ear": ((0.56, -0.14, 0.97), (0.06, 0.21, 0.12), 0.03, ADD),
    "mouth": ((0, 0.22, 0.31), (0.22, 0.19, 0.18), 0.05, ADD),
    "upper lip": ((0, 0.23, 0.215), (0.17, 0.036, 0.11), 0.025, ADD),
    "lower lip": ((0, 0.30, 0.225), (0.15, 0.042, 0.11), 0.015, ADD),
    "bridge": ((0, -0.04, 0.19), (0.078, 0.35, 0.135), 0.06, ADD),
    "tip": ((0, 0, 0.08), (0.078, 0.066, 0.08), 0.03, ADD),
    "septum": ((0, 0.055, 0.11), (0.024, 0.035, 0.08), 0.02, ADD),
    "wing": ((0.093, 0.024, 0.15), (0.06, 0.056, 0.075), 0.018, ADD),
    "nostril": ((0.064, 0.074, 0.115), (0.03, 0.03, 0.043), 0.014, CARVE),
}
BRIDGE_SLOPE = 0.42


@dataclass(frozen=True)
class Head:
    vertices: np.ndarray
    triangles: np.ndarray
    variations: np.ndarray
    """K×V×3 displacements, each at its plausible extreme. None moves the tip."""
    openness: np.ndarray
    """The share of the ambient light that reaches each vertex."""
    regions: dict[str, np.ndarray]
    """How much each vertex belongs to the lips, the hair and so on, from 0 to 1."""
    face: np.ndarray
    """The indices of the vertices from brow to chin, in front of the ears."""


@cache
def head() -> Head:
    across = _ticks(0.006, 1.2, fine=(0, 0.14))
    axes = [
        np.concatenate([-across[::-1], across]),
        _ticks(-1.25, 2.35, fine=(-0.05, 0.12)),
        _ticks(-0.05, 1.8, fine=(0, 0.2)),
    ]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), -1).astype(np.float32)
    vertices, triangles = surface_net(grid, _distances(grid))
    # A step along the normal gets as far from the surface as it is long, except in a crease.
    clearance = _distances(vertices + 0.05 * vertex_normals(vertices, triangles)) / 0.05
    tip = vertices[vertices[:, 2].argmin()] * np.array([0, 1, 1], np.float32)
    _, y, z = vertices.T
    return Head(
        vertices - tip,
        triangles,
        _variations(vertices - tip),
        np.clip(0.45 + 0.55 * clearance, 0.25, 1),
        _regions(vertices),
        np.flatnonzero((y > -0.43) & (y < 0.61) & (z < 0.75 - 0.4 * np.maximum(y, 0))),
    )


def _ticks(start: float, stop: float, fine: tuple[float, float]) -> np.ndarray:
    """Grid lines about a pixel apart on the nose and sparser with the distance from it."""
    ticks = [start]
    while ticks[-1] < stop:
        away = max(fine[0] - ticks[-1], ticks[-1] - fine[1], 0)
        ticks.append(ticks[-1] + 0.016 + 0.04 * away + 0.12 * away**2)
    return np.array(ticks)


def _distances(points: np.ndarray) -> np.ndarray:
    """Roughly how far each point lies outside the head."""
    x, y, z = np.moveaxis(points, -1, 0).copy()
    solid = np.full_like(x, 9)
    for name, (centre, radii, blend, action) in PARTS.items():
        depth = z + BRIDGE_SLOPE * (y - centre[1]) + 0.03 if name == "bridge" else z
        u, v, w = (
            ((p - c) / r) ** 2 for p, c, r in zip((abs(x), y, depth), centre, radii, strict=True)
        )
        level = np.sqrt(u + v + w)
        slope = np.sqrt(u / radii[0] ** 2 + v / radii[1] ** 2 + w / radii[2] ** 2)
        part = level * (level - 1) / (slope + 1e-9)
        if name == "bridge":
            part = np.maximum(part, y - 0.03)
        fillet = np.maximum(blend - abs(action * solid - part), 0) ** 2 / (4 * blend)
        solid = action * (np.minimum(action * solid, part) - fillet)
    return solid


def _spread(vertices: np.ndarray, centre: Triple, radii: Triple) -> np.ndarray:
    """The squared distance from a centre or its mirror image, in radii."""
    folded = np.column_stack([abs(vertices[:, 0]), vertices[:, 1:]])
    return (((folded - centre) / radii) ** 2).sum(1)


def _variations(vertices: np.ndarray) -> np.ndarray:
    def near(centre: Triple, radii: Triple) -> np.ndarray:
        return np.exp(-_spread(vertices, centre, radii))

    x, y, z = vertices.T
    nose = near((0, 0, 0.08), (0.22, 0.22, 0.2))
    behind_tip = np.tanh(z / 0.16)
    moves = {
        "nose width": (0, 0.28 * x * nose),
        "wing flare": (0, 0.2 * x * near((0.12, 0.03, 0.15), (0.08, 0.08, 0.1))),
        "wing height": (1, 0.018 * near((0.12, 0.03, 0.15), (0.07, 0.08, 0.1))),
        "tip width": (0, 0.25 * x * near((0, 0, 0), (0.1, 0.1, 0.1))),
        "bridge width": (0, 0.3 * x * near((0, -0.2, 0.13), (0.12, 0.15, 0.15))),
        "hump": (2, 0.024 * near((0, -0.17, 0.09), (0.08, 0.1, 0.12))),
        "root depth": (2, 0.025 * near((0, -0.33, 0.18), (0.1, 0.1, 0.15))),
        "projection": (2, 0.032 * behind_tip),
        "upturn": (1, 0.024 * behind_tip),
        "nose length": (1, 0.1 * y * near((0, -0.3, 0.3), (9, 0.35, 9))),
        "lips": (2, 0.025 * near((0, 0.26, 0.12), (0.2, 0.1, 0.2))),
        "chin": (2, 0.05 * near((0, 0.55, 0.2), (0.3, 0.2, 0.3))),
        "cheeks": (2, 0.03 * near((0.28, 0, 0.28), (0.13, 0.2, 0.2))),
        "face width": (0, 0.08 * x),
    }
    variations = np.zeros((len(moves), *vertices.shape), np.float32)
    for variation, (axis, shift) in zip(variations, moves.values(), strict=True):
        variation[:, axis] = shift
    return variations


def _regions(vertices: np.ndarray) -> dict[str, np.ndarray]:
    def patch(centre: Triple, radii: Triple, sharpness: float = 2.0) -> np.ndarray:
        return 0.5 + sharpness * (1 - np.sqrt(_spread(vertices, centre, radii)))

    _, y, z = vertices.T
    hairline = np.interp(z, [0.3, 0.65, 0.8, 1.1, 1.3], [-0.8, -0.6, -0.38, -0.36, 0.2])
    regions = {
        "flush": np.maximum(
            patch((0.3, 0, 0.27), (0.14, 0.12, 0.2), 0.5), patch((0, 0, 0), (0.1, 0.1, 0.1), 0.5)
        ),
        "beard": np.maximum(
            patch((0, 0.165, 0.15), (0.22, 0.05, 0.15)), patch((0, 0.55, 0.4), (0.5, 0.25, 0.45))
        ),
        "lips": patch((0, 0.268, 0.15), (0.19, 0.06, 0.2)),
        "eyes": patch((0.245, -0.28, 0.3), (0.1, 0.036, 0.15)),
        "irises": patch((0.24, -0.28, 0.28), (0.045, 0.045, 0.1)),
        "hair": np.maximum(
            0.5 + 12 * (hairline - y), patch((0.25, -0.42, 0.25), (0.17, 0.035, 0.2))
        ),
        "openings": np.maximum(
            patch((0.064, 0.06, 0.115), (0.034, 0.032, 0.046)),
            patch((0, 0.263, 0.15), (0.19, 0.013, 0.2), 0.7),
        ),
        "clothes": 0.5 + 8 * (y - 1.0),
    }
    return {name: np.clip(share, 0, 1).astype(np.float32) for name, share in regions.items()}
