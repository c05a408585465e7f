"""The datasets that users obtain themselves, read from generated trees through their configs."""

import shutil
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from nosepose.datamodules.sources import DatasetSettings, read_records, title
from nosepose.datasets import faw3d, vw300
from nosepose.datasets.labelling.estimated import shipped_angles
from nosepose.errors import InputError
from nosepose.geometry.boxes import box_centres, box_sides
from nosepose.geometry.rotations import rotations_to_angles
from nosepose.training.checkpoints import load_checkpoint
from tests.datasets.owner_layouts import TIP, WRITERS, head, save, write_3dfaw
from tests.support import composed, evaluate, rows, train

SUBSET = ("dataset.train_faces=6", "dataset.test_faces=4")
TITLES = {
    "multipie": "multipie (model-labelled nose boxes)",
    "multipie_900": "multipie_900 (model-labelled nose boxes)",
    "multipie_7000": "multipie_7000 (model-labelled nose boxes)",
    "mcgill": "mcgill (model-labelled nose boxes)",
    "mcgill_filtered": "mcgill_filtered (model-labelled nose boxes and tags)",
    "sfew": "sfew (model-labelled poses and nose boxes)",
    "pasc": "pasc (model-labelled poses and nose boxes)",
    "ijba": "ijba (model-labelled poses and nose boxes)",
    "300vw": "300vw (model-labelled poses)",
    "3dfaw": "3dfaw (model-labelled poses)",
    "300wlp": "300wlp",
    "biwi": "biwi (model-labelled nose boxes)",
}
OPTIONS = {"300vw": ("dataset.every=2",), "multipie_900": SUBSET, "multipie_7000": SUBSET}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """A family's folder and what its pictures show. Tests that change it take `copy`."""

    @cache
    def written(family):
        root = tmp_path_factory.mktemp(family)
        return root, WRITERS[family](root)

    return written


@pytest.fixture
def copy(tree, tmp_path):
    return lambda family: Path(shutil.copytree(tree(family)[0], tmp_path / family))


@cache
def _section(name):
    return composed("eval", f"dataset={name}", "checkpoint=shipped")["dataset"]


def settings(name, root, **changes):
    every = {"every": 2} if name == "300vw" else {}
    return DatasetSettings(**_section(name) | {"root": str(root)} | every | changes)


def read(name, root, **changes):
    return read_records(settings(name, root, **changes))


def names(records):
    return sorted(Path(str(record.picture)).name for record in records)


def partition(labels):
    return [labels.index(label) for label in labels]


@pytest.mark.parametrize("name", WRITERS)
def test_labels_match_what_the_pictures_show(name, tree):
    root, shown = tree(name)
    by_picture = {str(record.picture): record for record in read(name, root)}
    assert sorted(by_picture) == sorted(face.picture for face in shown)
    records = [by_picture[face.picture] for face in shown]
    assert partition([r.group for r in records]) == partition([face.person for face in shown])

    labels, true = np.array([r.angles for r in records]), np.array([face.angles for face in shown])
    axes = slice(1 if name in ("multipie", "mcgill", "sfew", "pasc", "ijba") else 3)
    slack = 20 if "poses" in records[0].supplied else 0.2
    assert labels[:, axes] == pytest.approx(true[:, axes], abs=slack)
    # The model sees only pixels, so it also catches a sign that the tree has wrong.
    for label, seen in zip(labels.T[axes], shipped_angles(records).T[axes], strict=True):
        assert np.corrcoef(label, seen)[0, 1] > 0.8

    for record, face in zip(records, shown, strict=True):
        box, side = np.array(record.box), 0.4 * face.face_size
        slack = 0.3 * side if "nose boxes" in record.supplied else 0.3
        assert (*box_centres(box), box_sides(box)) == pytest.approx((*face.tip, side), abs=slack)


