import csv
import io

import pytest

from nosepose import InputError
from nosepose.cli import options
from nosepose.geometry.boxes import box_centres
from tests.clips import Nose, ScriptedModel, predict, scene, write_exact

LARGE, MIDDLING, SMALL = Nose(60, side=28), Nose(160, look=1), Nose(260, side=14, look=2)


def places(frames, **options):
    """For each frame, each id's x."""
    return [
        dict(zip(f.poses.ids.tolist(), box_centres(f.poses.boxes)[:, 0].round(-1), strict=True))
        for f in ScriptedModel().track(frames, **options)
    ]


def test_a_bystander_does_not_get_the_id_of_someone_who_is_hidden():
    everyone = [scene(SMALL, MIDDLING, LARGE)]
    seen = places(everyone * 30 + [scene(SMALL, LARGE)] * 90 + everyone * 30, people=2)
    assert seen[:30] == [{0: 60, 1: 160}] * 30
    assert seen[30:120] == [{0: 60}] * 90
    assert seen[-1] == {0: 60, 1: 160}


def test_in_a_stream_a_much_larger_face_takes_the_id_and_gives_it_back():
    seen = places([scene(SMALL)] * 30 + [scene(SMALL, LARGE)] * 70 + [scene(SMALL)] * 40, people=1)
    assert (seen[40], seen[99], seen[105], seen[-1]) == ({0: 260}, {0: 60}, {}, {0: 260})


@pytest.mark.parametrize("flags", [[], ["--two-way"]])
def test_each_of_the_people_has_a_row_in_every_frame(tmp_path, monkeypatch, flags):
    frames = [scene(MIDDLING, LARGE)] * 15 + [scene(MIDDLING)] * 3 + [scene()] * 2
    path = write_exact(tmp_path / "a.mkv", frames)
    model = ScriptedModel()
    monkeypatch.setattr(options, "NosePose", lambda **_: model)
    rows = list(csv.DictReader(io.StringIO(predict(path, "--people", 2, *flags).stdout)))
    assert [(r["frame"], r["id"]) for r in rows] == [(str(f), i) for f in range(20) for i in "01"]
    assert [bool(r["yaw"]) for r in rows] == [True] * 30 + [False, True] * 3 + [False] * 4
    table = model.predict(path, people=2, two_way=bool(flags))
    assert table.yaw.notna().groupby(table.id).sum().tolist() == [15, 18]


def test_each_person_has_a_neutral_pose_of_their_own():
    tracker = ScriptedModel().tracker(neutral="first", smooth=False)

    def yaws(time, left, right):
        picture = scene(Nose(60, yaw=left), Nose(250, yaw=right, look=1))
        return tracker.update(picture, time).angles[:, 0]

    assert yaws(0, 20, -30) == pytest.approx([0, 0])
    assert yaws(0.04, 25, -40) == pytest.approx([5, -10])
    tracker.set_neutral()
    assert yaws(0.08, 25, -40) == pytest.approx([0, 0])


@pytest.mark.parametrize("people", [0, -1, 1.5, "2", True, 10**6])
def test_a_bad_number_of_people_is_refused(people):
    with pytest.raises(InputError, match="people is"):
        ScriptedModel().tracker(people=people)


def test_people_needs_tracking():
    with pytest.raises(InputError, match="tracking turned off"):
        ScriptedModel().tracker(people=1, tracking=False)
