"""Choosing, on validation pictures, the constants that join the networks of the default view."""

import dataclasses
from collections.abc import Sequence
from itertools import starmap

import numpy as np
from sklearn.linear_model import LogisticRegression

from nosepose.api import SMALLEST_FACE
from nosepose.datamodules.detection.subjects import Subject
from nosepose.datamodules.head.validation import Validation
from nosepose.evaluation.metrics.detection import HIT
from nosepose.geometry.boxes import box_centres, contains, intersection_coefficients
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.inference.description import Fusion, SearchRule
from nosepose.inference.detectors.head_refined import HeadRefinedDetector
from nosepose.inference.views import FusedViews
from nosepose.modules.pose import COVERAGE

_NOSE_WEIGHTS = 0.35, 0.5, 0.7, 1, 1.4, 2


def fitted_fusion(views: FusedViews, faces: Sequence[Subject], label_error: float) -> Fusion:
    """The nose's best say, and the scale at which the uncertainty covers nine faces in ten."""
    looks = [views.looks(face.scene.grey, [face.box.tolist()])[0] for face in faces]
    true = np.array([face.rotation for face in faces])

    def errors(nose_weight: float) -> tuple[np.ndarray, np.ndarray]:
        views.fusion = Fusion(nose_weight)
        rotations, expected, _ = map(np.array, zip(*starmap(views.joined, looks), strict=True))
        return geodesic_degrees(rotations, true), expected

    # The root keeps the few faces that show nothing from deciding.
    weight = min(_NOSE_WEIGHTS, key=lambda weight: np.sqrt(errors(weight)[0]).mean())
    scale = np.quantile(np.divide(*errors(weight)), COVERAGE)
    return Fusion(weight, round(float(scale), 3), label_error)


def fitted_rule(
    detector: HeadRefinedDetector, pictures: Validation, false_a_scene: float
) -> SearchRule:
    """Score weights by logistic regression, shifted so that so many false faces reach 0.5."""
    scenes, terms, labels, in_scene = pictures.scenes + pictures.empty, [], [], []
    others = pictures.crowds + [face.scene for face in (*pictures.portraits, *pictures.masked)]
    for index, scene in enumerate((*scenes, *others)):
        boxes, own = detector.evidence(scene.grey, SMALLEST_FACE, threshold=0)
        overlaps = intersection_coefficients(boxes, scene.noses).max(1, initial=0)
        # A loose box on a face is neither a hit to learn from nor the mistake to guard against.
        false = (overlaps == 0) & ~contains(scene.ignored, box_centres(boxes)).any(0)
        known = false | (overlaps >= HIT)
        terms.append(own[known])
        labels.append(~false[known])
        in_scene += [index < len(scenes)] * known.sum()
    evidence, true = np.concatenate(terms), np.concatenate(labels)
    if true.all() or not true.any():  # too few pictures to tell
        return detector.rule
    model = LogisticRegression(fit_intercept=False).fit(evidence, true)
    weights = model.coef_[0]
    false_sums = np.sort(evidence[~true & in_scene] @ weights)[::-1]
    if (allowed := round(false_a_scene * len(scenes))) < len(false_sums):
        weights[-1] -= false_sums[allowed]
    return dataclasses.replace(detector.rule, scoring=weights.round(3).tolist(), threshold=0.5)
