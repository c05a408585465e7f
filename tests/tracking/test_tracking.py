import tracemalloc

import cv2
import numpy as np
import pytest

from nosepose import BrokenVideoError, InputError, YawScore, face_quality
from nosepose.geometry.boxes import box_centres
from nosepose.geometry.rotations import angles_to_rotations
from nosepose.inference.pose_model import Estimates
from nosepose.media import video as reading
from nosepose.tracking.following import follow_video
from nosepose.tracking.quality import MEASURES, face_measures
from tests.clips import Nose, ScriptedModel, cut_short, portrait_frames, scene, write_exact


def ids(frames, **options):
    return [frame.poses.ids.tolist() for frame in ScriptedModel().track(frames, **options)]


def yaws(frames, model=None, **options):
    tracked = (model or ScriptedModel()).track(frames, **options)
    return np.array([frame.poses.angles[0, 0] for frame in tracked])


def test_people_keep_their_ids_as_they_pass_each_other():
    frames = [scene(Nose(60 + 4 * i, 80), Nose(260 - 4 * i, 104, look=1)) for i in range(50)]
    for frame in ScriptedModel().track(frames, smooth=False):
        step = 4 * frame.index
        assert frame.poses.ids.tolist() == [0, 1]
        assert box_centres(frame.poses.boxes)[:, 0] == pytest.approx([60 + step, 260 - step], abs=2)


def test_a_newcomer_is_found_within_a_second_by_few_searches():
    model = ScriptedModel()
    frames = [scene(Nose(60))] * 3 + [scene(Nose(60), Nose(250))] * 87
    seen = [frame.poses.ids.tolist() for frame in model.track(frames)]
    assert seen[30:] == [[0, 1]] * 60
    assert model.detector.searches <= 5
    assert model.detector.looks < 45


def test_a_hidden_nose_has_no_pose_and_comes_back_with_its_id():
    other = Nose(250, look=1)
    frames = [scene(Nose(100), other)] * 5 + [scene(other)] * 40 + [scene(Nose(150), other)] * 30
    seen = ids(frames)
    assert seen[:45] == [[0, 1]] * 5 + [[1]] * 40
    assert seen[-1] == [0, 1]


def test_a_cover_that_the_detector_still_takes_for_a_nose_has_no_pose():
    clear, covered = scene(Nose(100)), scene(Nose(100, score=0.7, look=5))
    assert ids([clear] * 5 + [covered] * 40 + [clear] * 2) == [[0]] * 5 + [[]] * 40 + [[0]] * 2


def test_a_nose_that_was_lost_may_come_back_looking_different():
    frames = [scene(Nose(100))] * 3 + [scene()] * 3 + [scene(Nose(100, score=0.7, look=5))]
    assert ids(frames)[2:] == [[0], [], [], [], [0]]


def test_a_cut_ends_every_track_at_once():
    shots = scene(Nose(100)), scene(Nose(100, yaw=40), Nose(250), shot=1), scene(shot=2)
    frames = list(ScriptedModel().track([shot for shot in shots for _ in range(3)]))
    assert [f.poses.ids.tolist() for f in frames] == [[0]] * 3 + [[1, 2]] * 3 + [[]] * 3
    assert frames[3].poses.angles[0, 0] == pytest.approx(40)


