"""Keeping only the rows above a score or below an uncertainty."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from nosepose import InputError, NosePose
from nosepose.media.video import Video
from tests.clips import Nose, ScriptedModel, invoke, portrait_frames, scene, write_exact
from tests.support import rows


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(scene(Nose(80, score=0.7), Nose(240, score=0.9))).save(tmp_path / "a.png")
    return tmp_path / "a.png"


@pytest.mark.parametrize(("least", "scores"), [(0.7, [0.7, 0.9]), (0.71, [0.9]), (1, [np.nan])])
def test_a_photo_keeps_the_faces_that_reach_the_score_or_else_its_empty_row(photo, least, scores):
    np.testing.assert_equal([*ScriptedModel().predict(photo, min_score=least).score], scores)


def test_the_drawing_shows_what_is_kept(photo, tmp_path):
    ScriptedModel().predict(photo, min_score=0.8, draw=tmp_path / "d")
    drawn = np.asarray(Image.open(tmp_path / "d/a.png")) != np.asarray(Image.open(photo))
    assert drawn[:, 160:].any() and not drawn[:, :160].any()


def test_a_video_keeps_its_ids_and_every_frame_of_every_person(tmp_path):
    frames = [scene(Nose(80, score=0.7), Nose(240, score=0.9, look=1))] * 20
    clip, model = write_exact(tmp_path / "a.mkv", frames), ScriptedModel()
    whole = model.predict(clip)
    sure = whole[whole.score >= 0.8].reset_index(drop=True)
    assert len(whole) > len(sure) > 15
    pd.testing.assert_frame_equal(model.predict(clip, min_score=0.8).dropna(subset="id"), sure)
    table = model.predict(clip, min_score=0.8, people=2, format="openface")
    assert [*table.face_id] == [0, 1] * 20 and [*table.success[-2:]].count(1) == 1


@pytest.mark.parametrize("command", ["predict", "camera"])
def test_the_commands_leave_out_unsure_poses(tmp_path, command):
    clip, out = write_exact(tmp_path / "a.mkv", portrait_frames(2)), tmp_path / "t.csv"
    usual = NosePose().predict(clip).uncertainty
    drawing = ["--draw", tmp_path] if command == "predict" else ["--record", tmp_path / "a.mkv.mp4"]
    invoke(command, clip, "--out", out, "--max-uncertainty", usual.min() - 1, *drawing)
    assert [(row["frame"], row["yaw"]) for row in rows(out)] == [("0", ""), ("1", "")]
    change = next(iter(Video(tmp_path / "a.mkv.mp4"))).rgb.astype(int) - portrait_frames(2)[0]
    assert np.abs(change).max() < 100
    invoke(command, clip, "--out", out, "--max-uncertainty", usual.max() + 1, "--min-score=0.1")
    assert [float(row["uncertainty"]) for row in rows(out)] == [*usual]


@pytest.mark.parametrize(
    "limit", [{"min_score": 80}, {"min_score": "1"}, {"max_uncertainty": float("nan")}]
)
def test_a_limit_out_of_range_is_refused(photo, limit):
    with pytest.raises(InputError, match="give a number from 0 to"):
        ScriptedModel().predict(photo, **limit)


def test_a_model_without_uncertainty_is_not_left_to_empty_the_table(photo):
    model = NosePose(view="nose")
    model.pose_model.description = replace(model.pose_model.description, calibrated=False)
    with pytest.raises(InputError, match="gives no uncertainty"):
        model.predict(photo, max_uncertainty=15)
