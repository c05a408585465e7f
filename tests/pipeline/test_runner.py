"""The one loop, as `NosePose.predict` and the command run it."""

import io
import os
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from nosepose import InputError, NosePose
from nosepose.pipeline import predictor
from tests.clips import cut_short, portrait_frames, predict, write_clip
from tests.support import python, rows


@pytest.fixture(scope="module")
def model():
    return NosePose()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name, frame in zip("abc", portrait_frames(3), strict=True):
        Image.fromarray(frame).save(f"in/{name}.bmp")


@pytest.mark.parametrize("switches", [[], ["two_way", "positions", "quality", "landmarks"]])
def test_python_gets_the_commands_table(model, switches):
    Image.new("RGB", (64, 64)).save("in/nobody.png")
    clip = write_clip(Path("clip.mp4"), portrait_frames(3))
    table = model.predict([clip, "in/"], **dict.fromkeys(switches, True))
    printed = predict(clip, "in/", *(f"--{name.replace('_', '-')}" for name in switches)).stdout
    types = {"source": object, "frame": "Int64", "id": "Int64"}
    expected = pd.read_csv(io.StringIO(printed), dtype=types)
    pd.testing.assert_frame_equal(table, expected, rtol=1e-12, atol=0)
    assert table["id"].isna().tolist() == [False] * 6 + [True] and table.attrs["errors"] == {}
    assert list(model.predict([], **dict.fromkeys(switches, True))) == list(table)


def test_python_hears_of_bad_files_and_gets_the_rest(model):
    Path("in/a.bmp").write_text("words")
    cut_short(write_clip(Path("cut.mp4"), portrait_frames(8), g=1), 0.6)
    with pytest.warns(UserWarning) as caught:
        table = model.predict(["cut.mp4", "gone.jpg", "in"])
    assert list(table.attrs["errors"]) == ["cut.mp4", "gone.jpg", "in/a.bmp"]
    assert [str(warning.message) for warning in caught] == list(table.attrs["errors"].values())
    assert table["source"].unique().tolist() == ["cut.mp4", "in/b.bmp", "in/c.bmp"]


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ("gone.jpg", {}, "no file could be read: gone.jpg: no such file"),
        (np.zeros((9, 9, 3), np.uint8), {}, "takes paths"),
        (None, {}, "takes paths"),
        ("in", {"threads": 0}, "threads is 0"),
        ("in", {"neutral": "first"}, r"in.*: a neutral pose is for videos"),
        ("clipp", {"people": 1}, "clipp: no such file"),
    ],
)
def test_what_can_give_no_table_is_an_error(model, inputs, options, message):
    with pytest.raises(InputError, match=message):
        model.predict(inputs, **options)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a name that is not UTF-8")
def test_python_gets_drawings_and_any_name(model):
    name = os.fsdecode(b"caf\xe9.jpg")
    Path("in/a.bmp").rename(name)
    assert model.predict(name, draw="drawn")["source"].tolist() == [name]
    assert Image.open(Path("drawn", name)).size == (320, 240)


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: np.empty(2**60, np.uint8),
        lambda: cv2.resize(np.zeros((1, 1), np.uint8), (2**30, 2**30)),
    ],
    ids=["NumPy", "OpenCV"],
)
def test_a_file_that_runs_out_of_memory_is_named_and_the_rest_run(monkeypatch, allocate):
    def greedy(self, rgb, poses, **place):
        if place["source"] == "in/b.bmp" or place.get("frame") == 2:
            allocate()
        return usual(self, rgb, poses, **place)

    usual = predictor.Options.rows
    monkeypatch.setattr(predictor.Options, "rows", greedy)
    result = predict(write_clip(Path("v.mp4"), portrait_frames(3)), "in", "--out=t.csv")
    assert result.exit_code == 1 and "b.bmp: too little memory" in result.stderr
    assert "v.mp4: too little memory" in result.stderr
    assert [row["source"] for row in rows("t.csv")] == ["v.mp4"] * 2 + ["in/a.bmp", "in/c.bmp"]


def test_a_photo_that_lacked_memory_beside_another_is_tried_alone(model, monkeypatch):
    memory, refused, read = threading.Lock(), threading.Event(), predictor.read_photo

    def one_at_a_time(path):
        if not memory.acquire(blocking=False):
            refused.set()
            raise MemoryError
        try:
            assert refused.wait(30)
            return read(path)
        finally:
            memory.release()

    monkeypatch.setattr(predictor, "read_photo", one_at_a_time)
    table = model.predict("in", threads=2)
    assert table["yaw"].notna().tolist() == [True] * 3 and not table.attrs["errors"]


CAPPED = """
from nosepose import NosePose
from nosepose.pipeline import inputs, options, predictor
from tests.support import memory_cap
import cv2, pathlib
cv2.setNumThreads(1)
large, small = inputs.gather([pathlib.Path("large.jpg"), pathlib.Path("in/a.bmp")], None)
work = predictor.Predictor(NosePose(view="nose"), options.Options(), 1)  # which uses no tiles
for megabytes in 20, 60, 80, 120:
    with memory_cap(megabytes * 1_000_000):
        try:
            work.rows(large)
        except ValueError as error:
            print(error)
        print(len(list(work.rows(small))))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_wherever_memory_really_runs_out_the_photo_is_named(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    Image.new("RGB", (4000, 4000), "grey").save("large.jpg")
    done = python("-c", CAPPED)
    named = "large.jpg: too little memory for this photo; shrink it"
    assert done.stdout.splitlines() == [named, "1"] * 4, done.stderr
