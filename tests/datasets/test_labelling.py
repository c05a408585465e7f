import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from nosepose import InputError, NosePose
from nosepose.datasets import table
from nosepose.datasets.labelling.detected import with_nose_boxes
from nosepose.datasets.labelling.folder_names import FolderLabels
from nosepose.datasets.labelling.overlay import with_user_labels
from nosepose.datasets.records import PhotoFile, Record
from tests.clips import invoke
from tests.support import PORTRAIT


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("folders", "groups", "splits"),
    [
        ("ann bo", "ann bo", ""),
        ("01 02", "01 02", ""),
        ("ann/home ann/work bo/home bo", "ann ann bo bo", ""),
        ("day1/ann day2/ann day2/bo", "ann ann bo", ""),
        ("study/all/ann study/all/bo", "ann bo", ""),
        (". study/ann study/bo study/unsorted", "- ann bo -", ""),
        ("/a/ann /a/bo/left", "ann bo", ""),
        ("ann val", "ann val", ""),
        ("train/ann Train/bo test_set/cy", "ann bo cy", "train train test"),
        ("images/train images/val", "- -", "train val"),
        ("train/ann train/bo test/Ann", "ann bo Ann", ""),
        ("ann/train ann/test bo/train", "ann ann bo", ""),
        ("train/ann train/bo", "ann bo", ""),
        (".", "-", ""),
        (". ann", "- -", ""),
        ("left frontal half_right yaw-30", "- - - -", ""),
        ("-30/ann 0/ann 30/bo", "ann ann bo", ""),
        ("2024-05-01 2024-05-02 DCIM/100APPLE DCIM/101APPLE", "- - - -", ""),
    ],
)
def test_people_and_splits_come_from_the_folders(folders, groups, splits):
    photos = [Path(folder, "a.jpg") for folder in folders.split()]
    cells = list(map(FolderLabels.of(photos).cells, photos))
    assert [cell["group"] or "-" for cell in cells] == groups.split()
    assert [cell["split"] for cell in cells if cell["split"]] == splits.split()


@pytest.fixture
def photos():
    Path("more").mkdir()
    Image.open(PORTRAIT).save("één.png")
    Image.fromarray(np.tile(Image.open(PORTRAIT), (1, 2, 1))).save("more/ pair.bmp")
    Image.new("RGB", (90, 90)).save("nobody.png")


def test_what_label_writes_reads_back(photos):
    invoke("label", ".")
    records = table.read("noses.csv")
    assert [r.picture.path.name for r in records] == [" pair.bmp", " pair.bmp", "één.png"]
    assert all(record.model_labelled and record.box for record in records)


def test_rows_without_boxes_get_the_one_nose_that_they_can_mean(photos):
    def filled(*lines):
        header = "image,yaw,face_x1,face_y1,face_x2,face_y2"
        Path("labels.csv").write_text("\n".join([header, *lines]), "utf-8")
        return with_nose_boxes(table.read("labels.csv"))

    (single,) = filled("één.png,5", "nobody.png,0", "more/ pair.bmp,0")
    assert single.model_labelled and single.angles[0] == 5
    assert single.box == pytest.approx(NosePose(view="nose")("één.png").boxes[0])
    (right,) = filled("more/ pair.bmp,0,690,120,870,330")
    assert right.box[0] == pytest.approx(single.box[0] + 512, abs=6)
    with pytest.raises(InputError, match=r"row 2: .* is in several rows"):
        filled("more/ pair.bmp,0", "more/ pair.bmp,9")


def test_folders_do_not_overrule_the_owners_of_a_dataset(tmp_path):
    (tmp_path / "Val/Angry").mkdir(parents=True)
    (photo := tmp_path / "Val/Angry/a.png").touch()
    owners = [Record(PhotoFile(photo), None, group="film", split="train")]

    def merged(cells):
        Path("noses.csv").write_text(f"image,group,split,labels\nVal/Angry/a.png,{cells}\n")
        (record,) = with_user_labels(owners, tmp_path, None)
        return record.group, record.split

    assert merged("Angry,val,model-labelled") == ("film", "train")
    assert merged("Ann,test,model-labelled") == ("ann", "test")
    assert merged("Angry,val,") == ("angry", "val")


def test_a_models_angles_replace_the_owners_only_when_asked(tmp_path):
    (tmp_path / "a.png").touch()
    owners = [Record(PhotoFile(tmp_path / "a.png"), None, (30.00001, math.nan, math.nan))]

    def yaw(cells, labels=None):
        Path("noses.csv").write_text(f"image,yaw,pitch,labels\na.png,{cells}\n")
        return with_user_labels(owners, tmp_path, labels)[0].angles[0]

    with pytest.raises(InputError, match=r"noses\.csv, row 2: .*would replace.*dataset\.labels="):
        yaw("25,5,model-labelled")
    assert yaw("25,5,model-labelled", tmp_path / "noses.csv") == yaw("25,5,") == 25
    assert yaw(",5,model-labelled") == pytest.approx(yaw("30,5,model-labelled"))
