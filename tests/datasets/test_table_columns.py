"""Label tables from other tools: each gives the clean table's records, or names the cause."""

from pathlib import Path

import numpy as np
import pytest

from nosepose import InputError
from nosepose.datasets import table
from nosepose.datasets.records import ungrouped
from nosepose.datasets.splits import splitting

MISSING = ["NA", "nan", "NaN", "<NA>", "#N/A", "N/A", "NULL", "None", "\\N", ".", "?", "-"]
BOX = (10, 20, 40, 60)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(header, lines):
    Path("t.csv").write_text("\n".join([header, *lines]))
    return table.read("t.csv", check_images=False)


def splits(header, *cells):
    return [r.split for r in read(f"image,{header}", [f"{i}.png,{c}" for i, c in enumerate(cells)])]


@pytest.mark.parametrize("name", ["subset", "Set", "partition", "fold", "Data.Split", "train/test"])
def test_a_split_under_another_name_is_kept(name):
    wanted = [None, "train", "test", "val"]
    assert splits(name, "NA", "Train", "test", "validation") == wanted
    assert splits(f"split,{name}", ",", ",train", "NA,test", ",val") == wanted


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("subset", ["train", "holdout"], "row 3: subset is 'holdout'; write train"),
        ("set,fold", ["train,test", "test,train"], "'set' and 'fold' both name splits"),
        ("fold", ["1", "2"], "'fold' seems to divide"),
        ("partition", ["0", "2"], "'partition' seems to divide"),
        ("is_train", ["TRUE", "FALSE"], "'is_train' seems to divide"),
        ("phase", ["train", "test"], "'phase' seems to divide"),
    ],
)
def test_what_may_be_a_split_is_not_passed_over(header, cells, message):
    with pytest.raises(InputError, match=message):
        splits(header, *cells)


def test_other_columns_leave_the_split_alone():
    assert splits("split,subset", "test,train", ",val") == ["test", None]
    assert splits("split,falls_in,fold", ",train,1", ",test,2") == [None, None]
    assert splits("subset,note,test", "indoor,test,3", "outdoor,blurred,4") == [None, None]


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("{0}x1,{0}y1,{0}x2,{0}y2", "10,20,40,60"),
        ("width,height,{0}xmin,{0}ymin,{0}xmax,{0}ymax", "640,480,10,20,40,60"),
        ("{0}X.Min,{0}X.Max,{0}Y.Min,{0}Y.Max", "10,40,20,60"),
        ("{0}top,{0}right,{0}bottom,{0}left", "20,40,60,10"),
        ("{0}bbox_left,{0}bbox_top,{0}bbox_width,{0}bbox_height", "10,20,30,40"),
        ("{0}x_center,{0}y_center,{0}w,{0}h", "25,40,30,40"),
    ],
)
def test_a_box_in_another_spelling_is_read_once_it_is_clear_what_it_surrounds(names, cells):
    def boxes(prefix):
        (record,) = read("image," + names.format(prefix), [f"a.png,{cells}"])
        return record.box, record.face_box

    assert boxes("nose_") == (BOX, None)
    assert boxes("face_") == (None, BOX)
    assert boxes("eye_") == (None, None)
    with pytest.raises(InputError, match=r"row 2: .* a nose or of a face; put nose_ or face_"):
        boxes("bb_" if "x1" in names else "")
    Path("ignore.csv").write_text(f"image,{names.format('')}\na.png,{cells}")
    assert read("image", ["a.png"])[0].ignored == (BOX,)


@pytest.mark.parametrize(
    ("names", "cells", "message"),
    [
        ("x,y,w,h", "10,20,30,40", "x, y, w, h may be the box of a nose or of a face"),
        ("nose_x,nose_y,nose_w,nose_h", "10,20,30,40", "nose_x and nose_y may be .* its centre"),
        ("bbox", '"[10, 20, 30.5, 40]"', "bbox holds a box in one cell"),
        ("nose_cx,nose_cy,nose_w,nose_h", "0.5,0.5,0.1,0.1", "give pixels"),
    ],
)
def test_an_unclear_box_is_refused_unless_the_row_has_its_nose_box(names, cells, message):
    with pytest.raises(InputError, match=f"row 2: .*{message}"):
        read(f"image,{names}", [f"a.png,{cells}"])
    (record,) = read(f"image,{names},x1,y1,x2,y2", [f"a.png,{cells},10,20,40,60"])
    assert (record.box, record.face_box) == (BOX, None)


def test_an_ignore_table_without_boxes_is_refused():
    Path("ignore.csv").write_text("image,a,b,c,d\na.png,1,2,3,4")
    with pytest.raises(InputError, match=r"ignore\.csv, row 2: no box"):
        read("image", ["a.png"])


@pytest.mark.parametrize("word", MISSING)
def test_a_missing_value_is_an_empty_cell(word, caplog):
    angle = word.strip("-")
    lines = ["a.png,Ann,test,5,", f"b.png,{word},{word},{angle},{word}", f"c.png,{word},,,{word}"]
    first, second, _ = read("image,group,split,yaw,subject", lines)
    assert (first.group, second.group, second.split) == ("ann", None, None)
    assert np.isnan(second.angles[0])
    assert "no groups in 2 of its 3 rows" in caplog.text


def test_people_whose_names_look_missing_stay_people(caplog):
    def groups(*names):
        return [r.group for r in read("image,group", [f"{name}.png,{name}" for name in names])]

    assert groups("Nan", "Na", "NA") == ["nan", "na", None]
    assert groups("NA") == [None]
    assert groups("KM", "NA") == ["km", "na"] and "taken for a person's initials" in caplog.text
    with pytest.raises(InputError, match="row 2: group is #REF!, a formula's error"):
        groups("#REF!")


def test_rows_without_a_group_are_split_by_photo():
    people = ["ann", "ann", "NA", "NA"]
    for index in range(4):
        Path(f"{index}.png").write_text(str(index))
    records = read("image,group", [*(f"{i}.png,{p}" for i, p in enumerate(people)), "0.png,"])
    assert splitting.group_ids(records).tolist() == [0, 0, 1, 2, 0]
    assert ungrouped(records) == records[2:4]


@pytest.mark.parametrize("column", ["Person", "subject", "Subject ID", "patient.no", "group_id"])
def test_a_column_of_people_is_not_passed_over(column, caplog):
    with pytest.raises(InputError, match=f"row 3: the column '{column.lower()}' repeats 'ann'"):
        read(f"image,{column},group", ["a.png,Ann,", "b.png,ann,"])
    assert len(read(f"image,{column},group", ["a.png,Ann,1", "b.png,Ann,1"])) == 2
    with pytest.raises(InputError, match="repeats 'Ann' where rows have no group"):
        read(f"image,{column},group", ["a.png,Ann,1", "b.png,Ann,"])
    assert "no groups" not in caplog.text
    assert len(read(f"image,{column}", ["a.png,Ann", "b.png,Bo", "c.png,", "d.png,"])) == 4
    assert "t.csv has no groups" in caplog.text


def test_radians_are_refused():
    radians = [f"{i}.png,{yaw:.4f},0," for i, yaw in enumerate(np.linspace(-np.pi, np.pi, 20))]
    header = "image,yaw,pitch,roll"
    with pytest.raises(InputError, match=r"t\.csv: .*radians"):
        read(header, radians)
    for lines in radians[:5], [*radians, "a.png,0,15,"], ["a.png,0,0,0"] * 30:
        assert len(read(header, lines)) == len(lines)
