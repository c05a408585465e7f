"""Drawing faces, and the turns and mirrorings in which they are shown."""

import numpy as np

from nosepose.datamodules.augment.settings import AugmentSettings
from nosepose.datasets.labels import Labels, paper_views


def balancing_weights(labels: Labels, balance: float) -> np.ndarray:
    """Rare poses weigh more: their bin's count to the power of -balance."""
    bins = np.nan_to_num([np.abs(labels.axis("yaw")), labels.axis("pitch").clip(-45, 45)]) / 15
    _, which, counts = np.unique(bins.round().T, axis=0, return_inverse=True, return_counts=True)
    # The floor keeps a few odd labels from being drawn without end.
    return np.maximum(counts[which.ravel()], len(which) / 200) ** -balance


def draw_weighted(cumulative: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Indices, from weights summed beforehand: rng.choice would sum them for every batch."""
    return np.searchsorted(cumulative, rng.random(count) * cumulative[-1])


def draw_views(
    augment: AugmentSettings, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Turns in degrees, and whether to mirror."""
    views = np.array(paper_views(augment.folds))
    turns, mirrors = views[rng.integers(len(views), size=count)].T
    return turns + rng.laplace(0, augment.turn, count), mirrors.astype(bool)
