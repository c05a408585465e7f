import json
import tarfile

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from nosepose import InputError, Summary
from nosepose.geometry.rotations import AXES, angles_to_rotations, rotations_to_angles
from nosepose.results.angle_plot import AnglePlot
from nosepose.results.schema import CORE_COLUMNS
from nosepose.results.writers import write_results
from tests.clips import Nose, ScriptedModel, invoke, scene, write_exact
from tests.support import ROOT, rows

TIME = np.arange(180) / 30


def table(yaw=0, pitch=0, roll=0, time=TIME, source="a.mp4", person=0):
    columns = {"source": source, "frame": range(len(time)), "time": time, "id": person}
    return pd.DataFrame(columns | {"yaw": yaw, "pitch": pitch, "roll": roll})


def wave(size, frequency, cycles, start=2, time=TIME):
    return size * np.sin(2 * np.pi * ((time - start) * frequency).clip(0, cycles))


def step(start, seconds=0.3):
    return (1 - np.cos(np.pi * ((TIME - start) / seconds).clip(0, 1))) / 2


def kinds(poses):
    return Summary(poses).gestures.kind.tolist()


def saved(path, poses):
    write_results(poses.to_dict("records"), path, CORE_COLUMNS)
    return path


def test_a_steady_turn_is_measured():
    (row,) = Summary(table(yaw=10 * TIME - 10, roll=5)).people.itertuples()
    assert (row.start, row.end, row.seconds_seen) == (0, 6, 6)
    assert (row.yaw_mean, row.yaw_min, row.yaw_max, row.yaw_range) == (19.83, -10, 49.67, 59.67)
    assert (row.roll_mean, row.roll_range, row.speed_mean, row.speed_max) == (5, 0, 10, 10)
    assert row.seconds_facing == pytest.approx(2.5, abs=0.04)
    assert Summary(table(yaw=30), facing=31).people.seconds_facing[0] == 6


def test_means_go_by_time_and_around_the_circle():
    time = np.r_[np.arange(60) / 60, 1 + np.arange(10) / 10]
    (row,) = Summary(table(roll=np.where(time < 1, 170, -174), time=time)).people.itertuples()
    assert row.roll_mean == pytest.approx(178, abs=0.3)
    assert (row.roll_min, row.roll_max, row.roll_range) == (170, -174, 16)


@pytest.mark.parametrize("gap", ["no rows", "empty rows", "no ids", "damage"])
def test_a_gap_is_not_seen_and_has_no_speed(gap):
    poses, away = table(yaw=np.where(TIME < 3, 0.0, 40)), (TIME >= 2) & (TIME < 4)
    if gap in ("no rows", "damage"):
        poses = poses[~away].copy()
        poses["frame"] = range(120) if gap == "damage" else poses.frame
    else:
        poses.loc[away, [*AXES, "id"] if gap == "no ids" else [*AXES]] = np.nan
    (row,) = Summary(poses).people.itertuples()
    assert (row.seconds_seen, row.seconds_facing, row.speed_max, row.end) == (4, 2, 0, 6)


def test_everyone_and_every_video_has_a_row_but_photos_have_none():
    unseen = dict.fromkeys(AXES, np.nan)
    photo = table(source="photo.jpg")[:1].assign(frame=np.nan, time=np.nan)
    parts = table(), table(person=1, **unseen), table(source="b", person=np.nan, **unseen), photo
    people = Summary(pd.concat(parts)).people
    assert people.source.tolist() == ["a.mp4", "a.mp4", "b"]
    assert people.id.tolist() == [0, 1, pd.NA] and people.seconds_seen.tolist() == [6, 0, 0]


@pytest.mark.parametrize("rate", [15, 30, 120])
@pytest.mark.parametrize(("size", "frequency"), [(3, 1), (3, 4), (15, 1), (15, 4)])
@pytest.mark.parametrize(("axis", "kind"), [("pitch", "nod"), ("yaw", "shake")])
def test_a_gesture_has_its_start_end_and_size(axis, kind, size, frequency, rate):
    time = np.arange(6 * rate) / rate
    poses = table(**{axis: wave(size, frequency, 2, time=time)}, time=time)
    (found,) = Summary(poses).gestures.itertuples()
    assert found.kind == kind and 4 - (rate == 15) <= found.swings <= 4  # rare frames miss a peak
    assert (found.start, found.end) == pytest.approx((2, 2 + 2 / frequency), abs=0.13)
    assert found.size == pytest.approx(2 * size, rel=0.15)


