"""OpenFace finds its pose by OpenCV's PnP on a face model whose origin is its points' mean."""

import csv
import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from nosepose import InputError, NosePose
from nosepose.alignment.shapes import shipped_shape
from nosepose.geometry.boxes import squares
from nosepose.geometry.camera import FACE_SIZE_MM, Camera
from nosepose.geometry.rotations import AXES, angles_to_rotations
from nosepose.inference.pose_model import Estimates
from nosepose.inference.poses import Poses
from nosepose.results.schema import Schema
from tests.clips import ScriptedModel, invoke, portrait_frames, predict, write_clip
from tests.support import PORTRAIT, rows

HEADER = (
    "frame,face_id,timestamp,confidence,success,pose_Tx,pose_Ty,pose_Tz,pose_Rx,pose_Ry,pose_Rz"
)
T, R = HEADER.split(",")[5:8], HEADER.split(",")[8:]
SCHEMA = Schema(landmarks=True, format="openface")


def row_of(angles, tip=(319.5, 239.5), size=(640, 480), fov=None):
    angles = np.array([angles], float)
    estimates = Estimates(angles, angles_to_rotations(angles), np.ones(1), np.ones(1))
    boxes = squares(np.array([tip], float), np.array([24.0]))
    poses = Poses.of(boxes, np.array([0.876]), estimates, AXES, Camera(*size, fov))
    return SCHEMA.table(SCHEMA.rows(None, poses, source="a", frame=0, time=0.0)).iloc[0]


def points(row, axes):
    return np.array([[row[f"{axis}_{point}"] for axis in axes] for point in range(68)])


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "a.mp4", portrait_frames(3) + [np.zeros((240, 320, 3), "u1")] * 2)


def test_down_image_left_and_clockwise_are_positive_radians():
    assert [*row_of([20, -10, 30])[R]] == pytest.approx(np.radians([10, 20, 30]), abs=1e-3)


@pytest.mark.parametrize(
    ("tip", "size", "fov", "focal"),
    [
        ((320, 240), (640, 480), None, 500),
        ((520, 100), (640, 480), None, 500),
        ((300, 500), (1280, 720), None, 875),
        ((150, 300), (640, 480), 90, 320),
    ],
)
def test_the_pose_is_what_openface_would_solve_from_the_landmarks(tip, size, fov, focal):
    row = row_of([25, -15, 10], tip, size, fov)
    model = FACE_SIZE_MM * (shipped_shape() - shipped_shape().mean(0))
    lens = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1.0]])
    _, turn, place = cv2.solvePnP(model, points(row, "xy"), lens, None)
    ours = Rotation.from_euler("XYZ", [*row[R]])
    assert np.degrees((ours.inv() * Rotation.from_rotvec(turn.ravel())).magnitude()) < 4
    # Our pixel landmarks have no perspective, and a face's size sets the tip's distance.
    assert np.linalg.norm([*row[T]] - place.ravel()) < 0.1 * np.linalg.norm(place)
    assert points(row, "XYZ") == pytest.approx(ours.apply(model) + row[T].to_numpy(float), abs=0.3)
    seen = lens @ points(row, "XYZ")[30]
    assert seen[:2] / seen[2] == pytest.approx(tip, abs=1)


def test_a_person_who_is_not_seen_is_a_failure_under_their_id():
    unseen = {"source": "a", "frame": 4, "time": 0.16, "id": 1}
    for row in unseen, unseen | dict.fromkeys(["score", *T, *R], np.nan):
        assert [*SCHEMA.table([row]).iloc[0]] == [5, 1, 0.16] + [0] * (8 + 340)


def test_the_command_the_camera_and_python_give_one_table(clip):
    printed = predict(clip, "--format", "openface").stdout
    assert printed == invoke("camera", clip, "--format", "openface").stdout
    header, *lines = printed.splitlines()
    values = np.loadtxt(lines, delimiter=",")
    assert header == HEADER and lines[-1] == "5,0,0.16,0.0,0" + ",0.0" * 6
    assert values[:, :3].tolist() == [[n + 1, 0, n / 25] for n in range(5)]
    assert values[:3, 4].all() and (values[:3, 7] > 100).all()
    table = NosePose().predict(clip, format="openface")
    assert [*table] == HEADER.split(",") and table.to_numpy(float).tolist() == values.tolist()


def test_several_inputs_are_named_last(clip, tmp_path):
    predict(PORTRAIT, clip, "--format=openface", "--quality", "--out", tmp_path / "t.json")
    table = pd.DataFrame(json.loads((tmp_path / "t.json").read_text()))
    assert [*table] == [*HEADER.split(","), "quality", "source"]
    assert [*table.source] == [PORTRAIT.as_posix()] + [clip.as_posix()] * 5
    assert [*table.frame] == [1, 1, 2, 3, 4, 5] and table.quality[0] > 0 == table.quality[5]


def test_a_folder_gets_a_table_for_each_input_that_can_be_read(clip, tmp_path):
    inputs, out = tmp_path / "in", tmp_path / "processed"
    (inputs / "p1").mkdir(parents=True)
    for name in "a.mp4", "a.mov", "p1/a.mp4":
        shutil.copy(clip, inputs / name)
    (inputs / "bad.mp4").write_text("no video")
    out.mkdir()
    (out / "bad.csv").write_text(HEADER)
    assert predict(inputs, "--format=openface", "--out", out).exit_code == 1
    tables = {p.relative_to(out).as_posix(): p.read_text() for p in out.rglob("*") if p.is_file()}
    alone = predict(clip, "--format=openface").stdout
    assert tables.pop("bad.csv") == HEADER
    assert tables == dict.fromkeys(["a.mp4.csv", "a.mov.csv", "p1/a.csv"], alone)
    with pytest.raises(InputError, match="no folder; make one"):
        predict(inputs, "--format=openface", "--out", tmp_path / "run.v2")
    (out / "p1/a.csv").write_text("my,own")
    with pytest.raises(InputError, match=r"a\.csv exists"):
        predict(inputs, "--format=openface", "--out", out)


def test_our_table_is_replaced_but_not_one_that_openface_wrote(clip, tmp_path):
    out = tmp_path / "t.csv"
    for more in ["--landmarks", "--positions"], []:
        assert predict(clip, "--format=openface", "--out", out, *more).exit_code == 0
    assert [*rows(out)[0]] == next(csv.reader([HEADER]))
    theirs = f"{HEADER}\n1,0,0.000,0.98,1,5.9,14.8,468.6,-0.092,-0.545,-0.033\n"
    for text in theirs, theirs.replace(",", ", "):
        out.write_text(text)
        with pytest.raises(InputError, match="name another file"):
            predict(clip, "--format=openface", "--out", out)


def test_what_the_format_cannot_hold_is_refused(clip):
    with pytest.raises(InputError, match="not a neutral pose"):
        ScriptedModel().predict(clip, format="openface", neutral="first")
    with pytest.raises(InputError, match="predicts only yaw"):
        ScriptedModel(axes=("yaw",)).predict(clip, format="openface")
    with pytest.raises(InputError, match="give nosepose or openface"):
        predict(clip, "--format=openpose")
