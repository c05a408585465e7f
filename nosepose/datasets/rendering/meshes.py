"""Triangle meshes: making one from a solid, and drawing it with a depth buffer."""

import numba
import numpy as np


def surface_net(points: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and triangles where signed distances on an X×Y×Z grid of points cross zero.

    Each cell that the surface enters gets one vertex, and each crossed edge joins its four cells.
    The solid must not touch the grid's sides. Triangles wind about their outward normals.
    """
    inside, steps = distances < 0, np.eye(3, dtype=int)
    quads, crossings = [], []
    for axis in range(3):
        edges = np.argwhere(np.diff(inside, axis=axis))
        start, end = tuple(edges.T), tuple((edges + steps[axis]).T)
        share = distances[start] / (distances[start] - distances[end])
        crossings.append(points[start] + share[:, None] * (points[end] - points[start]))
        u, v = steps[axis - 2], steps[axis - 1]
        around = edges[:, None] - np.array([u + v, v, 0 * u, u])
        cells = np.ravel_multi_index(tuple(around.T), inside.shape).T
        quads.append(np.where(inside[start][:, None], cells, cells[:, ::-1]))
    _, corners, counts = np.unique(np.concatenate(quads), return_inverse=True, return_counts=True)
    vertices = np.zeros((len(counts), 3))
    np.add.at(vertices, corners, np.concatenate(crossings)[:, None])
    triangles = corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return (vertices / counts[:, None]).astype(np.float32), triangles.astype(np.uint32)


@numba.njit(cache=True, fastmath=True)
def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    normals = np.zeros_like(vertices)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for k, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            area = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            area -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            normals[a, k] += area
            normals[b, k] += area
            normals[c, k] += area
    for v in range(len(normals)):
        scale = 1 / np.sqrt(normals[v, 0] ** 2 + normals[v, 1] ** 2 + normals[v, 2] ** 2 + 1e-30)
        for k in range(3):
            normals[v, k] *= scale
    return normals


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def rasterise(
    points: np.ndarray,
    triangles: np.ndarray,
    colours: np.ndarray,
    image: np.ndarray,
    depths: np.ndarray,
) -> None:
    """Paint the triangles that lie nearer than `depths` into `image`, and update `depths`.

    `points` are in pixels, with z away. An image with no channels makes this a depth-only pass.
    """
    height, width = depths.shape
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, bx, cx = points[a, 0], points[b, 0], points[c, 0]
        ay, by, cy = points[a, 1], points[b, 1], points[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area > -1e-9:  # faces away
            continue
        left = max(int(np.ceil(min(ax, bx, cx))), 0)
        right = min(int(np.floor(max(ax, bx, cx))) + 1, width)
        top = max(int(np.ceil(min(ay, by, cy))), 0)
        bottom = min(int(np.floor(max(ay, by, cy))) + 1, height)
        for y in range(top, bottom):
            for x in range(left, right):
                dx, dy = np.float32(x) - ax, np.float32(y) - ay
                wb = (dx * (cy - ay) - dy * (cx - ax)) / area
                wc = (dy * (bx - ax) - dx * (by - ay)) / area
                wa = np.float32(1) - wb - wc
                if min(wa, wb, wc) < -1e-4:  # the slack closes cracks along shared edges
                    continue
                depth = wa * points[a, 2] + wb * points[b, 2] + wc * points[c, 2]
                if depth < depths[y, x]:
                    depths[y, x] = depth
                    for k in range(image.shape[2]):
                        colour = wa * colours[a, k] + wb * colours[b, k] + wc * colours[c, k]
                        image[y, x, k] = colour
