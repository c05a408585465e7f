"""Dividing records so that no photo and no person falls on both sides."""

import logging
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.model_selection import GroupKFold

from nosepose.datasets.records import SPLITS, Record
from nosepose.datasets.splits.balance import pose_counts, rebalanced
from nosepose.errors import InputError

log = logging.getLogger(__name__)

Splits = dict[str, list[Record]]


def group_ids(records: Sequence[Record]) -> np.ndarray:
    """One number for all records that are linked by a person or by a picture's content."""
    links = DisjointSet(record.picture.fingerprint for record in records)
    for record in records:
        if record.group is not None:
            links.add(record.group)
            links.merge(record.group, record.picture.fingerprint)
    numbers: dict[object, int] = {}
    roots = (links[record.picture.fingerprint] for record in records)
    return np.array([numbers.setdefault(root, len(numbers)) for root in roots], int)


def split(records: Sequence[Record], val: float, test: float, seed: int) -> Splits:
    """Keep the splits that the dataset prescribes and draw those that it lacks, alike in poses.

    `val` and `test` are shares of all the records if below 1, else numbers of records.
    """
    groups = group_ids(records)
    names = _prescribed(records, groups)
    rng, counts = np.random.default_rng(seed), pose_counts(records, groups)
    _draw(names, groups, "test", test, np.flatnonzero(names == ""), counts, rng)
    names[names == ""] = "train"
    _draw(names, groups, "val", val, np.flatnonzero(names == "train"), counts, rng)
    return _gather(records, names[groups])


def fold(records: Sequence[Record], folds: int, index: int, val: float, seed: int) -> Splits:
    """One fold of a grouped cross-validation, which sets any prescribed splits aside."""
    groups = group_ids(records)
    names = np.full(groups.max() + 1, "train")
    if len(names) < folds:
        raise InputError(f"folds={folds} needs as many people or photos; there are {len(names)}")
    counts = pose_counts(records, groups)
    names[_folds(groups, folds, counts, seed)[index]] = "test"
    rng = np.random.default_rng([seed, index])
    _draw(names, groups, "val", val, np.flatnonzero(names == "train"), counts, rng)
    return _gather(records, names[groups])


def _folds(
    groups: np.ndarray, folds: int, counts: np.ndarray | None, seed: int
) -> list[np.ndarray]:
    """The groups that each fold tests."""
    drawn = GroupKFold(folds, shuffle=True, random_state=seed).split(groups, groups=groups)
    parts = [np.unique(groups[tested]) for _, tested in drawn]
    if counts is None:
        return parts
    rng, left, balanced = np.random.default_rng(seed), np.concatenate(parts), []
    for done, part in enumerate(parts[:-1]):
        left = rebalanced(left, len(part), 1 / (folds - done), counts, rng)
        tested, left = np.split(left, [len(part)])
        balanced.append(tested)
    return [*balanced, left]


def _prescribed(records: Sequence[Record], groups: np.ndarray) -> np.ndarray:
    """Each group's split, or ''. Copies of a photo under other names go with the earliest split."""
    _refuse_overlap(records)
    given = np.array([record.split or "" for record in records])
    names = np.full(groups.max() + 1, "", "U5")
    for name in reversed(SPLITS):
        names[groups[given == name]] = name
    if moved := ((given != "") & (given != names[groups])).sum():
        log.warning(
            f"Moved {moved} faces out of val or test: copies of their photos are trained on"
        )
    return names


def _refuse_overlap(records: Sequence[Record]) -> None:
    first: dict[object, Record] = {}
    for record in records:
        for shared in (record.picture, record.group):
            if record.split and shared:
                other = first.setdefault(shared, record)
                if other.split != record.split:
                    raise InputError(
                        f"{record.origin} is in {record.split} and {other.origin} in "
                        f"{other.split}, but both show {shared}; give them the same split"
                    )


def _draw(
    names: np.ndarray,
    groups: np.ndarray,
    name: str,
    amount: float,
    pool: np.ndarray,
    counts: np.ndarray | None,
    rng: np.random.Generator,
) -> None:
    """Give `name` to whole groups from `pool`, as near to `amount` as leaves one to train on."""
    wanted = amount * len(groups) if amount < 1 else amount
    if not amount or name in names or len(pool) < 2:
        return
    if amount >= (available := np.isin(groups, pool).sum()):
        raise InputError(f"dataset.{name}={amount:g} leaves none of {available} faces to train on")
    order = rng.permutation(pool)
    totals = np.bincount(groups)[order[:-1]].cumsum()
    size = int(np.abs(totals - wanted).argmin()) + 1
    if counts is not None:
        # A generator of its own leaves the next draw as it would be without balancing.
        order = rebalanced(order, size, min(wanted / available, 1), counts, *rng.spawn(1))
    names[order[:size]] = name


def _gather(records: Sequence[Record], names: np.ndarray) -> Splits:
    return {name: [records[i] for i in np.flatnonzero(names == name).tolist()] for name in SPLITS}
