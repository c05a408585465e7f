"""RBF C-SVMs that scikit-learn trains and that predict from plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.svm import SVC

from nosepose.errors import InputError
from nosepose.svm.descriptors import describe, descriptor_length
from nosepose.svm.kernel import median_distance, rbf, squared_distances

_BATCH = 512
_ARRAYS = ("classes", "support_vectors", "weights", "intercepts")


@dataclass(frozen=True)
class Candidate:
    """Everything that the search chooses for one axis."""

    descriptor: str
    grid: int
    cost: float
    gamma: float
    """Relative to 1 / the median squared distance between training crops."""


def solve(kernel: np.ndarray, labels: np.ndarray, cost: float) -> SVC:
    # Left unset, random_state would draw from NumPy's global generator.
    return SVC(C=cost, kernel="precomputed", random_state=0).fit(kernel, labels)


@dataclass(frozen=True, eq=False)
class AxisSvm:
    """One axis's classifier: a vote for each pair of classes, in `np.triu_indices` order."""

    candidate: Candidate
    crop_size: int
    median_distance: float
    classes: np.ndarray
    """The class indices seen in training, ascending."""
    support_vectors: np.ndarray
    weights: np.ndarray
    """Support vectors × pairs. A positive decision is a vote for the pair's first class."""
    intercepts: np.ndarray

    @classmethod
    def fit(cls, crops: np.ndarray, labels: np.ndarray, candidate: Candidate) -> Self:
        distances = crop_distances(crops, candidate.descriptor, candidate.grid)
        unit = median_distance(distances)
        svc = solve(rbf(distances, candidate.gamma, unit), labels, candidate.cost)
        # Describing again is cheaper than holding all features beside the kernel.
        vectors = describe(crops[svc.support_], candidate.descriptor, candidate.grid)
        return cls(candidate, crops.shape[1], unit, svc.classes_, vectors, *_pair_decisions(svc))

    def predict(self, crops: np.ndarray) -> np.ndarray:
        """The class with the most votes; of equals the lowest, as in libsvm."""
        if crops.shape[1:] != (self.crop_size, self.crop_size):
            raise InputError(
                f"this SVM was trained on crops of {self.crop_size}×{self.crop_size} pixels, "
                f"but got an array of shape {crops.shape}"
            )
        first, second = np.triu_indices(len(self.classes), 1)
        predicted = np.empty(len(crops), np.int64)
        for start in range(0, len(crops), _BATCH):
            batch = slice(start, start + _BATCH)
            features = describe(crops[batch], self.candidate.descriptor, self.candidate.grid)
            distances = squared_distances(features, self.support_vectors)
            kernel = rbf(distances, self.candidate.gamma, self.median_distance)
            winners = np.where(kernel @ self.weights + self.intercepts > 0, first, second)
            votes = np.stack([(winners == i).sum(1) for i in range(len(self.classes))])
            predicted[batch] = self.classes[votes.argmax(0)]
        return predicted


def crop_distances(crops: np.ndarray, descriptor: str, grid: int) -> np.ndarray:
    """The N×N squared distances between the crops' descriptors."""
    features = describe(crops, descriptor, grid)
    return squared_distances(features, features)


def _pair_decisions(svc: SVC) -> tuple[np.ndarray, np.ndarray]:
    """Weights and intercepts from libsvm's layout, in which each class omits its own row."""
    count = len(svc.classes_)
    owner = np.repeat(np.arange(count), svc.n_support_)[:, None]
    first, second = np.triu_indices(count, 1)
    coefficients = svc.dual_coef_.T
    weights = (owner == first) * coefficients[:, second - 1]
    weights += (owner == second) * coefficients[:, first]
    # With two classes, scikit-learn flips the signs so that positive means the second.
    sign = -1 if count == 2 else 1
    return sign * weights, sign * svc.intercept_


@dataclass(frozen=True)
class SvmClassifier:
    """An SVM for each axis. `settings()` and `arrays()` hold all of it, so no pickle is needed."""

    axes: Mapping[str, AxisSvm]

    def predict(self, crops: np.ndarray) -> dict[str, np.ndarray]:
        """Each axis's class indices for N×S×S uint8 crops."""
        return {axis: svm.predict(crops) for axis, svm in self.axes.items()}

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{axis}.{name}": np.ascontiguousarray(getattr(svm, name))
            for axis, svm in self.axes.items()
            for name in _ARRAYS
        }

    def settings(self) -> dict[str, dict[str, Any]]:
        """By axis. The kernel is exp(-gamma × squared distance / median_distance)."""
        return {
            axis: {
                "descriptor": svm.candidate.descriptor,
                "grid": svm.candidate.grid,
                "C": svm.candidate.cost,
                "gamma": svm.candidate.gamma,
                "median_distance": svm.median_distance,
                "crop_size": svm.crop_size,
            }
            for axis, svm in self.axes.items()
        }

    @classmethod
    def restore(cls, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        try:
            return cls({axis: _restore(axis, settings[axis], arrays) for axis in settings})
        except (KeyError, TypeError) as error:
            raise InputError(f"not a complete saved SVM ({error!r})") from error


def _restore(axis: str, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> AxisSvm:
    svm = AxisSvm(
        Candidate(settings["descriptor"], settings["grid"], settings["C"], settings["gamma"]),
        settings["crop_size"],
        settings["median_distance"],
        *(arrays[f"{axis}.{name}"] for name in _ARRAYS),
    )
    length = descriptor_length(svm.crop_size, svm.candidate.descriptor, svm.candidate.grid)
    vectors, pairs = len(svm.support_vectors), len(svm.classes) * (len(svm.classes) - 1) // 2
    shapes = svm.support_vectors.shape, svm.weights.shape, svm.intercepts.shape
    if shapes != ((vectors, length), (vectors, pairs), (pairs,)):
        raise InputError(f"the saved {axis} SVM's arrays do not match its settings")
    return svm
