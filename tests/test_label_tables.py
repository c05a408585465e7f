import dataclasses
import math

import numpy as np
import pytest
from PIL import Image

from nosepose import InputError
from nosepose.datasets import cache, table
from nosepose.geometry.crops import CropRule
from nosepose.media.tables import save_csv

CLEAN = "image,x1,y1,x2,y2,yaw,pitch,roll,group,split\nin/a.png,10.5,12,30,32,-15.5,3,0,Ann,val\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "in").mkdir()
    Image.new("RGB", (64, 64), "grey").save(tmp_path / "in/a.png")

    def read(text, encoding="utf-8"):
        (tmp_path / "noses.csv").write_bytes(text.encode(encoding))
        return table.read(tmp_path / "noses.csv")

    return read


def test_a_row_becomes_a_record(read, tmp_path):
    (record,) = read(CLEAN)
    assert record.picture.path == tmp_path / "in/a.png"
    assert (record.box, record.angles) == ((10.5, 12, 30, 32), (-15.5, 3, 0))
    assert (record.group, record.split) == ("ann", "val")


def test_only_the_image_is_required(read):
    (record,) = read("note,image\nhello,in/a.png\n")
    assert record.box is None and all(map(math.isnan, record.angles))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".5", ",5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ")
        .replace("image", "Image")
        .replace("val", "Validation")
        .replace("Ann", "ANN"),
        "My labels, 2026\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        CLEAN.replace("/", "\\").replace("-15.5", "−15.5°"),
    ],
)
def test_tables_as_spreadsheets_save_them(read, saved):
    (clean,), (other,) = read(CLEAN), read(saved)
    assert dataclasses.replace(other, origin=clean.origin) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-15.5", "left", r"row 2: yaw is 'left'; write a number"),
        ("-15.5", "inf", r"row 2: yaw is 'inf'"),
        ("-15.5", "270", r"row 2: yaw is 270; give degrees"),
        ("-15.5", "-15,5", r"row 2: 11 cells under 10 columns"),
        (",30,", ',"1,030",', r"row 2: x2 is '1,030'.*write 1030 or 1.030"),
        ("a.png", "b.png", r"row 2: no image at .*b.png; restore it"),
        (",30,", ",5,", r"row 2: the box .* is empty or reversed"),
        ("10.5,12,30,32", "0.2,0.2,0.5,0.5", r"row 2: .*give pixels"),
        (",30,", ",,", r"row 2: the box has no x2"),
        (",val", ",dev", r"row 2: split is 'dev'; write train, val or test"),
        ("Ann", '"Ann', r"row 2: .*check its quotes"),
        ("image", "file", r"no column named image"),
        ("pitch", "yaw", r"two columns are named yaw"),
        (CLEAN.splitlines()[1], "", r"no rows"),
    ],
)
def test_a_fault_is_named_with_its_file_row_and_fix(read, old, new, message):
    with pytest.raises(InputError, match=rf"noses\.csv.*{message}"):
        read(CLEAN.replace(old, new))


def test_another_encoding_is_refused_with_the_fix(read):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(CLEAN, "utf-16")


def test_a_box_off_its_photo_is_refused(read):
    records = read(CLEAN.replace("10.5,12,30,32", "100,12,130,32"))
    with pytest.raises(InputError, match=r"row 2: the box .* lies outside .*a\.png \(64×64\)"):
        cache.crops(records, CropRule())


def test_a_damaged_photo_is_named_with_its_row(read, tmp_path):
    (tmp_path / "in/a.png").write_bytes(b"not a photo")
    with pytest.raises(InputError, match=r"row 2: .*a\.png: not a photo"):
        cache.crops(read(CLEAN), CropRule())


def test_a_changed_photo_box_or_rule_never_meets_a_stale_crop(read, tmp_path):
    before = cache.crops(read(CLEAN), CropRule())
    Image.linear_gradient("L").resize((64, 64)).save(tmp_path / "in/a.png")
    after = cache.crops(read(CLEAN), CropRule())
    assert not np.array_equal(before, after)
    assert not np.array_equal(after, cache.crops(read(CLEAN.replace("12", "2")), CropRule()))
    assert not np.array_equal(after, cache.crops(read(CLEAN), CropRule(lift=0)))


def test_ignored_faces_come_from_the_table_beside_it(read, tmp_path):
    (tmp_path / "ignore.csv").write_text("image,x1,y1,x2,y2\nin/a.png,1,2,3,4\nin/z.png,0,0,9,9\n")
    assert read(CLEAN)[0].ignored == ((1, 2, 3, 4),)


@pytest.mark.parametrize("name", ["=1+1.png", "-a.png", "'@a.png"])
def test_names_stay_text_in_a_spreadsheet_and_read_back_whole(tmp_path, name):
    save_csv(tmp_path / "t.csv", [{"image": name, "yaw": -3.0}])
    assert (tmp_path / "t.csv").read_text() == f"image,yaw\n'{name},-3.0\n"
    assert table.read(tmp_path / "t.csv", check_images=False)[0].picture.path.name == name
