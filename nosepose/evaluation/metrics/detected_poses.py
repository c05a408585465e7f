"""Scoring a pose model on detected boxes, as in the thesis's Table 3.17."""

from collections.abc import Sequence

import numpy as np

from nosepose.datasets.io import cache
from nosepose.datasets.labels import Classes, Labels
from nosepose.datasets.records import Record, by_picture
from nosepose.evaluation.metrics.detection import HIT
from nosepose.evaluation.metrics.pose import pose_metrics
from nosepose.evaluation.reports.detection import detect
from nosepose.geometry.boxes import (
    NOSE_BOX_SIDE,
    box_centres,
    box_sides,
    intersection_coefficients,
)
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.inference.detectors import Detector
from nosepose.inference.pose_model import Estimates, PoseModel
from nosepose.workers import in_threads

FOUND_WITHIN = 0.25
"""Face sizes from the true tip."""
FAILED_BEYOND = 15
"""Degrees from the true rotation."""


def nearest(true: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each true nose box, the nearest of those found, and whether it is near enough."""
    distances = np.linalg.norm(box_centres(true)[:, None] - box_centres(found), axis=2)
    return distances.argmin(1), distances.min(1) <= FOUND_WITHIN * box_sides(true) / NOSE_BOX_SIDE


def failed(near: np.ndarray, rotations: np.ndarray, true_rotations: np.ndarray) -> np.ndarray:
    return ~(near & (geodesic_degrees(rotations, true_rotations) <= FAILED_BEYOND))


def detected_pose_metrics(
    model: PoseModel,
    detector: Detector,
    records: Sequence[Record],
    classes: Classes,
    longest_side: int | None,
) -> dict[str, float]:
    """Each face gets the pose of its nearest detection.

    Accuracies count a face as wrong unless that detection is a hit; errors cover the hits.
    `failed` is the share with no detection near the tip or with a rotation far from the truth.
    """
    estimates = Estimates.unknown(len(records))
    near, hit = np.zeros((2, len(records)), bool)

    def examine(rows: list[int]) -> None:
        image = cache.checked_pixels([records[row] for row in rows])
        found = detect(detector, image, longest_side).boxes
        if not len(found):
            return
        true = np.array([records[row].box for row in rows])
        indices, near[rows] = nearest(true, found)
        chosen = found[indices]
        hit[rows] = intersection_coefficients(true, chosen).diagonal() >= HIT
        for whole, part in zip(estimates, model(image, chosen), strict=True):
            whole[rows] = part

    list(in_threads(examine, by_picture(records), "Detecting"))
    labels, figures = Labels.of(records), {"hit_rate": 100 * hit.mean()}
    if labels.complete.any() and len(model.description.axes) == 3:
        failures = failed(near, estimates.rotations, labels.rotations)
        figures["failed"] = 100 * failures[labels.complete].mean()
    for values in estimates:
        values[~hit] = np.nan
    return pose_metrics(estimates, labels, model.description.axes, classes) | figures
