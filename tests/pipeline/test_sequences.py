"""A folder of numbered pictures gives what a video of the same frames gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from nosepose import BrokenVideoError, InputError
from nosepose.media.video import Video
from nosepose.pipeline.inputs import gather, one_video
from nosepose.pipeline.predictor import Predictor
from tests.clips import Nose, ScriptedModel, portrait_frames, predict, scene, write_exact
from tests.support import rows

FRAMES = [scene(Nose(60 + 3 * n, yaw=abs(5 * n - 90))) for n in range(24)]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(folder, frames=FRAMES, name="f{}.png", numbers=range(1, 99)):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, rgb in zip(numbers, frames, strict=False):
        Image.fromarray(rgb).save(Path(folder, name.format(number)))
    return Path(folder)


@pytest.mark.parametrize("two_way", [False, True])
def test_the_rows_are_those_of_a_video(two_way, capsys):
    model, clip = ScriptedModel(), write_exact(Path("a.mkv"), FRAMES)
    table = model.predict(write("frames"), fps=25, two_way=two_way)
    pd.testing.assert_frame_equal(
        table, model.predict(clip, two_way=two_way).assign(source=table.source)
    )
    assert set(table.source) == {"./frames"} and table.yaw.count() > 20
    last = list(model.track("frames", fps=25, two_way=two_way))[-1]
    assert last.time == 23 / 25 and last.poses.angles[0, 0] == pytest.approx(
        table.yaw[23], abs=0.01
    )
    assert "Warning" not in capsys.readouterr().err


def test_a_bad_picture_costs_only_its_frame_in_either_direction():
    write("frames")
    for name in "f1.png", "f12.png":
        Path("frames", name).write_bytes(b"")
    video, forwards = one_video(Path("frames"), 10), []
    with pytest.raises(BrokenVideoError, match=r"f1\.png: the file is empty.*f12\.png"):
        forwards.extend(video)
    kept = [n for n in range(24) if n not in (0, 11)]
    for frames in forwards, list(video.backwards(21))[::-1]:
        assert [(frame.index, frame.time) for frame in frames] == [*enumerate(np.divide(kept, 10))]
        assert np.array_equal([frame.rgb for frame in frames], [FRAMES[n] for n in kept])
    result = predict("frames", "--fps=10", "--out=t.csv")
    assert result.exit_code == 1 and "f12.png" in result.stderr and len(rows("t.csv")) == 22


def test_each_folder_is_a_video_and_the_rest_stay_what_they_are():
    write("all/b", FRAMES[:3], "{:04}.JPG")
    write("all/a", FRAMES[:2], "take 3 ({}).png", [9, 10])
    write("all/a", FRAMES[:1], "cover.png")
    write_exact(Path("all/clip1.mkv"), FRAMES[:2])
    table = ScriptedModel().predict("all", fps=2, draw="d")
    assert table.groupby("source").time.max().fillna(-1).to_dict() == {
        "./all/a": 0.5,
        "./all/b": 1,
        "all/a/cover.png": -1,
        "all/clip1.mkv": 0.04,
    }
    assert [frame.time for frame in Video("d/b.mp4")] == [0, 0.5, 1]
    assert Path("d/b.angles.png").exists() and Path("d/a/cover.png").exists()
    with pytest.raises(InputError, match=r"2 folders .* name one"):
        ScriptedModel().track("all")


def test_a_drawing_inside_the_folder_is_no_frame_of_the_next_run(monkeypatch):
    monkeypatch.chdir(write("take1", FRAMES[:2]))
    for _ in range(2):
        assert [*ScriptedModel().predict(".", fps=0.1, draw=".").source] == ["."] * 2
    assert sorted(path.name for path in Path().glob("take*")) == ["take1.angles.png", "take1.mp4"]


@pytest.mark.parametrize("other", ["depth{}.png", "f{}.jpg", "f{:03}.png", "f{} (1).png"])
def test_two_series_are_refused_unless_one_is_named(other):
    ours = sorted(write("frames", FRAMES[:11]).iterdir())
    write("frames", FRAMES[:1], other)
    with pytest.raises(InputError, match="not frames of one series"):
        ScriptedModel().predict("frames", fps=25)
    (file,) = gather(ours, None, True, 25)
    assert np.array_equal([frame.rgb for frame in Video(file.sequence)], FRAMES[:11])


@pytest.mark.parametrize(
    ("numbers", "warned"), [([1, 2, 3, 7, 8], True), ([0, 5, 10, 15, 20], False), ([4], False)]
)
def test_a_gap_in_the_count_is_named(capsys, numbers, warned):
    video = one_video(write("frames", name="f{}_cam2.png", numbers=numbers), 1)
    assert [frame.time for frame in video] == [*range(len(numbers))]
    assert ("from f3_cam2.png to f7_cam2.png" in capsys.readouterr().err) == warned


def test_a_video_option_without_a_rate_asks_for_one():
    with pytest.raises(InputError, match=r"f1\.png: people is for videos.* give fps"):
        ScriptedModel().predict(write("frames", FRAMES[:2]), people=1)


def test_a_rate_that_cannot_apply_is_refused():
    for fps in 0, -1, float("nan"), float("inf"), "25":
        with pytest.raises(InputError, match="frames a second"):
            ScriptedModel().predict(write("frames", FRAMES[:1]), fps=fps)
    with pytest.raises(InputError, match=r"a\.mkv: no numbered pictures"):
        ScriptedModel().predict(write_exact(Path("a.mkv"), FRAMES[:1]), fps=25)


@pytest.mark.parametrize("change", ["none", "picture", "one more", "rate"])
def test_a_finished_sequence_is_resumed_unless_it_has_changed(monkeypatch, change):
    frames, opened = portrait_frames(3), Predictor.open_video

    def interrupted(self, footage):
        if footage.folder.name == "b":
            raise KeyboardInterrupt
        return opened(self, footage)

    command = [write("a", frames[:2]), write("b", frames[:1]), "--threads=1", "--fps=5"]
    drawn = ["--out=t.csv"] + ["--draw=d"] * (change == "none")
    with monkeypatch.context() as patch:
        patch.setattr(Predictor, "open_video", interrupted)
        assert predict(*command, *drawn).exit_code == 130
    write("a", frames[2:], numbers={"picture": [2], "one more": [3]}.get(change, []))
    command += ["--fps=6"] * (change == "rate")
    assert ("Resumed" in predict(*command, *drawn).stderr) == (change == "none")
    assert Path("t.csv").read_text() == predict(*command).stdout