def test_a_jerk_of_the_camera_or_a_change_of_light_is_no_cut():
    still = scene(Nose(100))
    dimmed = np.where(still[..., :1] == 255, still, still // 2)
    assert ids([still] * 3 + [np.roll(still, 18, 1)] * 3 + [still, dimmed, dimmed]) == [[0]] * 9


def test_a_doubtful_nose_needs_several_frames_but_a_known_one_may_fade():
    assert ids([scene(Nose(100, score=0.65)), scene(), scene()]) == [[]] * 3
    assert ids([scene(Nose(100, score=0.7))] * 15)[-1] == [0]
    assert ids([scene(Nose(100))] + [scene(Nose(100, score=0.5))] * 20)[-1] == [0]


def test_without_tracking_each_frame_is_a_photo():
    frames = [scene(Nose(60, yaw=10), Nose(250)), scene(Nose(250, yaw=50))]
    assert ids(frames, tracking=False) == [[0, 1], [0]]
    assert yaws(frames, tracking=False) == pytest.approx([10, 50])


@pytest.mark.parametrize("two_way", [False, True])
def test_a_model_with_only_yaw_is_tracked_and_smoothed(tmp_path, two_way):
    path = write_exact(tmp_path / "a.mkv", [scene(Nose(100, yaw=y)) for y in [75, 90] * 6])
    *_, poses = (f.poses for f in ScriptedModel(("yaw",)).track(path, two_way=two_way))
    assert 78 < poses.angles[0, 0] < 89
    assert np.isnan(poses.angles[0, 1:]).all() and np.isfinite(poses.positions).all()
    for needs_a_rotation in poses.landmarks, ScriptedModel(("yaw",)).tracker().set_neutral:
        with pytest.raises(InputError, match="only yaw"):
            needs_a_rotation()


def test_the_neutral_pose_is_composed_so_that_a_turn_stays_a_turn():
    tilted = angles_to_rotations([10, -30, 5])
    model = ScriptedModel()
    turned = (tilted @ angles_to_rotations([40, 0, 0]))[None]
    model.pose_model = lambda rgb, boxes: Estimates(np.zeros((1, 3)), turned, *np.ones((2, 1)))
    for neutral in tilted, (10, -30, 5):
        poses = model.tracker(neutral=neutral).update(scene(Nose(100)), 0)
        assert poses.angles[0] == pytest.approx([40, 0, 0])
        assert poses.apparent_rotations == pytest.approx(turned)
    frames = [scene(Nose(100, yaw=yaw)) for yaw in (20, 50)]
    assert yaws(frames, neutral="first", smooth=False) == pytest.approx([0, 30])


def test_with_a_field_of_view_angles_are_from_the_axis_and_landmarks_stay_put():
    picture = scene(Nose(290, 30))
    plain, wide = ScriptedModel()(picture), ScriptedModel(fov=90)(picture)
    position = wide.positions[0]
    assert position / position[2] == pytest.approx([130.5 / 160, -65.5 / 160, 1])
    assert wide.directions[0] == pytest.approx(-position / np.linalg.norm(position))
    assert wide.angles[0, 0] > 30 and wide.angles[0, 1] < -15  # at the camera: left and down
    assert wide.landmarks() == pytest.approx(plain.landmarks())
    assert plain.landmarks()[0, 30, :2] == pytest.approx([290, 30], abs=2)


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda m: list(m.track([(scene(), 1), (scene(), 1)])), "must grow"),
        (lambda m: m.tracker().update(scene(), float("nan")), "seconds"),
        (lambda m: list(m.track(scene())), "one picture"),
        (lambda m: list(m.track(0)), "video file or frames"),
        (lambda m: list(m.track([scene()], fps=0)), "fps"),
        (lambda m: m.track([scene()], two_way=True), "needs a file"),
        (lambda m: m.tracker(neutral="last"), "neutral is"),
        (lambda m: m.tracker(neutral=np.ones((3, 3))), "neutral is"),
    ],
)
def test_misuse_is_explained(use, cause):
    with pytest.raises(InputError, match=cause):
        use(ScriptedModel())


def turning_to_the_camera():
    """Too faint to be found until frame 10, and frontal only at frame 20."""
    return [
        scene(
            Nose(
                60 + 2 * i, yaw=min(50 + 2 * abs(i - 20), 90) * (i != 20), score=0.5 + 0.4 * (i > 9)
            )
        )
        for i in range(30)
    ]


def test_two_way_reaches_frames_that_one_pass_misses(tmp_path):
    frames = turning_to_the_camera()
    frames[:6] = [
        np.maximum(f, scene(Nose(280)) * (np.arange(320) > 250)[:, None]) for f in frames[:6]
    ]
    path = write_exact(tmp_path / "a.mkv", [frame.astype(np.uint8) for frame in frames])
    assert ids(path)[7] == []
    both = list(ScriptedModel().track(path, two_way=True))
    assert [f.index for f in both] == list(range(30))
    assert all(f.poses.ids[0] == 0 and np.array_equal(f.rgb, frames[f.index]) for f in both)
    assert [box_centres(f.poses.boxes)[0, 0] for f in both] == pytest.approx(
        range(60, 120, 2), abs=2
    )


