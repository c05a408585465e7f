"""Scoring a pose model on records with their true nose boxes."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from nosepose.datasets.io import cache
from nosepose.datasets.labels import Classes, Labels, paper_views
from nosepose.datasets.records import Record
from nosepose.evaluation import pose_plots
from nosepose.evaluation.metrics.pose import (
    FEWEST_CLASSES_FOR_WEAK,
    absolute_errors,
    in_label_terms,
    pose_metrics,
)
from nosepose.evaluation.reports.report import Report
from nosepose.geometry.rotations import AXES, geodesic_degrees
from nosepose.inference.pose_model import PoseModel
from nosepose.results.tables import BOX_COLUMNS

_WORST_CASES = 24


def pose_report(
    model: PoseModel, records: Sequence[Record], classes: Classes, split: str
) -> Report:
    crops, labels = cache.crops(records, model.rule), Labels.of(records)
    estimates = model.on_crops(crops)
    predicted = in_label_terms(estimates, labels)
    report = Report()
    report.add_metrics(split, pose_metrics(estimates, labels, model.description.axes, classes))
    rows = zip(records, predicted.tolist(), estimates.uncertainty.tolist(), strict=True)
    report.predictions = [_row(record, angles, bound, split) for record, angles, bound in rows]
    add_class_plots(report, classes)
    errors = absolute_errors(predicted, labels.angles)
    # Near profile, angles can be far off where the rotation is close.
    turns = geodesic_degrees(estimates.rotations, labels.rotations)
    badness = np.where(np.isnan(turns), np.nansum(errors, 1), turns)
    worst = np.argsort(-badness, kind="stable")[:_WORST_CASES]
    shown = np.isfinite(errors).any(0)
    captions = [
        f"{PurePath(str(records[i].picture)).name[-26:]}\n"
        f"true {_short(labels.angles[i, shown])}\npredicted {_short(predicted[i, shown])}"
        for i in worst
    ]
    title = f"Worst cases: {', '.join(np.array(AXES)[shown])}"
    report.sheets["worst_cases"] = pose_plots.contact_sheet(list(crops[worst]), captions, title)
    return report


def augmented_metrics(
    model: PoseModel, records: Sequence[Record], classes: Classes, folds: int
) -> dict[str, float]:
    """The metrics over every mirrored and turned copy, which is how the paper tests on AFW."""
    views = paper_views(folds)
    estimates = model.on_crops(cache.crops(records, model.rule, views))
    labels = Labels.of(records).in_views(views)
    return pose_metrics(estimates, labels, model.description.axes, classes)


def _row(record: Record, angles: list[float], uncertainty: float, split: str) -> dict[str, Any]:
    return {
        "image": str(record.picture),
        "group": record.group,
        "split": split,
        **dict(zip(BOX_COLUMNS, record.box or (), strict=True)),
        **{f"true_{axis}": angle for axis, angle in zip(AXES, record.angles, strict=True)},
        **dict(zip(AXES, angles, strict=True)),
        "uncertainty": uncertainty,
    }


def add_class_plots(report: Report, classes: Classes) -> None:
    """Confusion matrices and class distributions over the report's rows."""
    for axis, angles in classes.items():
        pairs = np.array([(row[axis], row[f"true_{axis}"]) for row in report.predictions])
        predicted, true = pairs.reshape(-1, 2).T
        _add_axis_plots(report, axis, predicted, true, angles)


def _add_axis_plots(
    report: Report, axis: str, predicted: np.ndarray, true: np.ndarray, classes: Sequence[float]
) -> None:
    known = np.isfinite(predicted + true)
    if not known.any():
        return
    for rule in ("strict", "weak") if len(classes) >= FEWEST_CLASSES_FOR_WEAK else ("strict",):
        counts = pose_plots.confusion_counts(predicted[known], true[known], classes, rule == "weak")
        title = f"{axis}, {rule}: {counts.trace() / counts.sum():.1%}"
        report.plots[f"{axis}_confusion_{rule}"] = pose_plots.confusion_plot(counts, classes, title)
        if rule == "strict":
            report.plots[f"{axis}_classes"] = pose_plots.distribution_plot(counts, classes, axis)


def _short(angles: np.ndarray) -> str:
    return " ".join(f"{angle:.0f}" for angle in angles)
