"""Choosing each axis's descriptor, grid, C and gamma by grouped cross-validation."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.model_selection import GroupKFold

from nosepose.errors import InputError
from nosepose.svm.classifier import AxisSvm, Candidate, SvmClassifier, crop_distances, solve
from nosepose.svm.descriptors import GRADIENT, descriptor_length
from nosepose.svm.kernel import median_distance, rbf
from nosepose.workers import core_count

MAX_CROPS = 12_000
"""The final fit holds 12 bytes for each pair of crops: 1.7 GB at this limit."""
SCREEN_CROPS = 1200
TUNE_CROPS = 4000
FINALISTS = 6

_START_COST = 32
_START_GAMMA = 1
_MAX_THREADS = 4
"""Each thread holds its fold's kernel, about 100 MB."""

log = logging.getLogger(__name__)


def fit_svm(
    crops: np.ndarray,
    labels: Mapping[str, np.ndarray],
    groups: np.ndarray,
    views: np.ndarray,
    *,
    descriptors: Sequence[str],
    grids: Sequence[int],
    costs: Sequence[float],
    gammas: Sequence[float],
    folds: int,
    seed: int,
) -> tuple[SvmClassifier, list[dict[str, Any]]]:
    """The best SVM for each axis, fitted on all crops, and a row for each candidate tried.

    `labels` holds class indices by axis. Folds never share one of the `groups`. `views` says
    which copy of its face each crop is: 0 the original, higher ones mirrored or turned further.
    `gammas` are relative to 1 / the median squared distance.

    The full product of the options would take over an hour on AFW, so the search is staged:

    1. "screen": every descriptor and grid on SCREEN_CROPS crops, lowest views first, at the
       offered C and gamma nearest to 32 and 1;
    2. "finalists": the FINALISTS best again, on TUNE_CROPS crops;
    3. "gamma": every gamma for the best of those;
    4. "C": every C at the best gamma.

    The best candidate has the highest sum of strict and weak accuracy over all held-out crops,
    copies included; of equals, the one tried first. Screening scores come from fewer crops and
    are comparable only with each other. The winner's score is optimistic, being a maximum.
    """
    _check_options(crops.shape[1], descriptors, grids, costs, gammas, folds)
    _check_data(crops, labels, groups, views)
    order = _most_useful_first(groups, views, seed)
    screening, tuning = (
        _CrossValidation(crops, labels, groups, order[:limit], folds, seed)
        for limit in (SCREEN_CROPS, TUNE_CROPS)
    )

    cost, gamma = _nearest(costs, _START_COST), _nearest(gammas, _START_GAMMA)
    starts = dict.fromkeys(
        Candidate(descriptor, 1 if descriptor == GRADIENT else int(grid), cost, gamma)
        for descriptor in descriptors
        for grid in grids
    )
    log.info("SVM search: screening %d descriptors on %d crops", len(starts), len(screening.crops))
    for start in starts:
        for axis in labels:
            screening.score("screen", axis, [start])

    chosen = {}
    for axis in labels:
        log.info("SVM search: tuning %s on %d crops", axis, len(tuning.crops))
        tuning.score("finalists", axis, screening.ranking(axis)[:FINALISTS])
        best = tuning.ranking(axis)[0]
        tuning.score("gamma", axis, (replace(best, gamma=float(gamma)) for gamma in gammas))
        best = tuning.ranking(axis)[0]
        tuning.score("C", axis, (replace(best, cost=float(cost)) for cost in costs))
        chosen[axis] = tuning.ranking(axis)[0]

    rows = screening.rows({}) + tuning.rows(chosen)
    svms = {axis: AxisSvm.fit(crops, labels[axis], best) for axis, best in chosen.items()}
    return SvmClassifier(svms), rows


@dataclass(frozen=True)
class _Score:
    stage: str
    exact: int
    near: int
    """Crops at most one class off, the exact ones included."""


