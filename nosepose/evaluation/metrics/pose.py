"""The papers' pose metrics as torchmetrics, and those for full rotations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor
from torchmetrics import Metric, MetricCollection

from nosepose.datasets.labels import Classes, Labels, nearest_classes
from nosepose.geometry.rotations import (
    AXES,
    geodesic_degrees,
    rotations_to_pan_tilt,
    wrap_degrees,
)
from nosepose.inference.pose_model import Estimates

FEWEST_CLASSES_FOR_WEAK = 6


Angles = Tensor | np.ndarray
"""N×3 degrees of yaw, pitch and roll; NaN where one is not labelled or not predicted."""


def _array(angles: Angles) -> np.ndarray:
    return angles.detach().cpu().numpy() if isinstance(angles, Tensor) else angles


class _Mean(Metric):
    full_state_update = False
    sums: Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("sums", torch.zeros(3), dist_reduce_fx="sum")

    def _add(self, values: np.ndarray) -> None:
        squares = np.square(values, dtype=float)
        self.sums += self.sums.new_tensor([values.size, values.sum(), squares.sum()])

    def compute(self) -> Tensor:
        return self.sums[1] / self.sums[0]


class ClassAccuracy(_Mean):
    """Percent of faces within `tolerance` classes on every axis: 0 is strict and 1 weak.

    A NaN prediction, such as a missed nose, is wrong. A face without the labels is left out.
    """

    higher_is_better = True

    def __init__(self, classes: Classes, tolerance: int, **options: Any) -> None:
        super().__init__(**options)
        self.classes, self.tolerance = classes, tolerance

    def update(self, predicted: Angles, true: Angles) -> None:
        predicted, true = _array(predicted), _array(true)
        columns = [AXES.index(axis) for axis in self.classes]
        right = np.all(np.isfinite(predicted[:, columns]), axis=1)
        for column, angles in zip(columns, self.classes.values(), strict=True):
            a, b = (nearest_classes(np.nan_to_num(x[:, column]), angles) for x in (predicted, true))
            right &= np.abs(a - b) <= self.tolerance
        self._add(100.0 * right[np.isfinite(true[:, columns]).all(1)])


class MeanAbsoluteError(_Mean):
    """Degrees, over the given axes, with differences wrapped to ±180°."""

    higher_is_better = False

    def __init__(self, axes: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self.columns = [AXES.index(axis) for axis in axes]

    def update(self, predicted: Angles, true: Angles) -> None:
        errors = absolute_errors(_array(predicted), _array(true))[:, self.columns]
        self._add(errors[np.isfinite(errors)])


class ErrorDeviation(MeanAbsoluteError):
    """The standard deviation of the absolute error."""

    def compute(self) -> Tensor:
        return (self.sums[2] / self.sums[0] - super().compute() ** 2).clamp(min=0).sqrt()


def angle_metrics(
    axes: Sequence[str], classes: Classes, prefix: str = "", **options: Any
) -> MetricCollection:
    """Every metric that applies to a model's axes and a dataset's classes."""
    metrics: dict[str, Metric] = {}
    scored = {axis: {axis: classes[axis]} for axis in axes if axis in classes}
    if len(scored) == 2:
        scored["both"] = {axis: classes[axis] for axis in scored}
    for name, these in scored.items():
        metrics[f"{name}_strict"] = ClassAccuracy(these, 0, **options)
        if min(map(len, these.values())) >= FEWEST_CLASSES_FOR_WEAK:
            metrics[f"{name}_weak"] = ClassAccuracy(these, 1, **options)
    for start, over in [("", axes), *((f"{a}_", [a]) for a in axes)]:
        metrics[f"{start}mae"] = MeanAbsoluteError(over, **options)
        metrics[f"{start}sd"] = ErrorDeviation(over, **options)
    # It would otherwise merge metrics whose sums happen to agree after the first batch.
    collection = MetricCollection({}, prefix=prefix, compute_groups=False)
    for name, metric in metrics.items():  # one by one, or it sorts them
        collection.add_metrics({name: metric})
    return collection


def absolute_errors(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    return np.abs(wrap_degrees(predicted - true))


def in_label_terms(estimates: Estimates, labels: Labels) -> np.ndarray:
    """The predicted angles, as pan and tilt where the labels are and a rotation allows it."""
    convert = labels.pan_tilt & np.isfinite(estimates.rotations).all((1, 2))
    pan_tilt = rotations_to_pan_tilt(estimates.rotations) * [1, 1, np.nan]  # roll is not labelled
    return np.where(convert[:, None], pan_tilt, estimates.angles)


def pose_metrics(
    estimates: Estimates, labels: Labels, axes: Sequence[str], classes: Classes
) -> dict[str, float]:
    # One process scores alone, even among several.
    angles = angle_metrics(axes, classes, sync_on_compute=False).set_dtype(torch.float64)
    angles.update(in_label_terms(estimates, labels), labels.angles)
    # NaN where no face had the labels.
    figures = {name: float(value) for name, value in angles.compute().items() if value.isfinite()}
    errors = geodesic_degrees(estimates.rotations, labels.rotations)
    known = np.isfinite(errors)
    if known.any():
        figures["geodesic"] = errors[known].mean()
    errors, bounds = errors[known], estimates.uncertainty[known]
    if len(errors) > 1 and np.isfinite(bounds).all():
        figures["uncertainty_holds"] = 100 * (errors <= bounds).mean()
        figures["uncertainty_rank"] = spearmanr(errors, bounds).statistic
    return figures | {"faces": len(labels.angles)}
