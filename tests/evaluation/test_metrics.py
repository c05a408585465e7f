import numpy as np
import pytest
import torch

from nosepose.datasets.labels import Labels
from nosepose.datasets.records import Record
from nosepose.evaluation.metrics.detection import best_threshold, detection_metrics, match
from nosepose.evaluation.metrics.pose import angle_metrics, pose_metrics
from nosepose.evaluation.pose_plots import confusion_counts
from nosepose.evaluation.reports.comparison import compare
from nosepose.geometry.rotations import (
    AXES,
    angles_to_rotations,
    pan_tilt_to_rotations,
    rotations_to_angles,
)
from nosepose.inference.detectors import Detections
from nosepose.inference.pose_model import Estimates

CLASSES = {"yaw": list(range(-90, 91, 15)), "pitch": [-90, -60, -30, -15, 0, 15, 30, 60, 90]}
NOTHING = np.empty((0, 4))


def scored(predicted, true, axes=("yaw", "pitch"), classes=CLASSES):
    metrics = angle_metrics(axes, classes)
    for one, other in zip(predicted, true, strict=True):  # batch by batch, as in training
        metrics.update(torch.tensor([one]).float(), torch.tensor([other]).float())
    return {name: value.item() for name, value in metrics.compute().items() if value.isfinite()}


def test_strict_weak_mae_and_sd():
    true = [(0, 60, 0), (15, 0, 0), (-105, 0, 0), (30, 0, 0)]
    figures = scored([(0, 90, 0), (30, 0, 0), (-90, 0, 0), (-30, 30, 0)], true)
    assert (figures["yaw_strict"], figures["yaw_weak"]) == (50, 75)
    assert (figures["pitch_strict"], figures["pitch_weak"]) == (50, 75)
    assert (figures["both_strict"], figures["both_weak"]) == (25, 75)
    assert figures["yaw_mae"] == 22.5
    assert figures["yaw_sd"] == pytest.approx(np.std([0, 15, 15, 60]))
    assert figures["mae"] == 18.75


def test_a_missed_face_is_wrong_and_an_unlabelled_one_is_left_out():
    figures = scored([(np.nan,) * 3, (0, 0, 0), (0, 0, 0)], [(0, 0, 0), (0, 0, 0), (np.nan,) * 3])
    assert figures["yaw_strict"] == figures["yaw_weak"] == 50


def test_errors_wrap_around():
    assert scored([(0, 0, 179)], [(0, 0, -179)], ["roll"])["mae"] == 2


def test_five_classes_have_no_weak_score():
    figures = scored([(0, 0, 0)], [(0, 0, 0)], ["yaw"], {"yaw": [-90, -45, 0, 45, 90]})
    assert "yaw_strict" in figures and "yaw_weak" not in figures


def test_a_rotation_is_scored_as_pan_and_tilt_where_the_labels_are():
    rotations = pan_tilt_to_rotations([(75, 60, 0)])
    estimates = Estimates(rotations_to_angles(rotations), rotations, *np.full((2, 1), np.nan))
    labels = Labels.of([Record(None, None, (75, 60, 0), pan_tilt=True)])
    assert pose_metrics(estimates, labels, AXES, CLASSES)["mae"] == pytest.approx(0, abs=1e-9)


def test_uncertainty_is_scored_against_the_geodesic_error():
    angles = np.array([(2, 0, 0), (4, 0, 0), (8, 0, 0), (30, 0, 0)], float)
    estimates = Estimates(
        angles, angles_to_rotations(angles), np.array([5.0, 6, 9, 20]), np.ones(4)
    )
    figures = pose_metrics(estimates, Labels.of([Record(None, None, (0, 0, 0))] * 4), AXES, CLASSES)
    assert (figures["uncertainty_holds"], figures["uncertainty_rank"]) == (75, 1)


def test_the_weak_confusion_matrix_forgives_neighbours():
    predicted, true, classes = np.array([0, 15, 30]), np.zeros(3), [0, 15, 30]
    assert confusion_counts(predicted, true, classes)[0].tolist() == [1, 1, 1]
    assert confusion_counts(predicted, true, classes, weak=True)[0].tolist() == [2, 0, 1]


def test_the_thesis_detection_figures():
    true = np.array([[0, 0, 10, 10], [50, 0, 60, 10]], float)
    boxes = [[2, 0, 12, 10], [57, 0, 67, 10], [100, 0, 110, 10], [50, 0, 60, 10]]
    found = Detections(np.array(boxes, float), np.array([0.9, 0.8, 0.7, 0.2]))
    figures = detection_metrics([match(found, true, NOTHING)], 0.5)
    assert figures["hit_rate"] == 50
    assert figures["false_rate"] == pytest.approx(200 / 3)
    assert figures["auc"] == pytest.approx((80 + 30) / 2)
    assert figures["ap"] == pytest.approx(75, abs=0.5)  # hits at ranks 1 and 4
    excused = match(found, true, np.array([[0, 0, 20, 20], [90, 0, 120, 20]]))
    assert detection_metrics([excused], 0.5)["false_rate"] == 50


def test_the_threshold_falls_between_hits_and_false_detections():
    boxes = np.array([[0, 0, 10, 10], [50, 0, 60, 10]], float)
    one = match(Detections(boxes, np.array([0.8, 0.4])), boxes[:1], NOTHING)
    assert best_threshold([one]) == pytest.approx(0.6, abs=0.01)


def test_a_sweep_is_averaged_over_seeds():
    runs = [
        ({"dataset": "afw", "model": model, "seed": seed}, {"test/mae": mae})
        for model, seed, mae in [("cnn", "0", 4.0), ("cnn", "1", 6.0), ("svm", "0", 9.0)]
    ]
    assert compare(runs) == [
        {"model": "cnn", "runs": 2, "test/mae": 5, "test/mae_std": 1.4142},
        {"model": "svm", "runs": 1, "test/mae": 9},
    ]
