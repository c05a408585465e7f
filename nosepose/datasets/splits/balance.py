"""Choosing people so that both sides of a split have the same mix of poses."""

from collections.abc import Sequence

import numpy as np

from nosepose.datasets.records import Record

BIN_DEGREES = 15
_MOST_SWAPS = 200
_CANDIDATES = 256


def pose_counts(records: Sequence[Record], groups: np.ndarray) -> np.ndarray | None:
    """Groups × bins of yaw, then of pitch. None unless some person is in several pictures."""
    pictures = {(r.group, r.picture.fingerprint) for r in records if r.group}
    if len(pictures) == len({person for person, _ in pictures}):
        return None
    parts = []
    for angles in np.array([record.angles[:2] for record in records], float).T:
        bins, members = np.unique(np.rint(angles / BIN_DEGREES), return_inverse=True)
        parts.append(np.zeros((groups.max() + 1, len(bins))))
        np.add.at(parts[-1], (groups, members), 1)
    return np.hstack(parts)


def rebalanced(
    order: np.ndarray, size: int, share: float, counts: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """`order` after swaps that give its first `size` groups about `share` of every pose.

    It stops once they are as even as faces drawn one by one would be, so the draw stays random.
    """
    order, totals = order.copy(), counts[order].sum(0)
    wanted = share * totals[totals > 0]
    # In these units the squared distance from the wanted counts is Pearson's chi-squared.
    scaled, target = counts[:, totals > 0] / np.sqrt(wanted), np.sqrt(wanted)
    for _ in range(_MOST_SWAPS):
        excess = scaled[order[:size]].sum(0) - target
        if (misfit := excess @ excess) <= len(wanted) * (1 - share):
            break
        inside = rng.permutation(size)[:_CANDIDATES]
        outside = size + rng.permutation(len(order) - size)[:_CANDIDATES]
        without, added = excess - scaled[order[inside]], scaled[order[outside]]
        misfits = (without**2).sum(1)[:, None] + 2 * without @ added.T + (added**2).sum(1)
        if misfits.min() > misfit - 1e-6:
            break
        row, column = np.unravel_index(misfits.argmin(), misfits.shape)
        pair = [inside[row], outside[column]]
        order[pair] = order[pair[::-1]]
    return order
