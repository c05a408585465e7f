"""`nosepose predict` on videos, with the shipped models and a real face."""

import json

import numpy as np
import pytest
from PIL import Image

from nosepose import InputError, NosePose
from nosepose.media.video import Video
from nosepose.pipeline.inputs import gather
from tests.clips import cut_short, portrait_frames, predict, write_clip
from tests.support import python, rows


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = portrait_frames(12) + [np.full((240, 320, 3), 90, np.uint8)] * 3
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", frames)


@pytest.mark.parametrize("two_way", [False, True])
def test_tracked_poses_agree_with_photos(clip, two_way):
    model = NosePose()
    frames = list(model.track(clip, two_way=two_way))
    assert [frame.poses.ids.tolist() for frame in frames] == [[0]] * 12 + [[]] * 3
    for frame in frames[:12:4]:
        alone = model(frame.rgb)
        assert frame.poses.boxes == pytest.approx(alone.boxes, abs=6)
        assert frame.poses.angles == pytest.approx(alone.angles, abs=6)


def test_a_folder_of_photos_and_videos_gives_rows_drawings_and_a_plot(clip, tmp_path):
    folder, drawn = tmp_path / "in", tmp_path / "drawn"
    folder.mkdir()
    (folder / "a.MP4").write_bytes(clip.read_bytes())
    Image.fromarray(portrait_frames(1)[0]).save(folder / "b.png")
    extras = "--landmarks", "--positions", "--quality", "--fov", 70
    assert predict(folder, "--out", tmp_path / "t.csv", "--draw", drawn, *extras).exit_code == 0
    table = rows(tmp_path / "t.csv")
    assert [row["frame"] for row in table] == [*map(str, range(15)), ""]
    assert [row["id"] for row in table] == ["0"] * 12 + [""] * 3 + ["0"]
    assert float(table[5]["time"]) == 0.2
    for row in table[0], table[-1]:
        assert float(row["x1"]) < float(row["point30_x"]) < float(row["x2"])
        assert 200 < float(row["z_mm"]) < 500 and 0.2 < float(row["quality"]) < 1
    assert predict(folder, "--draw", drawn).exit_code == 0  # replaces its own drawings
    assert sorted(path.name for path in drawn.iterdir()) == ["a.MP4", "a.angles.png", "b.png"]
    pairs = zip(Video(clip), Video(drawn / "a.MP4"), strict=True)
    marked = [(np.abs(a.rgb.astype(int) - b.rgb) > 80).sum() > 100 for a, b in pairs]
    assert marked == [True] * 12 + [False] * 3
    assert [source.path.name for source in gather([folder], None)] == ["b.png"]  # as `label` does


def test_a_truncated_video_keeps_its_rows_and_its_drawing(tmp_path):
    path = cut_short(write_clip(tmp_path / "a.mp4", portrait_frames(20), g=1), 0.5)
    result = predict(
        path, "--out", tmp_path / "t.json", "--draw", tmp_path / "d", "--neutral=first"
    )
    table = json.loads((tmp_path / "t.json").read_text())
    assert result.exit_code == 1 and f"breaks off after frame {len(table) - 1}" in result.stderr
    assert len(table) == len(list(Video(tmp_path / "d/a.mp4"))) > 5
    assert (table[0]["yaw"], table[0]["pitch"], table[0]["roll"]) == (0, 0, 0)


def test_an_unreadable_video_spares_the_other_inputs_and_earlier_results(clip, tmp_path):
    bad, out = tmp_path / "bad.mov", tmp_path / "t.csv"
    bad.write_text("no video")
    result = predict(bad, clip, "--out", out, "--no-tracking")
    assert result.exit_code == 1 and "bad.mov: not a video" in result.stderr
    assert predict(bad, "--out", out).exit_code == 1
    assert len(rows(out)) == 15


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--draw", __file__], "is a file"),
        (["--two-way", "--no-tracking"], "two-way tracking cannot"),
        (["--neutral", "1,2"], "three angles"),
        (["--fov", "0"], "fov is"),
    ],
)
def test_bad_options_are_refused(clip, monkeypatch, options, cause):
    monkeypatch.chdir(clip.parent)
    with pytest.raises(InputError, match=cause):
        predict(clip, *options)


def test_the_command_starts_without_the_libraries_that_only_video_needs():
    slow = "{'av', 'matplotlib', 'pandas', 'scipy', 'tkinter', 'torch'}"
    result = python("-c", f"import sys, nosepose.cli.main; print({slow} & set(sys.modules))")
    assert result.stdout.strip() == "set()"
