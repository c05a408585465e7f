import os
import re
import shutil
from collections import Counter

import numpy as np
import pytest

from nosepose.datasets import aflw2000, afw, pointing04
from nosepose.errors import InputError
from nosepose.geometry.boxes import box_centres, box_sides
from nosepose.geometry.rotations import angles_to_rotations
from tests.datasets.layouts import write_aflw2000, write_afw, write_pointing04
from tests.support import real


def column(rows, field):
    return np.array([getattr(row, field) for row in rows])


def assert_read_as_written(records, faces):
    assert [record.picture.path for record in records] == [face.photo for face in faces]
    for field in "angles", "box", "face_box":
        np.testing.assert_allclose(column(records, field), column(faces, field), atol=1e-3)


def test_afw(tmp_path):
    faces = write_afw(tmp_path / "testimages", photos=4)
    assert_read_as_written(afw.read(tmp_path), faces)


@pytest.mark.parametrize(
    ("reader", "write"),
    [(afw, write_afw), (pointing04, write_pointing04), (aflw2000, write_aflw2000)],
)
def test_a_tilde_that_no_shell_expanded_is_the_home_folder(reader, write, tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    faces = write(tmp_path / "set", **({"shots": 1} if reader is pointing04 else {"photos": 2}))
    assert reader.read("~/set")[0].picture.path == faces[0].photo


def test_damaged_afw_labels_are_named(tmp_path):
    (tmp_path / "anno.mat").write_text("<html>")
    with pytest.raises(InputError, match=r"anno\.mat: damaged.*delete"):
        afw.read(tmp_path)


@pytest.mark.parametrize(
    "layout", [{}, {"prefix": "personne", "folder": "a/Personne{person}-{series}"}, {"folder": ""}]
)
def test_pointing04(tmp_path, layout):
    faces = write_pointing04(tmp_path, people=(10, 11), shots=2, **layout)
    records = pointing04.read(tmp_path)
    assert_read_as_written(records, faces)
    assert [(r.group, r.split, r.pan_tilt) for r in records] == (
        [("person10", "train", True)] * 4 + [("person11", "test", True)] * 4
    )


def test_pointing04_joins_a_table_made_for_another_layout(tmp_path):
    faces = write_pointing04(tmp_path / "ours", (1,), prefix="personne", folder="{series}")
    write_pointing04(tmp_path / "theirs", (1,))
    shutil.copy(tmp_path / "theirs/noses.csv", tmp_path / "ours")
    assert_read_as_written(pointing04.read(tmp_path / "ours"), faces)


def test_pointing04_skips_repeats_but_refuses_a_conflict(tmp_path):
    faces = write_pointing04(tmp_path, (1,))
    photo = faces[0].photo
    (tmp_path / "Front").mkdir()
    for stray in tmp_path / "Front" / photo.name, photo.with_stem(f"{photo.stem} (1)"):
        shutil.copy(faces[1].photo, stray)
    shutil.copytree(photo.parent, tmp_path / "backup")
    assert_read_as_written(pointing04.read(tmp_path), faces)
    shutil.copy(faces[1].photo, tmp_path / "backup" / photo.name)
    with pytest.raises(InputError, match="remove one"):
        pointing04.read(tmp_path)


@pytest.mark.parametrize(
    ("suffix", "content"), [(".jpg", None), (".txt", None), (".txt", b""), (".txt", b"Face 1 2")]
)
def test_a_missing_or_damaged_pointing04_file_is_named(tmp_path, suffix, content):
    path = write_pointing04(tmp_path, (1,), shots=1)[1].photo.with_suffix(suffix)
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"{re.escape(path.name)}.*restore it"):
        pointing04.read(tmp_path)


def test_a_foreign_row_in_a_pointing04_table_is_named(tmp_path):
    (tmp_path / "noses.csv").write_text("image,x1,y1,x2,y2\nme.jpg,1,1,30,30\n")
    with pytest.raises(InputError, match=r"noses\.csv.*me\.jpg is not a Pointing'04 name"):
        pointing04.read(tmp_path)


def test_the_shipped_boxes_cover_all_of_pointing04(tmp_path):
    faces = write_pointing04(tmp_path, (1,), shots=93)
    (tmp_path / "noses.csv").unlink()
    assert len(faces) == 186
    with pytest.raises(InputError, match=r"person02100-90\+0\.jpg is missing"):
        pointing04.read(tmp_path)
    assert len(pointing04.NOSE_BOXES.read_text().splitlines()) == 1 + 15 * 186


def test_aflw2000(tmp_path):
    faces = write_aflw2000(tmp_path / "AFLW2000")
    records = aflw2000.read(tmp_path)
    assert_read_as_written(records, faces)
    assert {record.split for record in records} == {"test"}
    points = aflw2000.landmarks(faces[0].photo)
    assert points.shape == (68, 3) and points[:, 2].argmin() == 30


def test_absent_aflw2000_says_how_to_get_it(tmp_path):
    with pytest.raises(InputError, match=r"get AFLW2000-3D\.zip"):
        aflw2000.read(tmp_path / "aflw2000")


@pytest.mark.parametrize(
    ("suffix", "kept"), [(".jpg", None), *((".mat", n) for n in (None, 0, 50, 128, 140, 400))]
)
def test_a_missing_or_truncated_aflw2000_file_is_named(tmp_path, suffix, kept):
    path = write_aflw2000(tmp_path, photos=2)[1].photo.with_suffix(suffix)
    if kept is None:
        path.unlink()
    else:
        os.truncate(path, kept)
    with pytest.raises(InputError, match=f"{path.name}.*unpack"):
        aflw2000.read(tmp_path)


def assert_positive_yaw_points_left(records):
    offsets = box_centres(column(records, "box")) - box_centres(column(records, "face_box"))
    rightwards = offsets[:, 0] / box_sides(column(records, "box"))
    assert np.corrcoef(column(records, "angles")[:, 0], rightwards)[0, 1] < -0.6


def test_real_afw():
    records = afw.read(real("afw"))
    assert (len(records), len({record.picture for record in records})) == (468, 205)
    assert_positive_yaw_points_left(records)


def test_real_pointing04():
    records = pointing04.read(real("pointing04"))
    assert Counter(record.split for record in records) == {"train": 1860, "test": 930}
    assert set(Counter(record.angles for record in records).values()) == {30}
    assert_positive_yaw_points_left(records)
    tip_rows = box_centres(column(records, "box"))[:, 1]
    assert np.corrcoef(column(records, "angles")[:, 1], tip_rows)[0, 1] < -0.6


def test_real_aflw2000():
    records = aflw2000.read(real("aflw2000"))
    assert len(records) == 1969
    # Undoing the labelled rotations must leave every face upright, with its nose to the camera.
    points = np.array([aflw2000.landmarks(record.picture.path) for record in records[::10]])
    upright = points @ angles_to_rotations(column(records[::10], "angles"))
    across, forward = upright[:, 45] - upright[:, 36], upright[:, 30] - upright[:, [0, 16]].mean(1)
    assert (across[:, 0] > 0.99 * np.linalg.norm(across, axis=1)).all()
    assert (-forward[:, 2] > 0.9 * np.linalg.norm(forward, axis=1)).all()
