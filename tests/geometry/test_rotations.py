import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from nosepose.datasets.labels import Labels, paper_views
from nosepose.datasets.records import Record
from nosepose.datasets.rendering.renderer import render
from nosepose.geometry import rotations as geometry
from nosepose.geometry.boxes import nose_boxes
from nosepose.geometry.crops import CropRule, crop

degrees = st.floats(-180, 180)
any_angles = st.tuples(degrees, degrees, degrees)
MIRROR = np.diag([-1.0, 1, 1])


def labels(angles, pan_tilt=False):
    return Labels.of([Record(None, None, angles, pan_tilt)])


@given(any_angles)
def test_the_matrix_is_the_documented_product(angles):
    yaw, pitch, roll = angles
    expected = Rotation.from_euler("XYZ", [-pitch, yaw, roll], degrees=True).as_matrix()
    assert_allclose(geometry.angles_to_rotations(angles), expected, atol=1e-12)


@given(any_angles)
@example((90, 20, 35))
@example((-90, 20, 35))
def test_angles_give_their_rotation_back(angles):
    rotation = geometry.angles_to_rotations(angles)
    again = geometry.angles_to_rotations(geometry.rotations_to_angles(rotation))
    assert_allclose(again, rotation, atol=1e-5)


@given(st.floats(-170, 170).filter(lambda y: abs(abs(y) - 90) > 0.01), *[st.floats(-80, 80)] * 2)
def test_yaw_passes_ninety_degrees_without_a_jump(yaw, pitch, roll):
    rotation = geometry.angles_to_rotations([yaw, pitch, roll])
    assert_allclose(geometry.rotations_to_angles(rotation), [yaw, pitch, roll], atol=1e-6)


@given(any_angles)
def test_mirrored_angles_give_the_mirrored_rotation(angles):
    mirrored = geometry.angles_to_rotations(geometry.mirror_angles(np.array(angles)))
    assert_allclose(mirrored, MIRROR @ geometry.angles_to_rotations(angles) @ MIRROR, atol=1e-12)


@given(any_angles, any_angles)
def test_the_geodesic_angle_matches_scipy(first, second):
    a, b = geometry.angles_to_rotations([first, second])
    expected = np.degrees(Rotation.from_matrix(a.T @ b).magnitude())
    assert geometry.geodesic_degrees(a, b) == pytest.approx(expected, abs=1e-4)


@given(st.floats(-90, 90), st.floats(-90, 90))
def test_pan_and_tilt_come_back_even_at_profile(pan, tilt):
    rotation = geometry.pan_tilt_to_rotations([pan, tilt, 0])
    assert_allclose(geometry.rotations_to_pan_tilt(rotation), [pan, tilt, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("angles", "pan_tilt", "mirror", "expected"),
    [
        ((60, 0, 0), False, False, (56.8, 24.1, 28.2)),
        ((-60, 0, 0), False, True, (56.8, 24.1, 28.2)),
        ((90, 30, 0), True, False, (90, 45, 0)),  # in profile, turning the photo is nodding
        ((0, 30, 0), True, False, (0, 30, 0)),
        ((45, np.nan, np.nan), False, True, (-45, np.nan, np.nan)),
    ],
)
def test_labels_after_a_turn_of_fifteen_degrees(angles, pan_tilt, mirror, expected):
    moved = labels(angles, pan_tilt).moved(np.array([15.0]), np.array([mirror]))
    assert_allclose(moved.angles[0], expected, atol=0.06)


@pytest.mark.parametrize(("turn", "mirror"), [(15, False), (-15, True), (0, True)])
def test_an_augmented_crop_shows_the_head_that_its_label_describes(turn, mirror):
    def outline(angles, *view):
        black, white = (render(angles, 3, (160, 160), (80, 80), 60, (v,) * 3) for v in (0, 255))
        head = np.uint8(255) * (np.abs(black.astype(int) - white).max(2) < 128).astype(np.uint8)
        return crop(head, nose_boxes((80, 80), 60), CropRule(64, 2, 0), *view) > 128

    angles = (55, 20, -10)
    moved = labels(angles).moved(np.array([float(turn)]), np.array([mirror])).angles[0]
    augmented = outline(angles, turn, mirror)
    assert (augmented != outline(moved)).mean() < 0.015
    assert (augmented != outline(angles)).mean() > 0.05


@pytest.mark.parametrize(("folds", "widest"), [(14, 15), (10, 10), (2, 0)])
def test_the_papers_views(folds, widest):
    expected = {(turn, flip) for turn in range(-widest, widest + 1, 5) for flip in (False, True)}
    assert set(paper_views(folds)) == expected
    assert paper_views(folds)[0] == (0, False)
