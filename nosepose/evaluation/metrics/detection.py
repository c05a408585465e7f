"""The thesis's detection measures, and average precision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.detection import MeanAveragePrecision
from torchmetrics.utilities import dim_zero_cat

from nosepose.geometry.boxes import box_centres, contains, intersection_coefficients
from nosepose.inference.detectors import Detections

HIT = 0.5
"""The intersection coefficient from which a detection hits a true box."""
LOWEST_SCORE = 0.1
"""Detections are gathered down to this score, for the measures that rank them."""


@dataclass(frozen=True)
class Match:
    """One picture's detections, best first, against its true boxes."""

    found: Detections
    true: np.ndarray

    @property
    def coefficients(self) -> np.ndarray:
        return intersection_coefficients(self.found.boxes, self.true)

    def above(self, threshold: float) -> "Match":
        return Match(self.found.where(self.found.scores >= threshold), self.true)

    @property
    def hit(self) -> np.ndarray:
        """For each true box."""
        return np.any(self.coefficients >= HIT, axis=0)

    @property
    def false(self) -> np.ndarray:
        """For each detection."""
        return np.all(self.coefficients < HIT, axis=1)

    @property
    def per_subject(self) -> np.ndarray:
        """Each true box's coefficient with the top-scoring detection that touches it, else 0."""
        return np.array([next(iter(column[column > 0]), 0.0) for column in self.coefficients.T])


def match(found: Detections, true: np.ndarray, ignored: np.ndarray) -> Match:
    """Drops the detections that hit nothing and lie in an ignored region."""
    excused = Match(found, true).false & contains(ignored, box_centres(found.boxes)).any(0)
    return Match(found.where(~excused), true)


def detection_metrics(matches: Sequence[Match], threshold: float) -> dict[str, float]:
    kept = [one.above(threshold) for one in matches]
    hit, false = np.concatenate([m.hit for m in kept]), np.concatenate([m.false for m in kept])
    return {
        "hit_rate": 100 * hit.mean(),
        "false_rate": 100 * false.sum() / max(len(false), 1),
        "auc": 100 * np.concatenate([m.per_subject for m in kept]).mean(),
        "ap": 100 * _average_precision(matches),
        "faces": len(hit),
        "detections": len(false),
    }


class DetectionMetrics(Metric):
    """`detection_metrics` over the pictures of all batches and processes."""

    full_state_update = False
    found: list[Tensor]
    true: list[Tensor]
    counts: list[Tensor]

    def __init__(self, threshold: float) -> None:
        super().__init__()
        self.threshold = threshold
        for name in ("found", "true", "counts"):
            self.add_state(name, [], dist_reduce_fx="cat")

    def update(self, picture: Match) -> None:
        found = np.column_stack(picture.found)
        self.found.append(torch.tensor(found, dtype=torch.float32, device=self.device))
        self.true.append(torch.tensor(picture.true, dtype=torch.float32, device=self.device))
        self.counts.append(torch.tensor([[len(found), len(picture.true)]], device=self.device))

    def compute(self) -> dict[str, Tensor]:
        found, true, counts = (dim_zero_cat(s).cpu() for s in (self.found, self.true, self.counts))
        pictures = zip(
            found.split(counts[:, 0].tolist()), true.split(counts[:, 1].tolist()), strict=True
        )
        matches = [
            Match(Detections(f[:, :4].numpy(), f[:, 4].numpy()), t.numpy()) for f, t in pictures
        ]
        figures = detection_metrics(matches, self.threshold)
        return {name: torch.tensor(float(value)) for name, value in figures.items()}


def best_threshold(matches: Sequence[Match], beta: float = 1) -> float:
    """The score with the best F-measure, where recall weighs `beta` times precision.

    Of several, the middle one.
    """
    thresholds = np.arange(LOWEST_SCORE, 0.995, 0.005)
    hit_scores = [((m.coefficients >= HIT).T * m.found.scores).max(1, initial=0) for m in matches]
    false_scores = [m.found.scores[m.false] for m in matches]
    hits, false = (
        (np.concatenate(scores) >= thresholds[:, None]).sum(1)
        for scores in (hit_scores, false_scores)
    )
    merit = hits / np.maximum(hits + false + beta**2 * sum(len(m.true) for m in matches), 1)
    best = thresholds[merit == merit.max()]
    return round(float(best[len(best) // 2]), 3)


def _average_precision(matches: Sequence[Match]) -> float:
    """By COCO's protocol, at an IoU of 0.5."""

    def objects(boxes: np.ndarray) -> dict[str, torch.Tensor]:
        return {"boxes": torch.tensor(boxes), "labels": torch.zeros(len(boxes), dtype=torch.long)}

    metric = MeanAveragePrecision(
        iou_thresholds=[0.5], backend="faster_coco_eval", sync_on_compute=False
    )
    metric.warn_on_many_detections = False
    metric.update(
        [objects(m.found.boxes) | {"scores": torch.tensor(m.found.scores)} for m in matches],
        [objects(m.true) for m in matches],
    )
    return max(float(metric.compute()["map_50"]), 0)
