import numpy as np
import pytest

from nosepose.geometry.boxes import box_centres
from nosepose.results.angle_plot import AnglePlot
from nosepose.tracking.identity.appearance import EVEN, appearance, differences
from tests.clips import Nose, ScriptedModel, scene, write_exact
from tests.tracking.test_people import places
from tests.tracking.test_tracking import ids

RED, BLUE = (200, 40, 40), (40, 60, 200)


def person(x, clothes, **more):
    return Nose(x, 60, side=14, look=clothes[0], clothes=clothes, **more)


def test_two_who_change_places_while_hidden_keep_their_ids():
    before = scene(person(100, RED), person(200, BLUE))
    after = scene(person(200, RED), person(100, BLUE))
    seen = places([before] * 5 + [scene()] * 30 + [after] * 8)
    assert (seen[0], seen[-1]) == ({0: 100, 1: 200}, {0: 200, 1: 100})


def test_two_who_change_places_between_two_sparse_frames_keep_their_ids():
    before = scene(person(100, RED), person(200, BLUE))
    after = scene(person(200, RED), person(100, BLUE))
    assert places([before] * 3 + [after] * 2, fps=2)[-1] == {0: 200, 1: 100}


def test_two_who_look_alike_and_cross_behind_a_pillar_keep_their_ids():
    walks = [(person(x, RED), person(320 - x, RED)) for x in range(40, 260, 4)]
    seen = places([scene(*both * (abs(both[0].x - 160) > 45)) for both in walks], smooth=False)
    assert seen[0] == {0: 40, 1: 280} and seen[-1] == {0: 260, 1: 60}


@pytest.mark.parametrize(("clothes", "id_after"), [(RED, 0), (BLUE, 1)])
def test_a_cut_that_keeps_the_backdrop_ends_the_id_of_someone_who_is_replaced(clothes, id_after):
    before = Nose(100, 50, side=24, clothes=RED)
    after = Nose(110, 50, side=24, look=1, clothes=clothes)
    assert ids([scene(before)] * 5 + [scene(after)] * 6)[-1] == [id_after]


@pytest.mark.parametrize(("clothes", "id_after"), [(RED, 0), (BLUE, 1)])
def test_who_enters_after_someone_left_is_told_by_their_clothes(clothes, id_after):
    seen = ids([scene(person(40, RED))] * 3 + [scene()] * 200 + [scene(person(40, clothes))] * 9)
    assert (seen[2], seen[3], seen[-1]) == ([0], [], [id_after])


def test_clothes_that_a_nearer_person_hides_do_not_count():
    far, box, nearer = person(100, RED), [93, 53, 107, 67], [84, 130, 116, 162]
    hidden = scene(far)
    hidden[85:, 50:150] = BLUE
    known = appearance(scene(far), box)[None]
    assert differences(known, appearance(hidden, box, [nearer])) < EVEN / 2
    assert differences(known, appearance(hidden, box)) > EVEN


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("pattern", ["..x..", ".x" * 8 + ".", ".." + "x" * 30 + "......"])
def test_blank_frames_end_no_id(level, pattern):
    lit = scene(Nose(100))
    blank = np.full_like(lit, min(level, 254))
    seen = ids([blank if mark == "x" else lit for mark in pattern])
    assert seen[-1] == [0] and {i for frame in seen for i in frame} == {0}
    assert not any(frame for frame, mark in zip(seen, pattern, strict=True) if mark == "x")


def test_a_cut_behind_black_frames_still_ends_ids_and_a_stray_frame_does_not():
    one, other = scene(Nose(100)), scene(Nose(100), shot=1)
    assert ids([one] * 3 + [0 * one] * 3 + [other] * 3)[-1] == [1]
    assert ids([one] * 3 + [scene(shot=1)] + [one] * 3)[-3:] == [[0]] * 3


def test_at_five_frames_a_second_a_pan_is_no_cut_but_a_cut_is():
    shots = scene(Nose(100)), scene(Nose(100), shot=1)
    frames = [np.roll(shot, shift, 1) for shot in shots for shift in (0, 0, 60, 120, 60, 0)]
    assert ids(frames, fps=5) == [[0]] * 6 + [[1]] * 6


def test_two_way_drops_a_ghost_and_leaves_no_gap_in_the_ids(tmp_path):
    one, ghost, late = person(60, RED), Nose(160, 150), person(260, BLUE)
    frames = [scene(one, *[ghost] * (i < 4), *[late] * (i > 20)) for i in range(70)]
    path = write_exact(tmp_path / "a.mkv", frames)
    assert {i for frame in ids(path) for i in frame} == {0, 1, 2}
    both = places(path, two_way=True)
    assert [*both[0].values()] == [60] and both[-1].keys() == {0, 1}
    assert both[0].items() < both[-1].items()


def test_two_way_joins_a_track_that_came_back_unrecognisable(tmp_path):
    gone, veiled = [scene()] * 30, [scene(person(200, RED)._replace(clothes=BLUE))] * 10
    best = [scene(person(100, RED))] * 20
    path = write_exact(
        tmp_path / "a.mkv", best + gone + veiled + [scene(person(200, RED, yaw=80))] * 60
    )
    assert ids(path)[-1] == [1]
    assert ids(path, two_way=True)[-1] == [0]


def test_in_a_file_the_main_person_is_not_whoever_came_first(tmp_path):
    passer, main = person(60, BLUE), person(200, RED)
    path = write_exact(tmp_path / "a.mkv", [scene(passer)] * 12 + [scene(main)] * 40)
    seen = places(path, people=1)
    assert seen[:12] == [{}] * 12 and seen[-30:] == [{0: 200}] * 30


def test_in_a_file_the_main_people_keep_their_ids_across_a_cut(tmp_path):
    first = scene(person(60, RED), person(200, BLUE))
    second = scene(person(240, RED), person(100, BLUE), shot=1)
    path = write_exact(tmp_path / "a.mkv", [first] * 30 + [second] * 12)
    assert ids(path)[-1] == [2, 3]
    seen = places(path, people=2)
    assert (seen[0], seen[-1]) == ({0: 60, 1: 200}, {0: 240, 1: 100})


def test_given_faces_come_in_their_order_and_keep_their_ids():
    model = ScriptedModel()
    tracker, picture = model.tracker(), scene(Nose(60), Nose(160, look=1), Nose(260, look=2))
    left, right = [35, 70, 85, 120], [235, 70, 285, 120]
    assert tracker.update(picture, 0, faces=[left, right]).ids.tolist() == [0, 1]
    searches = model.detector.searches
    poses = tracker.update(picture, 0.04, faces=[right, left])
    assert poses.ids.tolist() == [1, 0] and model.detector.searches == searches
    assert box_centres(poses.boxes)[:, 0] == pytest.approx([260, 60], abs=1)
    assert not len(tracker.update(picture, 0.08, faces=[]))
    assert tracker.update(picture, 0.12, faces=[right]).ids.tolist() == [1]
    untracked = model.tracker(tracking=False).update(picture, 0, faces=[right, left])
    assert box_centres(untracked.boxes)[:, 0] == pytest.approx([260, 60], abs=1)


def test_the_plot_shows_poses_that_stand_alone_between_blank_frames():
    plot = AnglePlot()
    for frame in 0, 2, 4, 5:
        plot.add(frame, frame / 25, np.array([0]), np.ones((1, 3)))
    (line,) = plot.figure("").axes[0].lines
    assert line.get_marker() == "."
    assert line.get_xdata()[line.get_markevery()] == pytest.approx([0, 0.08])
