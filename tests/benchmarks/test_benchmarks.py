"""The benchmarks' scoring and their tables in the manual."""

import sys

import numpy as np
import pytest
import typer
from PIL import Image

from benchmarks import masked_photos, ours
from benchmarks.__main__ import chosen_systems
from benchmarks.accuracy import scores
from benchmarks.accuracy.measures import averaged, on_face, photo_outcome
from benchmarks.accuracy.scores import Key, Score
from benchmarks.accuracy.tables import tables
from benchmarks.cases.covers import COVERS
from benchmarks.cases.hard_photos import close, turned
from benchmarks.cases.photos import Face
from benchmarks.page import README, rewrite
from benchmarks.processes import cost_of
from benchmarks.systems import Found, Pose, System, TakesBoxes
from nosepose import NosePose
from nosepose.geometry.boxes import box_centres, box_sides, squares
from nosepose.geometry.rotations import angles_to_rotations
from tests.support import PORTRAIT


class Fixed(System):
    def __init__(self, *answers):
        self.answers = np.reshape(answers, (-1, 2))

    def on_photo(self, rgb):
        shifts, yaws = self.answers.T
        boxes = squares(np.outer(shifts, [1, 0]), np.full(len(shifts), 40))
        return Found(boxes, angles_to_rotations(np.outer(yaws, [1, 0, 0])))


@pytest.mark.parametrize(
    ("system", "found", "failed"),
    [
        (Fixed(), False, True),
        (Fixed((24, 14)), True, False),
        (Fixed((26, 0)), False, True),
        (Fixed((0, 16)), True, True),
        (Fixed((20, 0), (5, 40)), True, True),  # the nearest one counts, not the best
    ],
)
def test_a_face_fails_when_missed_or_far_off(system, found, failed):
    face = Face(None, squares((0, 0), 40), None, np.zeros(3))
    assert photo_outcome(system, face).measures() == {"found": found, "failed": failed}


class Scripted(TakesBoxes):
    name = "scripted"

    def __init__(self, *photos):
        self.photos = iter(photos)

    def on_photo(self, rgb):
        return next(self.photos).on_photo(rgb)

    def on_box(self, rgb, nose, face):
        return Pose(np.array([rgb[0, 0, 0], 0, 0]), 10)


@pytest.mark.parametrize(("again", "moved"), [([(0, 0.9)], 0), ([(0, 1.1)], 1), ([], 1)])
def test_each_version_of_a_face_is_scored_under_its_own_name(again, moved):
    clean = Face(np.full((8, 8, 3), 9, np.uint8), squares((0, 0), 40), None, np.zeros(3))
    covered = clean._replace(rgb=clean.rgb + 3)
    system = Scripted(Fixed((0, 0)), Fixed(*again), Fixed((0, 20)), Fixed())
    measured = averaged(on_face([system], clean, {"flat": covered}, {"dark": clean}))
    means = {f"{key.test} {key.measure}": score.mean for key, score in measured.items()}
    assert means == pytest.approx(
        {"clean found": 1, "clean failed": 0, "clean error": 3, "clean geodesic": 9}
        | {"flat found": 1, "flat failed": 1, "flat error": 4, "flat geodesic": 12}
        | {"clean holds": 1, "flat holds": 0, "dark found": 0, "dark failed": 1}
        | {"jpeg moved": moved}
    )


@pytest.mark.parametrize(
    ("name", "hidden"),
    [("flat", "eye mouth"), ("patterned", "eye mouth"), ("masked", "nose mouth")],
)
def test_a_cover_hides_only_its_own_parts(name, hidden):
    points = NosePose()(PORTRAIT).landmarks()[0]
    rgb = np.array(Image.open(PORTRAIT))
    changed = np.abs(COVERS[name](rgb, points, np.random.default_rng(0)) - rgb.astype(int)).max(2)
    parts = {"eye": points[36:42], "nose": points[[30, 31, 35]], "mouth": points[48:60]}
    places = {part: where.mean(0).round().astype(int) for part, where in parts.items()}
    assert [part for part, (x, y, _) in places.items() if changed[y, x] > 2] == hidden.split()
    assert not changed[:100].any()