def test_one_dip_is_a_nod_but_one_look_aside_is_no_shake():
    dip = -8 * (step(2) - step(2.3))
    assert kinds(table(pitch=dip)) == ["nod"] and kinds(table(yaw=dip)) == []
    assert kinds(table(pitch=dip + np.roll(dip, 45))) == ["nod", "nod"]


@pytest.mark.parametrize(
    "angle",
    [
        30 * step(2),
        20 * (step(2) - step(3)),
        30 * step(2) - 4 * step(2.3),
        wave(15, 0.3, 2, start=0),
        wave(0.5, 2, 4),
        np.random.default_rng(0).normal(0, 1.5, len(TIME)),
    ],
    ids=["turn", "look", "overshoot", "sway", "tremor", "noise"],
)
def test_other_motion_is_no_gesture(angle):
    assert kinds(table(pitch=angle)) == kinds(table(yaw=angle)) == []


@pytest.mark.parametrize("pose", [(80, 0, 0), (0, 0, 90), (20, -30, 175)])
def test_a_nod_is_about_the_heads_own_axis(pose):
    turned = angles_to_rotations(pose) @ angles_to_rotations(np.outer(wave(5, 2, 2), [0, 1, 0]))
    found = Summary(table(*rotations_to_angles(turned).T)).gestures
    assert found.kind.tolist() == ["nod"] and found["size"][0] == pytest.approx(10, abs=0.2)


def test_gestures_do_not_overlap():
    found = Summary(table(wave(10, 2, 2), wave(6, 2, 2, start=2.9))).gestures
    assert found.kind.tolist() == ["shake", "nod"] and found.end[0] == found.start[1]


def test_missed_frames_do_not_split_a_gesture_and_an_unknown_angle_has_no_count():
    poses = table(wave(8, 2, 3), np.nan, np.nan).drop([70, 71, 85])
    (row,) = Summary(poses).people.itertuples()
    assert row.shakes == 1 and row.nods is pd.NA and np.isnan(row.pitch_mean)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        lambda text: "Study 1\n\n" + text.replace(",", "\t").replace("yaw", "Yaw (°)") + "\t\t\n",
        lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
    ],
    ids=["as written", "German", "titled", "sorted"],
)
def test_a_table_reads_the_same_after_a_spreadsheet(tmp_path, resave):
    poses = table(pitch=wave(5, 2, 2), time=TIME.round(4), source="=ü").round(4)
    path = saved(tmp_path / "a.csv", poses)
    path.write_bytes(resave(path.read_text("utf-8")).encode())
    pd.testing.assert_frame_equal(Summary(path).people, Summary(poses).people)


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_openfaces_format_gives_the_same_motion(tmp_path, suffix):
    frames = [scene(Nose(160, yaw=round(yaw))) for yaw in wave(10, 2, 2, start=0.3)[:50]]
    clip = write_exact(tmp_path / "a.mkv", [*frames, scene()])
    theirs = ScriptedModel().predict(clip, format="openface", smooth=False)
    write_results(theirs.to_dict("records"), path := tmp_path / f"a{suffix}", list(theirs))
    (row,) = Summary(path).people.itertuples()
    assert (row.source, row.shakes, row.nods, row.seconds_seen) == (path.name, 1, 0, 2)
    assert row.yaw_range == pytest.approx(20, abs=0.2)


def test_one_source_in_two_tables_is_kept_apart(tmp_path):
    paths = [saved(tmp_path / f"{n}.json", table(yaw=n, source="camera\udcff")) for n in (1, 2)]
    people = Summary([*paths, saved(tmp_path / "3.csv", table(source="\udcfe"))]).people
    assert people.source.tolist() == [*(f"{path}: camera\udcff" for path in paths), "\udcfe"]
    assert people.yaw_mean.tolist() == [1, 2, 0]


def test_a_folder_gives_each_videos_table_once_and_may_hold_its_summary(tmp_path):
    (tmp_path / "day2").mkdir()
    with pytest.raises(InputError, match="no CSV tables"):
        Summary(tmp_path)
    saved(tmp_path / "a.csv", table())
    saved(tmp_path / "day2/b.csv", table(source="b.mp4"))
    saved(tmp_path / "photo.csv", table(source="c.jpg")[:1].assign(frame=None, time=None))
    assert Summary([tmp_path, tmp_path / "a.csv"]).people.source.tolist() == ["a.mp4", "b.mp4"]
    for _ in range(2):
        invoke("summary", tmp_path, "--out", tmp_path / "s.csv")
        assert [row["source"] for row in rows(tmp_path / "s.csv")] == ["a.mp4", "b.mp4"]
    with pytest.raises(InputError, match="name another file"):
        invoke("summary", tmp_path, "--out", tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["results.csv", "results.json"])
