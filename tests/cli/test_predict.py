"""`nosepose predict` and `nosepose label` on photos."""

import csv
import json
import shutil
import tomllib

import numpy as np
import pytest
from PIL import Image

from nosepose import InputError, NosePose
from nosepose.datasets import table
from nosepose.datasets.labelling.detected import with_nose_boxes
from nosepose.media.photos import find_files
from tests.clips import invoke, predict
from tests.support import PORTRAIT, ROOT, nosepose, python, rows

HEADER = "source,frame,time,id,x1,y1,x2,y2,score,yaw,pitch,roll,uncertainty"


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


def test_a_missing_extra_gives_the_install_line(tmp_path):
    code = "import sys; sys.modules['hydra'] = None; from nosepose.cli.main import main; main()"
    done = python("-c", code, "train", cwd=tmp_path)
    assert 'pip install ".[train]"' in done.stderr and "Traceback" not in done.stderr


def test_label_writes_a_table_that_reads_back_and_is_never_overwritten(folder):
    assert nosepose("label", "photos", cwd=folder).returncode == 0
    records = table.read(folder / "photos/noses.csv")
    assert [r.picture.path.name for r in records] == ["pair.png", "pair.png", "één.JPG"]
    assert records[2].box == pytest.approx(NosePose()(PORTRAIT).boxes[0], abs=0.06)
    assert {row["labels"] for row in rows(folder / "photos/noses.csv")} == {"model-labelled"}
    assert "may hold corrections" in nosepose("label", "photos", cwd=folder).stderr
    done = nosepose("predict", "photos", "--out", "photos/noses.csv", cwd=folder)
    assert "holds no earlier results" in done.stderr
    assert table.read(folder / "photos/noses.csv")[0].box == records[0].box


def test_rows_without_boxes_get_the_one_nose_that_they_can_mean(folder):
    def filled(*lines):
        path = folder / "photos/labels.csv"
        path.write_text("\n".join(["image,yaw,face_x1,face_y1,face_x2,face_y2", *lines]), "utf-8")
        return with_nose_boxes(table.read(path))

    (single,) = filled("één.JPG,5", "nobody.png,0", "more/pair.png,0")
    assert single.model_labelled and single.angles[0] == 5
    assert single.box == pytest.approx(NosePose()(PORTRAIT).boxes[0])
    (right,) = filled("more/pair.png,0,690,120,870,330")
    assert right.box[0] == pytest.approx(single.box[0] + 512, abs=6)
    with pytest.raises(InputError, match=r"row 2: .* is in several rows"):
        filled("more/pair.png,0", "more/pair.png,9")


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
