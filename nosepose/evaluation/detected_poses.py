"""Scoring a pose model on detected boxes, as in the thesis's Table 3.17."""

from collections.abc import Sequence

import numpy as np

from nosepose.datasets import cache
from nosepose.datasets.labels import Classes, Labels
from nosepose.datasets.records import Record, by_picture
from nosepose.evaluation.detection_metrics import HIT
from nosepose.evaluation.detection_report import detect
from nosepose.evaluation.pose_metrics import pose_metrics
from nosepose.geometry.boxes import (
    NOSE_BOX_SIDE,
    box_centres,
    box_sides,
    intersection_coefficients,
)
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.inference.detector import Detector
from nosepose.inference.pose_model import Estimates, PoseModel
from nosepose.workers import in_threads

FOUND_WITHIN = 0.25
"""Face sizes from the true tip."""
FAILED_BEYOND = 15
"""Degrees from the true rotation."""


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
        distances = np.linalg.norm(box_centres(true)[:, None] - box_centres(found), axis=2)
        chosen = found[distances.argmin(1)]
        near[rows] = distances.min(1) <= FOUND_WITHIN * box_sides(true) / NOSE_BOX_SIDE
        hit[rows] = intersection_coefficients(true, chosen).diagonal() >= HIT
        for whole, part in zip(estimates, model(image, chosen), strict=True):
            whole[rows] = part

    list(in_threads(examine, by_picture(records), "Detecting"))
    labels, figures = Labels.of(records), {"hit_rate": 100 * hit.mean()}
    if labels.complete.any() and len(model.description.axes) == 3:
        right = near & (geodesic_degrees(estimates.rotations, labels.rotations) <= FAILED_BEYOND)
        figures["failed"] = 100 * (1 - right[labels.complete].mean())
    for values in estimates:
        values[~hit] = np.nan
    return pose_metrics(estimates, labels, model.description.axes, classes) | figures