@pytest.mark.parametrize("name", TITLES)
def test_each_config_trains_and_evaluates(name, tree, tmp_path):
    root, _ = tree(name.partition("_")[0])
    data = (f"dataset={name}", f"dataset.root={root}", *OPTIONS.get(name, ()))
    trained = train(tmp_path / "run", *data, "fit.steps=2", "fit.batch_size=4")
    assert load_checkpoint(tmp_path / "run").description.training_data == [TITLES[name]]
    assert trained["test/faces"] == len(rows(tmp_path / "run/predictions.csv")) > 0
    if name in ("multipie_7000", "300vw"):  # the two whose pictures are chosen anew
        assert evaluate(tmp_path / "again", *data, f"checkpoint={tmp_path / 'run'}") == trained


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing a run's plots takes longer than all the rest, and is tested elsewhere."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())


@pytest.mark.parametrize("name", TITLES)
def test_a_missing_dataset_says_how_to_obtain_it(name, tmp_path):
    assert Path(_section(name)["root"]).name == name.partition("_")[0]
    with pytest.raises(
        InputError, match=r"nowhere: no .* here\. It cannot be downloaded for you: "
    ):
        read(name, tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("name", "pattern", "content"),
    [
        ("multipie", "001_01_01_090_07.pos", "6\n1 2\n"),
        ("multipie", "001_01_01_090_07.pos", ""),
        ("mcgill", "02/pose/labels.txt", "45\n"),
        ("mcgill", "02/pose/labels.txt", None),
        ("pasc", "*eye_coor.csv", "name,x\n05661d100.jpg,1,2,3\n"),
        ("ijba", "train_1.csv", "SUBJECT_ID,FILE\n1,img/10.JPG\n"),
        ("300vw", "001/annot/000003.pts", "version: 1\nn_points: 68\n{\n1 2\n"),
        ("300vw", "001/annot/000003.pts", "version: 1 n_points: 68 " + "0 " * 136),
        ("3dfaw", "1a1_lm.csv", "x,y,z\n"),
        ("3dfaw", "1a1_lm.csv", None),
        ("300wlp", "HELEN_100032540_1_2_pts.mat", "<html>"),
        ("300wlp", "HELEN_100032540_1_2.mat", None),
        ("biwi", "03/frame_00004_pose.txt", "1 0 0 0 1 0 0 0 -1 0 0 900"),
        ("biwi", "03/rgb.cal", "517 0 320"),
    ],
)
def test_a_damaged_or_missing_label_file_is_named(name, pattern, content, copy):
    root = copy(name)
    path = next(root.rglob(pattern))
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(InputError) as refusal:
        read(name, root)
    assert str(refusal.value).startswith(str(path))


@pytest.mark.parametrize(
    ("name", "option"),
    [("300vw", {"every": 0}), ("biwi", {"relative_to": "sky"}), ("300wlp", {"parts": ["COFW"]})],
)
def test_a_bad_option_is_named(name, option, tmp_path):
    with pytest.raises(InputError, match=f"dataset.{next(iter(option))}="):
        read(name, tmp_path, **option)


def test_multipie_has_the_thesis_boxes_and_subsets(tree):
    root, _ = tree("multipie")
    whole = read("multipie", root)
    extents = np.diff(np.reshape([record.box for record in whole], (-1, 2, 2)), axis=1)
    assert np.allclose(extents, (54, 60))
    assert {r.group for r in whole if r.model_labelled} == {"004"}
    assert {r.group for r in whole if r.split == "test"} == {"002", "004"}
    few, more, other = (
        read("multipie_900", root, train_faces=count, test_faces=4, seed=seed)
        for count, seed in [(3, 0), (6, 0), (6, 1)]
    )
    assert Counter(record.split for record in more) == {"train": 6, "test": 4}
    assert set(names(few)) < set(names(more)) != set(names(other))
    for count in 900, 7000:
        with pytest.raises(InputError, match=f"train_faces={count}, but this copy .* has 10 train"):
            read(f"multipie_{count}", root)


