"""What a dataset holds, and how its pose labels compare with a model's estimates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nosepose.datasets.labels import Labels, nearest_classes
from nosepose.datasets.records import Record
from nosepose.datasets.splits.splitting import Splits
from nosepose.evaluation.metrics.pose import absolute_errors, in_label_terms
from nosepose.geometry.rotations import AXES, geodesic_degrees
from nosepose.inference.pose_model import Estimates

Row = dict[str, Any]
_FEWEST_FOR_VERDICT = 5
_LEAST_SPREAD = 5
"""Degrees. Where the model sees less variety than this, a correlation says nothing."""


def split_counts(splits: Splits) -> list[Row]:
    return [
        {
            "split": name,
            "faces": len(faces),
            "pictures": len({face.picture for face in faces}),
            "groups": len({face.group for face in faces if face.group}),
        }
        | dict(zip(AXES, np.isfinite(Labels.of(faces).angles).sum(0).tolist(), strict=True))
        for name, faces in splits.items()
    ]


def class_counts(splits: Splits, axis: str, classes: Sequence[float]) -> dict[str, np.ndarray]:
    """For each split that has labels on this axis, the faces in each class."""
    counts = {}
    for name, faces in splits.items():
        angles = Labels.of(faces).axis(axis)
        if len(known := angles[np.isfinite(angles)]):
            counts[name] = np.bincount(nearest_classes(known, classes), minlength=len(classes))
    return counts


@dataclass(frozen=True)
class Comparison:
    faces: Sequence[Record]
    labels: Labels
    predicted: np.ndarray
    """N×3, in the labels' terms."""
    gaps: np.ndarray
    """Degrees between each label and its estimate; NaN where they share no axis."""

    @classmethod
    def of(cls, faces: Sequence[Record], estimates: Estimates) -> "Comparison":
        labels = Labels.of(faces)
        predicted = in_label_terms(estimates, labels)
        # Near profile, very different angles can be one rotation, so rotations come first.
        whole = geodesic_degrees(estimates.rotations, labels.rotations)
        by_axis = np.fmax.reduce(absolute_errors(predicted, labels.angles), 1)
        gaps = np.where(np.isfinite(whole) & ~labels.pan_tilt, whole, by_axis)
        return cls(faces, labels, predicted, gaps)

    @property
    def most_at_odds(self) -> np.ndarray:
        """The indices of the faces that could be compared, the widest gap first."""
        return np.argsort(-self.gaps, kind="stable")[: np.isfinite(self.gaps).sum()]

    def pairs(self) -> dict[str, np.ndarray]:
        """2×N labels and estimates, for each axis that has both."""
        both = np.stack([self.labels.angles, self.predicted]).transpose(2, 0, 1)
        known = {a: p[:, np.isfinite(p).all(0)] for a, p in zip(AXES, both, strict=True)}
        return {axis: pair for axis, pair in known.items() if pair.size}

    def agreement(self) -> list[Row]:
        return [
            {
                "axis": axis,
                "median gap": float(np.median(absolute_errors(estimate, label))),
                "verdict": _verdict(label, estimate),
            }
            for axis, (label, estimate) in self.pairs().items()
        ]


def _verdict(label: np.ndarray, estimate: np.ndarray) -> str:
    if len(label) < _FEWEST_FOR_VERDICT or not np.ptp(label) or estimate.std() < _LEAST_SPREAD:
        return "too little variety to judge"
    correlation = np.corrcoef(label, estimate)[0, 1]
    if correlation < -0.5:
        verdict = "WRONG SIGN? The labels run opposite to the model"
    elif correlation < 0.5:
        verdict = "UNRELATED? The labels hardly follow the model"
    elif label.std() < estimate.std() / 5:
        verdict = "NOT DEGREES? The labels vary far less than the model"
    else:
        verdict = "agrees"
    return f"{verdict} (r = {correlation:.2f})"
