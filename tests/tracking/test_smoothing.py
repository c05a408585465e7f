from functools import cache

import cv2
import numpy as np
import pytest

from nosepose import InputError, NosePose
from nosepose.geometry.boxes import box_centres
from nosepose.geometry.rotations import angles_to_rotations, geodesic_degrees
from nosepose.inference.pose_model import Estimates
from nosepose.tracking.smoothing import Smoother
from nosepose.tracking.tracks import Noses
from tests.clips import portrait_frames, predict, write_clip
from tests.support import rows

BLANK = np.zeros((128, 128), np.uint8)
BOX = np.array([49.1, 49.1, 77.9, 77.9])  # of a rendered head
MODES = pytest.mark.parametrize("two_way", [False, True])


@cache
def head(angles):
    renderer = pytest.importorskip("nosepose.datasets.rendering.renderer")
    return renderer.render(angles, look=7)


def smoothed(pictures, answers, two_way, strength=1, rate=30, boxes=None):
    """With a pose model that gives `answers`; also how often it was asked."""
    smoother, steps, live, asked = Smoother(strength), [], [], []

    def estimate(rgb, noses):
        asked.append(angles := np.array([answers[len(steps)]], float))
        return Estimates(angles, angles_to_rotations(angles), np.full(1, 10.0), np.ones(1))

    for index, rgb in enumerate(pictures):
        noses = Noses(np.array([0]), (BOX if boxes is None else boxes[index])[None], np.ones(1))
        steps.append(smoother.step(rgb, index / rate, noses, estimate))
        live.append(smoother.live(steps[-1]))
    seen = [smoother.two_way(step, steps) for step in steps] if two_way else live
    angles = np.concatenate([sighting.estimates.angles for sighting in seen])
    return angles, np.concatenate([sighting.noses.boxes for sighting in seen]), len(asked)


def kept(axis, two_way, strength=1):
    """Of ±3° at 4 Hz, of which the pose model sees 60%."""
    wave = (3 * np.sin(2 * np.pi * 4 * np.arange(30) / 30)).round(6)
    truth = np.outer(wave, np.eye(3)[axis])
    pictures = [head(tuple(angles)) for angles in truth]
    angles, *_ = smoothed(pictures, 0.6 * truth, two_way, strength)
    return angles[:, axis] @ wave / (wave @ wave)


@MODES
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_the_flow_carries_quick_movement(axis, two_way):
    assert 0.8 < kept(axis, two_way) < 1.3


@MODES
def test_more_strength_keeps_less(two_way):
    assert kept(2, two_way, 5) < 0.4 < kept(2, two_way, 2) < kept(2, two_way, 1)


@MODES
def test_a_still_head_is_steady_and_needs_the_networks_only_now_and_then(two_way):
    rng = np.random.default_rng(0)
    pictures = (head((10, 0, 0)) + rng.normal(0, 2, (60, 128, 128, 1))).clip(0, 255).astype("u1")
    answers, boxes = rng.normal((10, 0, 0), 1, (60, 3)), BOX + rng.normal(0, 0.7, (60, 4))
    angles, boxes, asked = smoothed(pictures, answers, two_way, boxes=boxes)
    assert np.abs(np.diff(angles, 2, 0)).mean() < 0.2 and 20 <= asked < 24
    assert np.abs(angles[20:] - (10, 0, 0)).max() < 2 and np.abs(boxes[20:] - BOX).max() < 0.7


def test_a_head_that_slides_or_is_lit_anew_has_not_turned():
    shifts = 4 * np.sin(np.arange(30))
    moves = [np.array([[1, 0, shift], [0, 1, shift]]) for shift in shifts]
    lit = [cv2.convertScaleAbs(head((0, 0, 0)), alpha=light) for light in (1, 0.7)] * 15
    pictures = [cv2.warpAffine(rgb, move, (128, 128)) for rgb, move in zip(lit, moves, strict=True)]
    angles, boxes, _ = smoothed(pictures, np.zeros((30, 3)), False, boxes=BOX + shifts[:, None])
    assert np.abs(angles).max() < 1
    assert box_centres(boxes)[:, 0] == pytest.approx(63.5 + shifts, abs=0.4)


@MODES
def test_where_the_flow_is_wrong_the_networks_prevail(two_way):
    angles, *_ = smoothed([head((0, 0, 0))] * 30, [(0, 0, 0)] * 15 + [(30, 0, 0)] * 15, two_way)
    assert abs(angles[8, 0]) < 1 and angles[19:, 0] == pytest.approx(30, abs=4)


@MODES
@pytest.mark.parametrize("axis", [0, 2])
def test_without_flow_lag_is_small_even_through_profile_and_upside_down(two_way, axis):
    truth = np.zeros((120, 3)) + np.array([0, 10, 0])
    truth[:, axis] = 75 + np.arange(120)
    angles, _, asked = smoothed([BLANK] * 120, truth, two_way)
    errors = geodesic_degrees(angles_to_rotations(angles), angles_to_rotations(truth))
    assert asked == 120 and errors[15:-15].max() < (0.05 if two_way else 2.5)  # a degree a frame


@MODES
def test_without_flow_a_still_head_is_steadied(two_way):
    noisy = np.random.default_rng(0).normal(0, 1, (90, 3))
    angles, *_ = smoothed([BLANK] * 90, noisy, two_way)
    assert np.abs(np.diff(angles, 2, 0)).mean() < 0.25 * np.abs(np.diff(noisy, 2, 0)).mean()


def test_smoothing_goes_by_the_true_times():
    answers = [(0, 0, 0), (4, 0, 0)]
    soon, late = (smoothed([BLANK] * 2, answers, False, rate=r)[0][1, 0] for r in (100, 4))
    assert 0 < soon < 2 and 3.5 < late <= 4


@pytest.mark.parametrize("smooth", [-1, 6, float("nan"), "strong", None])
def test_a_bad_strength_is_refused(smooth):
    with pytest.raises(InputError, match="strength from 0 to 5"):
        NosePose().tracker(smooth=smooth)


def test_the_strength_is_set_from_python_and_the_command_line(tmp_path):
    clip, model = write_clip(tmp_path / "a.mp4", portrait_frames(8)), NosePose()
    lefts = {s: model.predict(clip, smooth=s).x1.tolist() for s in (False, True, 4)}
    assert lefts[4][-1] < lefts[True][-1] and lefts[True] != lefts[False]
    for strength, flags in (0, ["--no-smooth"]), (0, ["--smoothing=0"]), (4, ["--smoothing=4"]):
        predict(clip, "--out", tmp_path / "a.csv", *flags)
        assert [float(row["x1"]) for row in rows(tmp_path / "a.csv")] == lefts[strength]
