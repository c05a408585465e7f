"""The RBF kernel, in two steps so that one matrix of distances serves every gamma."""

import numpy as np

_MEDIAN_ROWS = 1000


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """N×M, from N×D and M×D features. Passing one array twice halves the work."""
    distances = a @ b.T
    distances *= -2
    distances += np.einsum("ij,ij->i", a, a)[:, None]
    distances += np.einsum("ij,ij->i", b, b)
    return np.maximum(distances, 0, out=distances)


def median_distance(distances: np.ndarray) -> float:
    """The unit of gamma, from the N×N squared distances. It is 1 if most crops are the same."""
    # Random rows, because a stride could fall in step with the mirrored and turned copies.
    rows = np.random.default_rng(0).permutation(len(distances))[:_MEDIAN_ROWS]
    others = rows[:, None] != np.arange(len(distances))
    return float(np.median(distances[rows][others])) or 1.0


def rbf(distances: np.ndarray, gamma: float, unit: float) -> np.ndarray:
    """exp(-gamma × distances / unit) in float64, which libsvm reads without a copy."""
    kernel = np.multiply(distances, -gamma / unit, dtype=np.float64)
    return np.exp(kernel, out=kernel)