@pytest.mark.parametrize("change", [turned, close])
def test_the_labels_of_a_hard_photo_move_with_its_pixels(change):
    rgb = np.zeros((200, 300, 3), np.uint8)
    rgb[89:92, 129:132, 0] = rgb[89:92, 144:147, 1] = 255  # the tip, and along the head's x axis
    box = squares((130, 90), 40)
    face = change(Face(rgb, box, box, np.zeros(3)), np.random.default_rng(0))
    tip, beside = (np.argwhere(face.rgb[..., i] > 127).mean(0)[::-1] for i in (0, 1))
    assert box_centres(face.nose) == pytest.approx(tip, abs=0.5)
    axis = angles_to_rotations(face.angles)[:2, 0] * box_sides(face.nose) * 15 / 40
    assert axis == pytest.approx(beside - tip, abs=0.5)


def test_no_copy_of_a_masked_photo_is_in_both_halves(tmp_path, monkeypatch):
    monkeypatch.setattr(masked_photos, "FOLDER", tmp_path)
    for index, rgb in enumerate(np.random.default_rng(0).integers(0, 256, (40, 12, 12, 3), "u1")):
        Image.fromarray(rgb).save(tmp_path / f"a{index:02}.png")
        Image.fromarray(rgb[:, ::-1].repeat(2, 0)).save(tmp_path / f"b{39 - index:02}.png")
    train, test = ([path.stem for path in half] for half in masked_photos.halves())
    assert len(train) == 20 and train + test == [f"a{index:02}" for index in range(40)]


def test_measuring_one_system_keeps_the_others_scores(tmp_path):
    (path := tmp_path / "scores.csv").write_text("header\nA,x,m,1,2\nA,old,m,1,2\nB,x,m,3,4\n")
    scores.update({Key("A", "x", "m"): Score(0.5, 7)}, path)
    assert scores.load(path) == {("A", "x", "m"): (0.5, 7), ("B", "x", "m"): (3, 4)}


def test_one_line_adds_a_variant(monkeypatch):
    monkeypatch.setitem(ours.VARIANTS, "Large faces", {"min_face": 80})
    assert chosen_systems(["FSA-Net", "ours"])[-2:] == ["Large faces", "FSA-Net"]
    assert ours.Ours("Large faces").model.min_face == 80
    assert ours.flags("Large faces") == ["--min-face=80"]
    means = {"Large faces": 0.1, "opentrack": 0.2, "FSA-Net": 0.3}
    tests = ("clean", "failed"), ("real masks", "found")
    headline = tables({Key(s, *t): Score(m, 1) for s, m in means.items() for t in tests})
    rows = headline[README, "accuracy"].splitlines()
    assert rows[3].endswith("| 10.0% | 20.0% |") and rows[-1].endswith("| 10.0% | 30.0% |")
    with pytest.raises(typer.BadParameter, match="no system Large;"):
        chosen_systems(["Large"])


def test_the_manual_shows_the_kept_scores():
    kept = scores.load()
    assert {key.system for key in kept} == set(chosen_systems([]))
    for (page, name), text in tables(kept).items():
        assert f"<!-- {name} -->\n{text}\n" in page.read_text("utf-8")


def test_a_table_replaces_only_its_own_part_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("A\n<!-- one -->\nold\n<!-- /one -->\nB\n<!-- two -->\n<!-- /two -->\n")
    rewrite(page, "one", r"new \1")
    expected = "A\n<!-- one -->\nnew \\1\n<!-- /one -->\nB\n<!-- two -->\n<!-- /two -->\n"
    assert page.read_text() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")
def test_peak_memory_is_that_of_the_command_alone():
    small, large = (cost_of(sys.executable, "-S", "-c", f"b'x' * {n}") for n in (1, 10**8))
    assert small.megabytes < 30 and 90 < large.megabytes < 130
