"""Mean shapes, their fits, GTE, and task=alignment."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nosepose.alignment import fitting, shapes
from nosepose.alignment.scoring import ground_truth_errors
from nosepose.datasets import aflw2000
from nosepose.datasets.labels import Labels
from nosepose.datasets.points import read_points, read_shape, save_points
from nosepose.errors import InputError
from nosepose.geometry.boxes import face_size, nose_boxes
from nosepose.geometry.rotations import angles_to_rotations, pan_tilt_to_rotations
from nosepose.inference.runtime import WEIGHTS
from tests.datasets.layouts import write_aflw2000
from tests.support import evaluate, real, rows, write_table

SHAPE = shapes.shipped_shape()
BOX = nose_boxes([[200.0, 120.0]], [100.0])
FRONTAL = np.eye(3)[None]
TASK = ("task=alignment", f"checkpoint={WEIGHTS / 'pose.onnx'}")


def test_our_fit_has_the_tip_size_and_rotation_given():
    rotation = angles_to_rotations([[50, -20, 15]])
    [points] = fitting.landmarks(BOX, rotation)
    assert points[30, :2] == pytest.approx([200, 120])
    assert face_size(points) == pytest.approx(100, abs=0.01)
    assert points[:, 2].mean() == pytest.approx(0, abs=1e-9)
    found, _ = Rotation.align_vectors(points - points[30], SHAPE)
    assert found.as_matrix() == pytest.approx(rotation[0], abs=1e-6)
    assert points[30, 0] < points[:, 0].mean() - 10  # yaw > 0: the nose points to image left
    assert fitting.landmarks(BOX[:0], FRONTAL[:0]).shape == (0, 68, 3)


def test_algorithm_4_without_a_face_box():
    [points] = fitting.thesis_landmarks(np.array([[100.0, 50, 150, 110]]), FRONTAL)
    assert points[[31, 35], :2].mean(0) == pytest.approx([125, 104])
    assert np.linalg.norm(points[31] - points[35]) == pytest.approx(30)
    assert points[:, 2].mean() == pytest.approx(0, abs=1e-9)


def test_algorithm_4_with_a_face_box():
    rotation = pan_tilt_to_rotations([[30, 15, 0]])
    [points] = fitting.thesis_landmarks(BOX, rotation, np.array([[0.0, 0, 80, 120]]))
    scales = np.ptp(points, 0) / np.ptp(SHAPE @ rotation[0].T, 0)
    assert np.ptp(points, 0)[:2] == pytest.approx([78, 117])
    assert scales[2] == pytest.approx(0.95 * scales[:2].mean())


def test_algorithm_4_knows_steps_and_no_roll():
    stepped = fitting.stepped(pan_tilt_to_rotations([[33, -12, 0], [0, 0, 20], [88, 3, 0]]))
    assert stepped == pytest.approx(pan_tilt_to_rotations([[30, -15, 0], [0, 0, 0], [90, 0, 0]]))


def test_converted_boxes_make_both_fits_agree_on_a_frontal_face():
    thesis = fitting.thesis_landmarks(fitting.thesis_boxes(BOX), FRONTAL)
    assert thesis == pytest.approx(fitting.landmarks(BOX, FRONTAL))


def test_gte_is_a_share_of_the_eye_distance_and_ignores_depth_offset():
    true = fitting.landmarks(BOX, FRONTAL)
    eyes = np.linalg.norm(true[0, 36] - true[0, 45])
    assert ground_truth_errors(true + np.array([3, 4, 70]), true) == pytest.approx([500 / eyes])


@pytest.mark.parametrize("count", [66, 68])
@pytest.mark.parametrize("labelled", [True, False])
def test_the_mean_of_moved_noisy_copies_is_the_shape(count, labelled):
    rng = np.random.default_rng(0)
    shape = shapes.with_points(SHAPE * [1.2, 1, 1], count)
    rotations = angles_to_rotations(rng.uniform(15, 70, (100, 3)))  # none is quite frontal
    noisy = shape + rng.normal(0, 0.01, (100, count, 3))
    faces = rng.uniform(50, 200, (100, 1, 1)) * noisy @ rotations.mT + rng.normal(size=(100, 1, 3))
    mean = shapes.mean_shape(faces, rotations if labelled else None)
    assert mean == pytest.approx(shape / face_size(shape), abs=0.008)


def test_the_shipped_shape_is_that_of_the_first_faces():
    faces = aflw2000.read(real("aflw2000"))[: shapes.SHIPPED_FACES]
    points = np.array([aflw2000.landmarks(face.picture.path) for face in faces])
    assert shapes.mean_shape(points, Labels.of(faces).rotations) == pytest.approx(SHAPE, abs=1e-5)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (SHAPE[:5], "has 5 points"),
        (SHAPE * [1, 1, -1], "inside out"),
        (SHAPE * [1, 1, 0], "flat"),
        (SHAPE * [1, 1, np.nan], "row 2: a point needs"),
    ],
)
def test_bad_point_tables_are_refused(tmp_path, points, message):
    save_points(tmp_path / "face.csv", points)
    with pytest.raises(InputError, match=message):
        read_points(tmp_path / "face.csv")


def test_a_shape_is_built_from_a_users_first_faces_and_scored_on_the_rest(tmp_path):
    table = write_table(tmp_path / "faces", 8)
    shape = shapes.with_points(SHAPE * [1.3, 1, 1], 66)
    shape /= face_size(shape)
    for row in rows(table):
        box = np.array([[float(row[key]) for key in ("x1", "y1", "x2", "y2")]])
        rotation = angles_to_rotations([[float(row[key]) for key in ("yaw", "pitch", "roll")]])
        [points] = fitting.landmarks(box, rotation, shape)
        save_points((table.parent / row["image"]).with_suffix(".csv"), points)
    options = (*TASK, "dataset=csv", f"dataset.table={table}", "shape_faces=3")
    built = evaluate(tmp_path / "built", *options, "shape=build")
    assert read_shape(tmp_path / "built/mean_shape.csv") == pytest.approx(shape, abs=1e-3)
    assert built["test_true_pose/gte"] < 0.01 < built["test/gte"]
    assert built["test_true_pose/gte_thesis_nose_box"] > 1
    assert json.loads((tmp_path / "built/metrics.json").read_text()) == built
    scored = rows(tmp_path / "built/predictions.csv")
    # The fourth photo shows the same person as the third.
    assert [row["image"][-5:] for row in scored] == ["4.png", "5.png", "6.png", "7.png"]
    assert np.mean([float(r["gte"]) for r in scored]) == pytest.approx(built["test/gte"], abs=1e-3)
    assert evaluate(tmp_path / "shipped", *options)["test_true_pose/gte"] > 3

    (table.parent / "7.csv").unlink()
    with pytest.raises(InputError, match=r"7\.csv: no such file; alignment needs"):
        evaluate(tmp_path / "short", *options)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("shape_faces=2", "cannot be scored"),
        ("shape=build", "no test faces"),
        ("checkpoint=shipped_detector", "a pose model is needed"),
    ],
)
def test_unfair_or_impossible_evaluations_are_refused(tmp_path, option, message):
    write_aflw2000(tmp_path / "faces", 3)
    with pytest.raises(InputError, match=message):
        evaluate(tmp_path / "run", *TASK, f"dataset.root={tmp_path / 'faces'}", option)
    assert not (tmp_path / "run").exists()
