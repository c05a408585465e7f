"""Scoring a detector on whole pictures."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nosepose.datasets.io import cache
from nosepose.datasets.records import Record, records_by_picture
from nosepose.datasets.scenes import Scene
from nosepose.evaluation.metrics.detection import (
    HIT,
    LOWEST_SCORE,
    Match,
    detection_metrics,
    match,
)
from nosepose.evaluation.pose_plots import contact_sheet
from nosepose.evaluation.reports.report import Report
from nosepose.geometry.boxes import scale_boxes
from nosepose.geometry.crops import CropRule, crop, shrink
from nosepose.inference.detectors import Detections, Detector, SingleStageDetector
from nosepose.results.tables import BOX_COLUMNS
from nosepose.workers import in_threads

_SHOWN = 18
_SURROUNDINGS = CropRule(96, 2, 0)


def detect(
    detector: Detector,
    image: np.ndarray,
    longest_side: int | None,
    threshold: float | None = None,
    faces: bool = False,
) -> Detections:
    """Detections in the image's own pixels, made on a copy no longer than `longest_side`."""
    scale = min((longest_side or np.inf) / max(image.shape[:2]), 1)
    small = shrink(image, scale)
    if faces:
        assert isinstance(detector, SingleStageDetector)
        found = detector.faces(small, LOWEST_SCORE)
    else:
        found = detector(small, threshold=threshold)
    return Detections(scale_boxes(found.boxes, 1 / scale), found.scores)


def detection_report(
    detector: Detector, records: Sequence[Record], longest_side: int | None, split: str
) -> Report:
    pictures = records_by_picture(records)
    with_faces = detector.rule.faces and all(record.face_box for record in records)

    def examine(picture: list[Record]) -> list[Match]:
        image = cache.checked_pixels(picture)
        scene = Scene.of(image, picture)
        kinds = [(False, scene.noses), (True, scene.faces)][: 1 + with_faces]
        return [
            match(detect(detector, image, longest_side, LOWEST_SCORE, faces), true, scene.ignored)
            for faces, true in kinds
        ]

    noses, *faces = zip(*in_threads(examine, pictures, "Detecting"), strict=True)
    threshold = detector.rule.threshold
    report = Report()
    report.add_metrics(split, detection_metrics(noses, threshold))
    if faces:
        report.add_metrics(f"{split}_faces", detection_metrics(faces[0], threshold))
    kept = [one.above(threshold) for one in noses]
    for picture, one in zip(pictures, kept, strict=True):
        report.predictions += _rows(picture[0], one, split)
    coefficients = np.concatenate([one.per_subject for one in kept])
    report.plots["detection_curve"] = coefficient_curves({"noses": coefficients})
    if sheet := _mistakes(pictures, kept):
        report.sheets["worst_cases"] = sheet
    return report


def coefficient_curves(coefficients: dict[str, np.ndarray]) -> Figure:
    figure = Figure((5.6, 4.2), layout="constrained")
    axes = figure.subplots()
    least = np.linspace(0.005, 1, 200)
    for name, values in coefficients.items():
        shares = 100 * (values >= least[:, None]).mean(1)
        axes.plot(least, shares, label=f"{name} (area {values.mean():.3f})")
    axes.axvline(HIT, color="grey", linestyle=":")
    axes.set(xlabel="intersection coefficient", ylabel="% at or above", xlim=(0, 1), ylim=(0, 101))
    axes.legend()
    return figure


def _rows(record: Record, one: Match, split: str) -> list[dict[str, Any]]:
    """A row for each detection and for each true box that was missed."""
    outcomes = np.where(one.false, "false", "hit").tolist()
    entries = list(zip(one.found.boxes, one.found.scores, outcomes, strict=True))
    entries += [(box, np.nan, "missed") for box in one.true[~one.hit]]
    return [
        {"image": str(record.picture), "split": split}
        | dict(zip(BOX_COLUMNS, box, strict=True))
        | {"score": score, "outcome": outcome}
        for box, score, outcome in entries
    ]


def _mistakes(pictures: list[list[Record]], kept: list[Match]) -> Figure | None:
    false, missed = [], []
    for (record, *_), one in zip(pictures, kept, strict=True):
        wrong = one.found.where(one.false)
        false += [(f"false {s:.2f}", record, b) for b, s in zip(*wrong, strict=True)]
        missed += [("missed", record, box) for box in one.true[~one.hit]]
    cases = sorted(false, key=lambda case: case[0], reverse=True)[:_SHOWN] + missed[:_SHOWN]
    if not cases:
        return None
    return contact_sheet(
        [crop(record.picture.pixels(), box, _SURROUNDINGS) for _, record, box in cases],
        [f"{PurePath(str(record.picture)).name[-26:]}\n{what}" for what, record, _ in cases],
        "The most confident false detections, and misses; each box is at its tile's centre",
    )
