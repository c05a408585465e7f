"""Dividing records so that no photo and no person falls on both sides."""

import logging
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.model_selection import GroupKFold

from nosepose.datasets.records import SPLITS, Record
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
    """Keep the splits that the dataset prescribes and draw those that it lacks.

    `val` and `test` are shares of all the records if below 1, else numbers of records.
    """
    groups = group_ids(records)
    names = _prescribed(records, groups)
    rng = np.random.default_rng(seed)
    _draw(names, groups, "test", test, np.flatnonzero(names == ""), rng)
    names[names == ""] = "train"
    _draw(names, groups, "val", val, np.flatnonzero(names == "train"), rng)
    return _gather(records, names[groups])


def fold(records: Sequence[Record], folds: int, index: int, val: float, seed: int) -> Splits:
    """One fold of a grouped cross-validation, which sets any prescribed splits aside."""
    groups = group_ids(records)
    names = np.full(groups.max() + 1, "train")
    if len(names) < folds:
        raise InputError(f"folds={folds} needs as many people or photos; there are {len(names)}")
    parts = GroupKFold(folds, shuffle=True, random_state=seed).split(groups, groups=groups)
    names[groups[list(parts)[index][1]]] = "test"
    rng = np.random.default_rng([seed, index])
    _draw(names, groups, "val", val, np.flatnonzero(names == "train"), rng)
    return _gather(records, names[groups])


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
    rng: np.random.Generator,
) -> None:
    """Give `name` to whole groups from `pool`, as near to `amount` as leaves one to train on."""
    wanted = amount * len(groups) if amount < 1 else amount
    if not amount or name in names or len(pool) < 2:
        return
    if amount >= (available := np.isin(groups, pool).sum()):
        raise InputError(f"dataset.{name}={amount:g} leaves none of {available} faces to train on")
    order = rng.permutation(pool)[:-1]
    totals = np.bincount(groups)[order].cumsum()
    names[order[: np.abs(totals - wanted).argmin() + 1]] = name


def _gather(records: Sequence[Record], names: np.ndarray) -> Splits:
    return {name: [records[i] for i in np.flatnonzero(names == name).tolist()] for name in SPLITS}