def test_mcgill_refuses_labels_that_the_faces_contradict(copy):
    root = copy("mcgill")
    right = [record.angles[0] for record in read("mcgill", root)]
    for path in root.rglob("labels.txt"):
        np.savetxt(path, -np.loadtxt(path))
    with pytest.raises(InputError, match=r"opposite way.*dataset\.positive=left"):
        read("mcgill", root)
    assert [record.angles[0] for record in read("mcgill", root, positive="left")] == right
    for path in root.rglob("labels.txt"):
        np.savetxt(path, np.loadtxt(path) / 22.5 + 5)
    with pytest.raises(InputError, match="run from 3 to 7, but degrees"):
        read("mcgill", root)


def test_filtered_mcgill_follows_the_users_tags_or_else_the_model(copy):
    root = copy("mcgill")
    folder = root / "McGillFaces_public_v2/01"
    (folder / "pose/labels.txt").write_text("45 22.5 -22.5 45")  # frame 3 faces the other way
    everything = set(names(read("mcgill", root)))
    assert everything - set(names(read("mcgill_filtered", root))) == {"01_1_003.jpg"}

    table, image = root / "tags.csv", "McGillFaces_public_v2/01/Image/01_1_00"
    table.write_text(f"image,tag\n{image}3.jpg,Good\n{image}4.jpg,inconsistent\n")
    [kept] = read("mcgill_filtered", root)
    assert names([kept]) == ["01_1_003.jpg"] and "tags" not in kept.supplied
    table.write_text(f"image,tag\n{image}3.jpg,fine\n")
    with pytest.raises(InputError, match="row 2: tag is 'fine'"):
        read("mcgill_filtered", root)


def test_sfew_keeps_its_test_set_or_draws_one(copy):
    root = copy("sfew")
    assert Counter(record.split for record in read("sfew", root)) == {"train": 9, "test": 3}
    (root / "Test").rename(root / "Test_Aligned_Faces")
    assert [record.split for record in read("sfew", root)] == [None] * 9


def test_a_users_table_chooses_the_faces_and_fills_in_their_labels(copy):
    root = copy("ijba")
    (root / "noses.csv").write_text(
        "image,x1,y1,x2,y2,yaw\n"
        "img/10.jpg,70,54,98,82,45\n"
        "img/10.jpg,226,50,262,86,0\n"
        "img/../img/20.jpg,70,54,98,82,90\n"
    )
    subject, bystander, other = records = read("ijba", root)
    assert [record.angles[0] for record in records] == [45, 0, 90]
    assert (subject.group, other.group, subject.box) == ("1", "2", (70, 54, 98, 82))
    assert (subject.face_box, bystander.face_box) == ((44.5, 15, 124.5, 115), None)
    assert title(settings("ijba", root), records) == "ijba"

    (table := root / "yaws.csv").write_text("image,yaw\nimg/10.jpg,45\n")
    [record] = read("ijba", root, labels=str(table))
    assert record.supplied == ("nose boxes",) and record.angles[0] == 45
    assert box_centres(np.array(record.box)) == pytest.approx(TIP, abs=8)


def test_a_table_of_boxes_keeps_the_owners_yaw_unless_it_is_unclear_whose(copy, caplog):
    root = copy("multipie")
    photo = "data/session01/multiview/002/01/19_0/002_01_01_190_07.png"
    save(root / "me.png", head((0, 0, 0), 1))
    header, row = "image,x1,y1,x2,y2\n", f"{photo},70,60,130,120\n"
    (root / "noses.csv").write_text(f"{header}{row}me.png,1,1,50,50\n")
    [record] = read("multipie", root)
    assert (record.box, record.angles[0], record.split) == ((70, 60, 130, 120), -45, "test")
    assert "Left out 1 rows" in caplog.text
    (root / "noses.csv").write_text(header + 2 * row)
    with pytest.raises(InputError, match="row 2: it is unclear which face"):
        read("multipie", root)
    (root / "noses.csv").write_text(f"{header}me.png,1,1,50,50\n")
    with pytest.raises(InputError, match="none of its photos belongs"):
        read("multipie", root)