class _CrossValidation:
    """Scores candidates on fixed folds of the `members` of a training set."""

    def __init__(
        self,
        crops: np.ndarray,
        labels: Mapping[str, np.ndarray],
        groups: np.ndarray,
        members: np.ndarray,
        folds: int,
        seed: int,
    ) -> None:
        members = np.sort(members)
        self.crops = crops[members]
        self._labels = {axis: classes[members].astype(int) for axis, classes in labels.items()}
        count = min(folds, len(np.unique(groups[members])))
        splitter = GroupKFold(count, shuffle=True, random_state=seed)
        self._folds = list(splitter.split(members, groups=groups[members]))
        self._scores: dict[str, dict[Candidate, _Score]] = {axis: {} for axis in labels}
        self._described: tuple[str, int] | None = None

    def score(self, stage: str, axis: str, candidates: Iterable[Candidate]) -> None:
        """Cross-validate those of the candidates that have no score yet."""
        for candidate in candidates:
            if candidate not in self._scores[axis]:
                errors = self._errors(self._kernel(candidate), self._labels[axis], candidate.cost)
                exact, near = int((errors == 0).sum()), int((errors <= 1).sum())
                self._scores[axis][candidate] = _Score(stage, exact, near)

    def ranking(self, axis: str) -> list[Candidate]:
        scores = self._scores[axis]
        return sorted(scores, key=lambda tried: -scores[tried].exact - scores[tried].near)

    def rows(self, chosen: Mapping[str, Candidate]) -> list[dict[str, Any]]:
        return [
            {
                "axis": axis,
                "stage": score.stage,
                "crops": len(self.crops),
                "descriptor": candidate.descriptor,
                "subregions": candidate.grid**2,
                "C": candidate.cost,
                "gamma": candidate.gamma,
                "strict": 100 * score.exact / len(self.crops),
                "weak": 100 * score.near / len(self.crops),
                "chosen": candidate == chosen.get(axis),
            }
            for axis, scores in self._scores.items()
            for candidate, score in scores.items()
        ]

    def _kernel(self, candidate: Candidate) -> np.ndarray:
        """Keeps the latest distances, which every axis, gamma and C share."""
        if self._described != (candidate.descriptor, candidate.grid):
            self._described = candidate.descriptor, candidate.grid
            self._distances = crop_distances(self.crops, *self._described)
            self._unit = median_distance(self._distances)
        return rbf(self._distances, candidate.gamma, self._unit)

    def _errors(self, kernel: np.ndarray, labels: np.ndarray, cost: float) -> np.ndarray:
        """By how many classes each crop is missed while its fold is held out."""

        def fold_errors(fold: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
            train, held_out = fold
            if np.ptp(labels[train]) == 0:  # libsvm refuses a single class
                return np.abs(labels[train[0]] - labels[held_out])
            with config_context(assume_finite=True):
                svc = solve(kernel[np.ix_(train, train)], labels[train], cost)
                return np.abs(svc.predict(kernel[np.ix_(held_out, train)]) - labels[held_out])

        # libsvm releases the GIL, and threads share the kernel.
        with ThreadPoolExecutor(min(core_count(), _MAX_THREADS)) as pool:
            return np.concatenate(list(pool.map(fold_errors, self._folds)))


def _most_useful_first(groups: np.ndarray, views: np.ndarray, seed: int) -> np.ndarray:
    """Indices by view. Within a view the groups take turns, so that a prefix has most groups."""
    shuffled = np.random.default_rng(seed).permutation(len(groups))
    gathered = shuffled[np.lexsort((groups[shuffled], views[shuffled]))]
    _, starts, sizes = np.unique(
        np.stack([views[gathered], groups[gathered]]), axis=1, return_index=True, return_counts=True
    )
    turns = np.arange(len(groups)) - np.repeat(starts, sizes)
    return gathered[np.lexsort((turns, views[gathered]))]


def _nearest(values: Sequence[float], target: float) -> float:
    return float(min(values, key=lambda value: abs(math.log(value / target))))


def _check_options(
    size: int,
    descriptors: Sequence[str],
    grids: Sequence[int],
    costs: Sequence[float],
    gammas: Sequence[float],
    folds: int,
) -> None:
    if not len(descriptors) or not len(grids):
        raise InputError("the SVM search needs at least one descriptor and one grid")
    for descriptor in descriptors:
        for grid in grids:
            descriptor_length(size, descriptor, grid)
    for name, values in (("costs", costs), ("gammas", gammas)):
        if not len(values) or not all(0 < value < math.inf for value in values):
            raise InputError(f"{name} must be one or more positive numbers, not {list(values)}")
    if folds < 2:
        raise InputError(f"the SVM search needs at least 2 folds, not {folds}")


def _check_data(
    crops: np.ndarray, labels: Mapping[str, np.ndarray], groups: np.ndarray, views: np.ndarray
) -> None:
    if any(len(column) != len(crops) for column in (groups, views, *labels.values())):
        raise InputError(f"each of the {len(crops)} crops needs a group, a view and its labels")
    if len(crops) > MAX_CROPS:
        raise InputError(
            f"an SVM trains on at most {MAX_CROPS:,} crops, not {len(crops):,}; "
            "use fewer faces or a network"
        )
    if len(np.unique(groups)) < 2:
        raise InputError("the SVM search needs training faces of at least 2 people or photos")
    for axis, classes in labels.items():
        if len(np.unique(classes)) < 2:
            raise InputError(f"an SVM needs training faces in at least 2 {axis} classes")
