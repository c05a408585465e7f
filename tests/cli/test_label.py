from pathlib import Path

import pytest
from PIL import Image

from nosepose import InputError, NosePose
from tests.clips import invoke
from tests.support import PORTRAIT, rows


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folder_per_person_fills_the_groups():
    for folder in "in/Ann/monday", "in/Ann/friday", "in/Bo":
        Path(folder).mkdir(parents=True)
        Image.open(PORTRAIT).reduce(3).save(f"{folder}/a.jpg")
    assert "2 folders for people (Ann, Bo)" in invoke("label", "in").stdout
    assert [row["group"] for row in rows("in/noses.csv")] == ["Ann", "Ann", "Bo"]
    assert "by photo" in invoke("label", "in/Bo").stdout
    assert [row["group"] for row in rows("in/Bo/noses.csv")] == [""]


def test_the_table_holds_our_predictions_and_is_never_overwritten():
    Path("in").mkdir()
    Image.open(PORTRAIT).reduce(2).save("in/één.JPG")
    Image.new("RGB", (90, 90)).save("in/nobody.png")
    invoke("label", "in")
    (row,) = rows("in/noses.csv")
    assert (row["image"], row["labels"]) == ("één.JPG", "model-labelled")
    box = [float(row[corner]) for corner in ("x1", "y1", "x2", "y2")]
    assert box == pytest.approx(NosePose()("in/één.JPG").boxes[0], abs=0.06)
    with pytest.raises(InputError, match="may hold corrections"):
        invoke("label", "in")
    with pytest.raises(InputError, match="holds no earlier results"):
        invoke("predict", "in", "--out", "in/noses.csv")
    assert rows("in/noses.csv") == [row]


def test_label_can_be_tried_again_and_its_names_read_back():
    Path("in").mkdir()
    Image.new("RGB", (64, 64)).save("in/blank.png")
    with pytest.raises(InputError, match="no nose found"):
        invoke("label", "in")
    assert [path.name for path in Path("in").iterdir()] == ["blank.png"]
    Image.open(PORTRAIT).reduce(2).save("in/ a.jpg")
    invoke("label", "in")
    assert rows("in/noses.csv")[0]["image"] == "./ a.jpg"  # a cell is read without its outer spaces
