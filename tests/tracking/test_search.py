"""With the shipped models, on rendered heads."""

import cv2
import numpy as np
import pytest

from nosepose import NosePose
from nosepose.datasets.rendering.renderer import render
from nosepose.geometry.boxes import box_centres
from nosepose.inference.detectors import Detections
from tests.clips import texture

ROOM = np.dstack([texture(1, 1280, 720, 160)] * 3)


def with_head(x, y, size=100):
    rgb, reach = ROOM.copy(), 3 * size // 2
    part = rgb[y - reach : y + reach, x - reach : x + reach]
    part[:] = render([10, 0, 0], 1, part.shape[:2], face_size=size, background=part)
    return rgb


def counted(owner, name, calls, measure):
    real = getattr(owner, name)
    setattr(owner, name, lambda pixels: (calls.append(measure(pixels)), real(pixels))[1])


@pytest.mark.parametrize("view", ["both", "nose"])
@pytest.mark.parametrize("size", [40, 100, 220])
def test_a_face_is_found_soon_by_a_little_search_in_every_frame(view, size):
    model, pixels = NosePose(view=view), []
    counted(model.detector, "network", pixels, np.size)
    tracker, there, work, found = model.tracker(), with_head(900, 360, size), [], []
    for index, rgb in enumerate([ROOM] * 5 + [there] * 7):
        found.append(tracker.update(rgb, index / 30))
        work.append(sum(pixels))
        pixels.clear()
    assert box_centres(found[-1].boxes)[0] == pytest.approx([900, 360], abs=size / 8)
    assert max(work[1:]) < work[0] / 3


def test_a_face_on_its_side_is_found_after_the_first_frame():
    tracker = NosePose().tracker()
    empty, there = (
        cv2.resize(np.rot90(i), None, fx=0.4, fy=0.4) for i in (ROOM, with_head(640, 360, 220))
    )
    *_, poses = (tracker.update(rgb, i / 30) for i, rgb in enumerate([empty] * 2 + [there] * 15))
    assert abs(poses.angles[0, 2]) == pytest.approx(90, abs=15)


def test_a_followed_face_costs_one_pass_of_the_head_view_a_frame():
    model, passes = NosePose(), []
    tracker, rgb = model.tracker(smooth=False), with_head(640, 360)[200:520, 480:800]
    tracker.update(rgb, 0)
    model.detector.proposals = lambda *_: (np.empty((0, 4)), np.empty(0))
    counted(model.detector.head, "network", passes, len)
    assert all(len(tracker.update(rgb, index / 30)) for index in range(1, 21))
    assert sum(passes) == 20


def test_a_covered_nose_keeps_its_id_and_its_pose():
    tracker, clear = NosePose().tracker(), with_head(640, 360)[200:520, 480:800]
    covered = clear.copy()
    covered[138:230, 100:220] = texture(2, 120, 92, 20)[..., None]
    seen = [tracker.update(rgb, i / 30) for i, rgb in enumerate([clear] * 3 + [covered] * 20)]
    assert [poses.ids.tolist() for poses in seen] == [[0]] * 23
    assert seen[-1].nose_visible[0] < 0.5 < seen[0].nose_visible[0]


def test_clutter_neither_holds_up_the_search_nor_hides_a_faint_face():
    model, judged = NosePose(), []
    boxes = np.array([[10.0 + 30 * i, 10, 22 + 30 * i, 22] for i in range(6)])
    faint = Detections(boxes, np.linspace(0.6, 0.3, 6))
    model.detector.proposals = lambda *_: faint
    model.detector.judged = lambda _, found, turn: (
        judged.append(found.scores[0]),
        faint.where([]),
    )[1]
    tracker, per_frame = model.tracker(), []
    for index in range(45):
        tracker.update(ROOM[:50, :200], index / 30)
        per_frame.append(len(judged))
    assert np.diff(per_frame).max() <= 2
    assert min(judged) == pytest.approx(0.3) and len(judged) <= 6 * 2  # once in each level