@pytest.mark.parametrize(
    ("name", "model"),
    [("sfew", "shipped"), ("mcgill_filtered", "shipped"), ("biwi", "shipped_detector")],
)
def test_a_shipped_model_is_not_scored_on_its_own_labels(name, model, tree, tmp_path):
    data = f"dataset={name}", f"dataset.root={tree(name.partition('_')[0])[0]}"
    with pytest.raises(InputError, match="itself made the"):
        evaluate(tmp_path, *data, f"checkpoint={model}")


def test_300wlp_leaves_afw_out_unless_asked(tree):
    root, _ = tree("300wlp")
    assert {record.group for record in read("300wlp", root, parts=["AFW"])} == {"afw_134212"}


def test_biwi_gives_the_papers_angles_on_request(tree):
    first, *_ = read("biwi", tree("biwi")[0], relative_to="depth_camera")
    stored = np.loadtxt(first.origin)[:3]
    q = stored.T  # as in the loaders of Hopenet and FSA-Net
    yaw, pitch = -np.arctan2(-q[2, 0], np.hypot(q[2, 1], q[2, 2])), np.arctan2(q[2, 1], q[2, 2])
    assert first.angles == pytest.approx(np.degrees([yaw, pitch, -np.arctan2(q[1, 0], q[0, 0])]))
    assert np.abs(rotations_to_angles(stored) - tree("biwi")[1][0].angles).max() > 10


def test_3dfaw_is_aligned_whichever_way_its_z_grows(tree, tmp_path):
    _, shown = tree("3dfaw")
    [mirrored, *_] = write_3dfaw(tmp_path / "mirrored", z_sign=-1)
    points = faw3d.landmarks(Path(shown[0].picture))
    assert faw3d.landmarks(Path(mirrored.picture)) == pytest.approx(points)
    data = "dataset=3dfaw", f"dataset.root={tmp_path / 'mirrored'}"
    metrics = evaluate(tmp_path / "run", "task=alignment", *data, "shape=build")
    assert metrics["test/faces"] == 4 and len(rows(tmp_path / "run/mean_shape.csv")) == 66
    assert metrics["test_true_pose/gte"] < 0.1 < metrics["test/gte"] < 20
    assert metrics["test/model_labelled_faces"] == 4
    assert rows(tmp_path / "run/predictions.csv")[0]["dataset"] == TITLES["3dfaw"]


@pytest.mark.parametrize("choice", [("dataset=300vw", "dataset.root={}"), ("clips={}",)])
def test_300vw_is_tracked_on_its_test_videos(choice, tree, tmp_path):
    options = (option.format(tree("300vw")[0]) for option in choice)
    metrics = evaluate(tmp_path, "task=tracking", *options, "trackers=default", "starts=best")
    assert metrics["default_best/labelled_frames"] == 16
    for part in "hit_rate", "hit_rate_category_1", "hit_rate_category_3":
        assert metrics[f"default_best/{part}"] > 70
    assert {Path(r["source"]).parent.name for r in rows(tmp_path / "predictions.csv")} == {
        "114",
        "410",
    }


def test_300vw_frames_and_landmarks_stay_in_step(copy):
    root = copy("300vw")
    still, moved, *_ = read("300vw", root, every=1)
    assert box_centres(np.subtract(moved.box, still.box)) == pytest.approx((6, 0), abs=0.01)
    shifted = np.roll(still.picture.pixels(), 6, 1).astype(int)
    assert np.abs(shifted - moved.picture.pixels()).mean() < 2
    annot = next(root.rglob("114/annot"))
    shutil.copy(annot / "000008.pts", annot / "000009.pts")
    with pytest.raises(InputError, match=r"000009\.pts: vid\.avi has only 8 frames"):
        vw300.clips(root)
