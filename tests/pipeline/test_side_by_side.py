import threading
from contextlib import closing

import pytest

from nosepose.pipeline.inputs import gather
from nosepose.pipeline.options import Options
from nosepose.pipeline.predictor import Predictor
from nosepose.pipeline.runner import Runner
from tests.clips import Nose, ScriptedModel, cut_short, scene, write_exact


def clip(path, count, yaw=0):
    return write_exact(path, [scene(Nose(60 + i % 50, yaw=yaw)) for i in range(count)])


def test_videos_run_together_and_give_the_same_table_in_order(tmp_path):
    clip(tmp_path / "a.mkv", 30, 10)
    cut_short(clip(tmp_path / "b.mp4", 30, 20), 0.7)
    (tmp_path / "c.mkv").write_text("no video")
    clip(tmp_path / "d.mkv", 5, 30)
    model, meeting, met = ScriptedModel(), threading.Barrier(2, timeout=20), threading.Event()
    with pytest.warns(UserWarning, match="b.mp4|c.mkv"):
        alone = model.predict(tmp_path, threads=1)

    def waits_for_another(*arguments):
        if not met.is_set():
            meeting.wait()
            met.set()
        return ScriptedModel.pose_model(model, *arguments)

    model.pose_model = waits_for_another
    with pytest.warns(UserWarning, match="b.mp4|c.mkv"):
        together = model.predict(tmp_path, threads=2)
    assert together.equals(alone) and together.attrs == alone.attrs
    assert together.groupby("source", sort=False).yaw.first().dropna().round().tolist() == [
        10,
        20,
        30,
    ]
    with pytest.warns(UserWarning, match="b.mp4|c.mkv"):
        raw = model.predict(tmp_path, threads=2, smooth=False)
    assert raw.yaw.round().unique().tolist() == [10, 20, 30]


def test_a_run_that_is_given_up_does_not_wait_for_the_other_videos(tmp_path):
    paths = [clip(tmp_path / "a.mkv", 2), clip(tmp_path / "b.mkv", 400, 10)]
    model, posed = ScriptedModel(), []
    model.pose_model = lambda *given: (posed.append(1), ScriptedModel.pose_model(model, *given))[1]
    runner = Runner(Predictor(model, Options(), 2), gather(paths, tmp_path / "drawn", videos=True))
    with closing(runner.rows()) as rows:
        next(rows)
    assert len(posed) < 400
    assert not [path for path in (tmp_path / "drawn").iterdir() if path.name.lstrip(".")[0] == "b"]