def test_the_first_releases_tables_are_read(tmp_path, name):
    with tarfile.open(ROOT / "tests/stored/0.1.0.tar.xz") as archive:
        (tmp_path / name).write_bytes(archive.extractfile(name).read())
    with pytest.raises(InputError, match="photos have no motion"):
        Summary(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "frame,time,id,yaw,pitch,roll\n", "has no rows"),
        ("a.jpg", "x", "first run `nosepose predict`"),
        ("a.mp4", "x", "first run `nosepose predict`"),
        ("a.csv", "frame,time,id,yaw\n0,0,0,0", "no column named pitch or roll"),
        ("a.csv", "\0f\0r", "CSV UTF-8"),
        ("a.csv", "0,0,0,1,2,x", "row 2: roll is 'x'"),
        ("a.csv", "1,1,0,1,2,3\n1,1,0,1,2,3", "frame 1, at 1 s, has two rows for one id"),
        ("a.csv", "1,10333,0,1,2,3\n2,11,0,1,2,3", "frame 2, at 11 s, is no later"),
        ("a.csv", "1,1,0,1234,2,3", "beyond ±180°"),
        ("a.csv", "1,1,,1,2,3", "without a whole number for its id"),
        ("a.csv", "1,,0,1,2,3", "lacks its number or its time"),
        ("a.json", "[{", "not valid JSON"),
        ("a.json", "[1]", "not a list of rows"),
        ("a.json", json.dumps([dict.fromkeys(CORE_COLUMNS, "x")]), "frame must hold numbers"),
    ],
)
def test_a_bad_table_is_named_with_its_fault(tmp_path, name, text, fault):
    (tmp_path / name).write_text("frame,time,id,yaw,pitch,roll\n" * text[:1].isdigit() + text)
    with pytest.raises(InputError, match=f"{name}.*{fault}"):
        Summary(tmp_path / name)


def test_the_command_writes_both_tables_and_the_plots_and_can_be_repeated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    both = table(pitch=wave(5, 2, 2), source="x/a.mp4"), table(wave(5, 2, 2), source="../a.avi")
    saved(tmp_path / "poses.csv", pd.concat(both))
    (tmp_path / "a.motion.png").write_text("the user's")
    for _ in range(2):
        invoke("summary", "poses.csv", "--out=s.csv", "--gestures=g.json", "--plot=.")
    assert [(row["nods"], row["shakes"]) for row in rows("s.csv")] == [("1", "0"), ("0", "1")]
    assert pd.read_json("g.json").kind.tolist() == ["nod", "shake"]
    assert len(list(tmp_path.glob("*.png"))) == 3
    assert (tmp_path / "a.motion.png").read_text() == "the user's"
    assert invoke("summary", "poses.csv").stdout == (tmp_path / "s.csv").read_text()


@pytest.mark.parametrize("option", ["--out", "--gestures"])
def test_a_summary_never_replaces_poses(tmp_path, option):
    paths = [saved(tmp_path / name, table()) for name in ("a.csv", "b.csv")]
    for path in paths:
        with pytest.raises(InputError, match=f"^{option} .* name another file"):
            invoke("summary", paths[0], option, path)


@pytest.mark.parametrize(("count", "named"), [(3, 3), (25, 25), (50, 40)])
def test_each_id_in_the_plots_legend_has_its_own_colour(count, named):
    plot = AnglePlot()
    plot.add(0, 0, np.arange(count), np.zeros((count, 3)))
    plot.add(1, 1, np.arange(count - named, count), np.zeros((named, 3)))
    plot.mark(count - 1, "nod", 0.2, 0.5)
    figure = plot.figure("a")
    (legend,) = figure.legends
    labels = [f"id {nose}" for nose in range(count - named, count)] + ["10 more"] * (count > named)
    assert [text.get_text() for text in legend.texts] == labels
    colours = [to_hex(line.get_color()) for line in legend.legend_handles]
    assert len(set(colours)) == len(labels)
    (shade,) = figure.axes[1].collections
    assert to_hex(shade.get_facecolor()[0]) == colours[named - 1]
    assert shade.get_paths()[0].get_extents().intervalx == pytest.approx([0.2, 0.5])
