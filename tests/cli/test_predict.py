"""`nosepose predict` on photos."""

import csv
import json
import shutil
import tomllib

import numpy as np
import pytest
from PIL import Image

from nosepose import NosePose
from nosepose.media.photos import find_files
from tests.clips import invoke, predict
from tests.support import PORTRAIT, ROOT, nosepose

HEADER = "source,frame,time,id,x1,y1,x2,y2,score,yaw,pitch,roll,uncertainty,nose_visible"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photos = tmp_path / "photos"
    (photos / "more").mkdir(parents=True)
    shutil.copy(PORTRAIT, photos / "één.JPG")
    Image.fromarray(np.tile(Image.open(PORTRAIT), (1, 2, 1))).save(photos / "more/pair.png")
    Image.new("RGB", (90, 90)).save(photos / "nobody.png")
    for stray in ("notes.txt", "._één.JPG"):
        (photos / stray).write_text("not a photo")
    return tmp_path


def test_a_pipe_gets_csv_that_matches_the_python_api(folder):
    done = nosepose("predict", "photos", cwd=folder)
    assert (done.returncode, done.stderr, done.stdout.splitlines()[0]) == (0, "", HEADER)
    first, second, nobody, single = csv.DictReader(done.stdout.splitlines())
    assert (first["source"], first["id"], second["id"]) == ("photos/more/pair.png", "0", "1")
    assert set(nobody.values()) == {"photos/nobody.png", ""}
    angles = [float(single[axis]) for axis in ("yaw", "pitch", "roll")]
    assert angles == pytest.approx(NosePose()(PORTRAIT).angles[0], abs=0.01)


def test_an_unreadable_file_is_reported_and_the_rest_still_run(folder):
    (folder / "photos/cut.jpg").write_bytes(PORTRAIT.read_bytes()[:9000])
    done = predict("photos", "gone.jpg", "--out", "poses.json")
    assert done.exit_code == 1
    assert "cut.jpg: cannot read" in done.stderr and "gone.jpg: no such file" in done.stderr
    results = json.loads((folder / "poses.json").read_text())
    assert [row["yaw"] is None for row in results] == [False, False, True, False]


def test_a_run_that_reads_nothing_leaves_earlier_results(folder):
    (folder / "poses.csv").write_text(HEADER)
    assert predict("gone.jpg", "--out", "poses.csv").exit_code == 1
    assert (folder / "poses.csv").read_text() == HEADER


def test_drawings_replace_neither_each_other_nor_an_input(folder):
    shutil.copy(PORTRAIT, folder / "nobody.png")
    for _ in range(2):  # the second run must not take the drawings as input
        done = predict("photos", "nobody.png", "--draw", "photos/drawn")
        assert done.exit_code == 0
    drawn = folder / "photos/drawn"
    names = {path.relative_to(drawn).as_posix() for path in drawn.rglob("*.*")}
    assert names == {"één.JPG", "more/pair.png", "nobody.png", "nobody-2.png"}
    changed = np.argwhere(np.asarray(Image.open(drawn / "nobody-2.png")) != Image.open(PORTRAIT))
    assert changed[:, :2].mean(0) == pytest.approx([230, 270], abs=40)
    assert predict("photos/nobody.png", "--draw", ".").exit_code == 0
    assert (folder / "nobody.png").read_bytes() == PORTRAIT.read_bytes()
    assert Image.open(folder / "nobody-2.png").size == (90, 90)


def test_linked_folders_are_searched_once(folder):
    (folder / "all").mkdir()
    (folder / "all/linked").symlink_to(folder / "photos")
    (folder / "photos/loop").symlink_to(folder / "all")
    names = [path.name for path in find_files(folder / "all")]
    assert names == ["pair.png", "nobody.png", "één.JPG"]


def test_a_tilde_in_an_option_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    Image.new("RGB", (64, 64)).save("a.png")
    predict("a.png", "--out=~/t.csv", "--draw=~/d")
    assert (tmp_path / "home/t.csv").is_file() and (tmp_path / "home/d/a.png").is_file()
    assert not (tmp_path / "~").exists()


def test_the_version_is_the_packages():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert invoke("--version").stdout == f"nosepose {version}\n"