def test_the_thesis_driver_starts_where_it_is_told(tmp_path):
    path = write_exact(tmp_path / "a.mkv", turning_to_the_camera())
    start, boxes = follow_video(path, ScriptedModel())
    assert start == ScriptedModel().best_frames(path, YawScore(0, 0))[0].index == 20
    assert box_centres(boxes)[:, 0] == pytest.approx(range(60, 120, 2), abs=2)
    start, boxes = follow_video(path, ScriptedModel(), start="first")
    assert 10 <= start <= 13
    assert np.isnan(boxes[:, 0]).tolist() == [True] * start + [False] * (30 - start)

    class Counting:
        def start(self, rgb, box):
            self.count = 0

        def follow(self, rgb):
            self.count += 1
            return None if self.count == 2 else np.full(4, self.count)

    _, boxes = follow_video(path, ScriptedModel(), Counting)
    np.testing.assert_equal(boxes[[17, 18, 19, 21, 22, 23], 0], [3, np.nan, 1, 1, np.nan, 3])


def test_a_clip_without_a_nose_still_gives_every_frame(tmp_path):
    path = write_exact(tmp_path / "a.mkv", [scene()] * 4)
    assert ids(path) == ids(path, two_way=True) == [[]] * 4
    start, boxes = follow_video(path, ScriptedModel())
    assert start is None and boxes.shape == (4, 4) and np.isnan(boxes).all()


def test_two_way_keeps_all_that_a_truncated_file_holds(tmp_path):
    path = cut_short(write_exact(tmp_path / "a.mp4", turning_to_the_camera()), 0.8)
    counts = []
    for two_way in False, True:
        frames = []
        with pytest.raises(BrokenVideoError):
            frames.extend(ScriptedModel().track(path, two_way=two_way))
        counts.append(len(frames))
    assert counts[0] == counts[1] > 15
    with pytest.warns(UserWarning, match=f"breaks off after frame {counts[0] - 1}") as caught:
        best = ScriptedModel().best_frames(path)
        start, boxes = follow_video(path, ScriptedModel())
    assert len(caught) == 2 and best[0].index == start and len(boxes) == counts[0]


def test_two_way_holds_no_more_for_a_longer_clip(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_HELD_IN_MEMORY", 1)
    peaks = []
    for count in 30, 30, 200:  # the first run pays for lazy imports
        frames = [scene(Nose(100, yaw=80))] * count + [scene(Nose(100))]
        path = write_exact(tmp_path / "a.mkv", frames)
        tracemalloc.start()
        assert sum(len(f.poses) for f in ScriptedModel().track(path, two_way=True)) == count + 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 170 * 300  # bytes a frame


def test_quality_falls_with_blur_darkness_haze_and_yaw():
    face, box = portrait_frames(1)[0], np.array([[112.0, 90, 150, 128]])
    clear = dict(zip(MEASURES, face_measures(face, box)[0], strict=True))
    assert all(0.2 < value < 1 for value in clear.values())
    for spoilt, names in (
        (cv2.GaussianBlur(face, (0, 0), 3), ("focus", "sharpness")),
        (face // 3, ("brightness", "illumination")),
        (face // 3 + 90, ("contrast",)),
    ):
        measures = dict(zip(MEASURES, face_measures(spoilt, box)[0], strict=True))
        assert all(measures[name] < 0.8 * clear[name] for name in names)
    poses = ScriptedModel()(face, np.tile(box, (4, 1)))
    poses.angles[:, 0] = 0, -45, 67.5, 120
    mean = np.prod(list(clear.values())) ** 0.2
    assert face_quality(face, poses) == pytest.approx(mean * np.array([1, 1, 0.625, 0.25]))


def test_a_fleeting_nose_is_no_start_however_well_it_shows(tmp_path):
    steady, fleeting = Nose(60, yaw=80), Nose(240, score=0.99)
    frames = [scene(steady, *[fleeting] * (index < 4)) for index in range(20)]
    path = write_exact(tmp_path / "a.mkv", frames)
    best = ScriptedModel().best_frames(path)
    assert max(best.values(), key=lambda frame: frame.quality).poses.boxes[0, 0] > 200
    assert box_centres(follow_video(path, ScriptedModel())[1])[:, 0] == pytest.approx(60, abs=2)
