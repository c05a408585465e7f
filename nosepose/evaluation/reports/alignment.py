"""Scoring the fits of a mean shape against true 3D landmarks."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from matplotlib.figure import Figure

from nosepose.alignment import fitting
from nosepose.alignment.scoring import ground_truth_errors
from nosepose.datasets.io import cache
from nosepose.datasets.labels import Labels
from nosepose.datasets.records import Record
from nosepose.evaluation.pose_plots import contact_sheet
from nosepose.evaluation.reports.report import Report
from nosepose.geometry.crops import CropRule, crop, crop_to_image
from nosepose.geometry.rotations import AXES, pan_tilt_to_rotations
from nosepose.inference.pose_model import PoseModel

_FITS = {
    "gte": "our fit",
    "gte_thesis_face_box": "Algorithm 4, face box",
    "gte_thesis_nose_box": "Algorithm 4, nose box only",
}
_WHOLE_FACE = CropRule(160, 1.9, 0)
_PERCENTILES = (10, 30, 50, 70, 90, 100)


def alignment_report(
    model: PoseModel, faces: Sequence[Record], true: np.ndarray, shape: np.ndarray, title: str
) -> Report:
    """`true` is N×points×3. A face without a face box gets the one around its true points."""
    boxes = np.array([face.box for face in faces])
    around = np.hstack([true[..., :2].min(1), true[..., :2].max(1)])
    face_boxes = np.array([face.face_box or box for face, box in zip(faces, around, strict=True)])
    tight = fitting.thesis_boxes(boxes, shape)

    def fit(rotations: np.ndarray) -> dict[str, np.ndarray]:
        return {
            "gte": fitting.landmarks(boxes, rotations, shape),
            "gte_thesis_face_box": fitting.thesis_landmarks(tight, rotations, face_boxes, shape),
            "gte_thesis_nose_box": fitting.thesis_landmarks(tight, rotations, None, shape),
        }

    def score(fits: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: ground_truth_errors(points, true) for name, points in fits.items()}

    angles, rotations, *_ = model.on_crops(cache.crops(faces, model.rule))
    if "roll" not in model.description.axes:  # the thesis's case: a turn and a nod
        rotations = pan_tilt_to_rotations(np.nan_to_num(angles))
    fits = fit(rotations)
    errors = score(fits)
    report = Report()
    report.add_metrics("test", _means(errors) | {"faces": len(faces)})
    if (labels := Labels.of(faces)).complete.all():
        report.add_metrics("test_true_pose", _means(score(fit(labels.rotations))))
    report.predictions = [
        {"image": str(face.picture)}
        | dict(zip(AXES, angles[index], strict=True))
        | {name: values[index] for name, values in errors.items()}
        for index, face in enumerate(faces)
    ]
    report.plots["gte_curves"] = _error_curves(errors, title)
    report.sheets["fits"] = _examples(faces, boxes, true, fits, errors)
    return report


def _means(errors: dict[str, np.ndarray]) -> dict[str, float]:
    return {name: values.mean() for name, values in errors.items()}


def _error_curves(errors: dict[str, np.ndarray], title: str) -> Figure:
    figure = Figure((5.6, 4.2), layout="constrained")
    axes = figure.subplots()
    most = np.linspace(0, 50, 201)
    for name, values in errors.items():
        shares = 100 * (values <= most[:, None]).mean(1)
        axes.plot(most, shares, label=f"{_FITS[name]} (mean {values.mean():.1f}%)")
    axes.set(xlabel="GTE (%)", ylabel="% of faces at or below", xlim=(0, 50), ylim=(0, 101))
    axes.set_title(title, parse_math=False)
    axes.legend(loc="lower right")
    return figure


def _examples(
    faces: Sequence[Record],
    boxes: np.ndarray,
    true: np.ndarray,
    fits: dict[str, np.ndarray],
    errors: dict[str, np.ndarray],
) -> Figure:
    """A row for each fit, on faces that range from good to the worst for ours."""
    ranks = np.rint(np.array(_PERCENTILES) / 100 * (len(faces) - 1)).astype(int)
    chosen = errors["gte"].argsort()[ranks]
    tiles = [(name, index) for name in fits for index in chosen]
    figure = contact_sheet(
        [crop(faces[i].picture.pixels(), boxes[i], _WHOLE_FACE) for i in chosen] * len(fits),
        [
            f"{PurePath(str(faces[i].picture)).name[-18:]}: {errors[name][i]:.1f}%\n{_FITS[name]}"
            for name, i in tiles
        ],
        "Fitted (green) and true (red) landmarks, from good fits to the worst",
    )
    for axes, (name, index) in zip(figure.axes, tiles, strict=True):
        to_image = crop_to_image(boxes[index], _WHOLE_FACE)
        axes.autoscale(False)
        for points, colour in (true[index], "red"), (fits[name][index], "lime"):
            x, y = ((points[:, :2] - to_image[:, 2]) / to_image[0, 0]).T
            axes.scatter(x, y, s=2, c=colour)
    return figure
