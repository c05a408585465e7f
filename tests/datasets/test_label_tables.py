import dataclasses
import math
import os

import pytest
from PIL import Image

from nosepose import InputError
from nosepose.datasets import table
from nosepose.datasets.io import cache
from nosepose.geometry.crops import CropRule
from nosepose.results import csv_rows
from nosepose.results.tables import save_csv
from tests.support import memory_cap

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
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("10.5", "\uff11\uff10\uff0e\uff15"),
        CLEAN.replace("Ann", "Ann."),
        CLEAN.replace("Ann", "Ann\0"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"My labels,\nsecond try",,\n' + CLEAN,
        '"Noses" of 2026\n' + CLEAN,
        "Image,Nose,,,,Pose\n" + CLEAN,
        CLEAN.replace("yaw", '"Yaw\n(deg)"').replace("x1", "X 1 [px]").replace("roll", "Roll°"),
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
        ("Ann,val", '"Ann,val\nin/a.png,,,,,,,,Bo",val', r"row 2: group runs over several lines"),
        ("a.png", "a" * 5000, r"row 2: no image at"),
        ("a.png", "a\0.png", r"row 2: no image at"),
        ("val\n", "val\nTotal,10.5,12,30,32\n", r"row 3: no image at .*Total"),
        ("image", "file", r"no column named image"),
        ("pitch", "yaw", r"two columns are named yaw"),
        (CLEAN.splitlines()[1], "", r"no rows"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_file_row_and_fix(read, old, new, message):
    with pytest.raises(InputError, match=rf"noses\.csv.*{message}"):
        read(CLEAN.replace(old, new))


@pytest.mark.parametrize("number", ["1,030.5", "1.030,5", "1\xa0030,5", "1 030.5"])
def test_thousands_are_read_where_they_cannot_be_decimals(read, number):
    assert read(CLEAN.replace(",30,", f',"{number}",'))[0].box[2] == 1030.5


def test_a_photo_is_found_however_its_path_is_spelt(read, tmp_path):
    (photo := tmp_path / "in/zo\xeb.png").touch()
    (tmp_path / "ignore.csv").write_text(
        "image,x1,y1,x2,y2\nin/../in/zoe\u0308.png,1,2,3,4", "utf-8"
    )
    for name in "in/zoe\u0308.png", photo:
        (record,) = read(f"image\n{name}")
        assert record.picture.path.samefile(photo) and record.ignored == ((1, 2, 3, 4),)


def test_another_encoding_is_refused_with_the_fix(read):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(CLEAN, "utf-16")


def test_names_of_two_words_may_have_a_space(read):
    (record,) = read("Image,Face X1,Face Y1,face-x2,FaceY2\nin/a.png,1,2,30,40\n")
    assert record.face_box == (1, 2, 30, 40)


def test_an_angle_in_another_unit_is_not_taken_for_degrees(read):
    assert math.isnan(read(CLEAN.replace("yaw", "yaw (rad)"))[0].angles[0])


@pytest.mark.parametrize(
    ("body", "size", "limit"),
    [
        (b"", 2**32, "256 MB"),
        (b"", csv_rows.MAX_BYTES, "100,000 characters"),
        (b"a\n" * csv_rows.MAX_LINES, None, "2,000,000 lines"),
    ],
    ids=["bytes", "line", "lines"],
)
def test_a_table_past_a_limit_is_refused_in_little_memory(tmp_path, body, size, limit):
    with (tmp_path / "noses.csv").open("wb") as stream:
        stream.write(b"image\n" + body)
        stream.truncate(size)
    with memory_cap(50 * 2**20), pytest.raises(InputError, match=f"over the limit of {limit}"):
        table.read(tmp_path / "noses.csv", check_images=False)


def test_what_is_not_a_file_is_refused(tmp_path):
    for path in tmp_path, tmp_path / "absent.csv", os.devnull:
        with pytest.raises(InputError, match="no such file"):
            table.read(path)


def test_a_box_off_its_photo_is_refused(read):
    records = read(CLEAN.replace("10.5,12,30,32", "100,12,130,32"))
    with pytest.raises(InputError, match=r"row 2: the box .* lies outside .*a\.png \(64×64\)"):
        cache.crops(records, CropRule())


def test_a_damaged_photo_is_named_with_its_row(read, tmp_path):
    (tmp_path / "in/a.png").write_bytes(b"not a photo")
    with pytest.raises(InputError, match=r"row 2: .*a\.png: not a photo"):
        cache.crops(read(CLEAN), CropRule())


def test_ignored_faces_come_from_the_table_beside_it(read, tmp_path):
    (tmp_path / "ignore.csv").write_text("image,x1,y1,x2,y2\nin/a.png,1,2,3,4\nin/z.png,0,0,9,9\n")
    assert read(CLEAN)[0].ignored == ((1, 2, 3, 4),)


@pytest.mark.parametrize("name", ["=1+1.png", "-a.png", "'@a.png"])
def test_names_stay_text_in_a_spreadsheet_and_read_back_whole(tmp_path, name):
    save_csv(tmp_path / "t.csv", [{"image": name, "yaw": -3.0}])
    assert (tmp_path / "t.csv").read_text() == f"image,yaw\n'{name},-3.0\n"
    assert table.read(tmp_path / "t.csv", check_images=False)[0].picture.path.name == name
