import math
from pathlib import Path

import pytest

from nosepose import InputError
from nosepose.datasets.labelling.folder_names import FolderLabels
from nosepose.datasets.labelling.overlay import with_user_labels
from nosepose.datasets.records import PhotoFile, Record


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
