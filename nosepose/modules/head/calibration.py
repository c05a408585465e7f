"""Choosing, on validation pictures, the constants that join the networks of the default view."""

import dataclasses
from collections.abc import Sequence
from itertools import starmap

import numpy as np
from sklearn.linear_model import LogisticRegression

from nosepose.api import SMALLEST_FACE
from nosepose.datamodules.detection.subjects import Subject
from nosepose.datamodules.head.validation import Validation
from nosepose.datasets.scenes import Scene
from nosepose.evaluation.metrics.detection import HIT
from nosepose.geometry.boxes import box_centres, contains, intersection_coefficients
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.inference.description import Fusion, SearchRule
from nosepose.inference.detectors.head_refined import HeadRefinedDetector
from nosepose.inference.views import FusedViews
from nosepose.modules.pose import COVERAGE

_NOSE_WEIGHTS = 0.35, 0.5, 0.7, 1, 1.4, 2
_SURE, _UNSURE = 3.2, 8.5  # half of the faces of validation scenes lie below, and 6% above
_TINY_TERM = 3


def fitted_fusion(views: FusedViews, faces: Sequence[Subject], label_error: float) -> Fusion:
    """The nose's best say, and the scale at which the uncertainty covers nine faces in ten."""
    views.fusion = fusion = Fusion(label_error=label_error, sure=_SURE, unsure=_UNSURE)
    looks = [views.looks(face.scene.grey, [face.box.tolist()])[0] for face in faces]
    true = np.array([face.rotation for face in faces])

    def errors(nose_weight: float) -> tuple[np.ndarray, np.ndarray]:
        views.fusion = dataclasses.replace(fusion, nose_weight=nose_weight, label_error=0)
        rotations, expected, _ = map(np.array, zip(*starmap(views.joined, looks), strict=True))
        return geodesic_degrees(rotations, true), expected

    # The root keeps the few faces that show nothing from deciding.
    weight = min(_NOSE_WEIGHTS, key=lambda weight: np.sqrt(errors(weight)[0]).mean())
    scale = np.quantile(np.divide(*errors(weight)), COVERAGE)
    return dataclasses.replace(fusion, nose_weight=weight, error_scale=round(float(scale), 3))


def fitted_rule(
    detector: HeadRefinedDetector, pictures: Validation, false_a_scene: float
) -> SearchRule:
    """Score weights by logistic regression, shifted so that so many false faces reach 0.5.

    Pictures of nobody count as much as the portraits, which alone teach that all large faces
    are true.
    """
    empty, portraits = pictures.empty, [f.scene for f in (*pictures.portraits, *pictures.masked)]
    groups = (
        (pictures.scenes, 1, True),
        (empty, len(portraits) / max(len(empty), 1), True),
        (pictures.crowds + portraits, 1, False),
    )
    parts = [
        (terms, true, np.full(len(true), weight), np.full(len(true), counted))
        for scenes, weight, counted in groups
        for terms, true in (_candidates(detector, scene) for scene in scenes)
    ]
    evidence, true, shares, counted = map(np.concatenate, zip(*parts, strict=True))
    if true.all() or not true.any():  # too few pictures to tell
        return detector.rule
    # No validation picture is large enough to show what a tiny face should cost.
    model = LogisticRegression(fit_intercept=False)
    model.fit(np.delete(evidence, _TINY_TERM, 1), true, shares)
    weights = np.insert(model.coef_[0], _TINY_TERM, detector.scoring[_TINY_TERM])
    false_sums = np.sort(evidence[~true & counted] @ weights)[::-1]
    if (allowed := round(false_a_scene * len(pictures.scenes + empty))) < len(false_sums):
        weights[-1] -= false_sums[allowed]
    return dataclasses.replace(detector.rule, scoring=weights.round(3).tolist(), threshold=0.5)


def _candidates(detector: HeadRefinedDetector, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The terms of their scores, and which of them are faces."""
    boxes, terms = detector.evidence(scene.grey, SMALLEST_FACE, threshold=0)
    overlaps = intersection_coefficients(boxes, scene.noses).max(1, initial=0)
    # A loose box on a face is neither a hit to learn from nor the mistake to guard against.
    false = (overlaps == 0) & ~contains(scene.ignored, box_centres(boxes)).any(0)
    known = false | (overlaps >= HIT)
    return terms[known], ~false[known]
