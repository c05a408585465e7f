import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nosepose.geometry.boxes import box_centres, intersection_coefficients, nose_boxes, scale_boxes
from nosepose.geometry.crops import CropRule, crop, shrink

RULE = CropRule()
NOISE = np.random.default_rng(0).integers(0, 256, (200, 240, 3), np.uint8)
tips = st.tuples(st.floats(150, 250), st.floats(150, 250))
face_sizes = st.floats(30, 280)


def spot(centre, radius):
    y, x = np.mgrid[:400, :400]
    return (255 * np.exp(-((np.hypot(x - centre[0], y - centre[1]) / radius) ** 2))).astype(
        np.uint8
    )


def centroid(image):
    y, x = np.indices(image.shape)
    return np.array([(x * image).sum(), (y * image).sum()]) / image.sum()


def gap(a, b):
    return np.abs(a.astype(int) - b).max()


@given(tips, face_sizes, st.floats(-180, 180), st.booleans())
def test_the_tip_lands_at_one_place_whatever_the_view(tip, size, turn, mirror):
    view = crop(spot(tip, size / 20), nose_boxes(tip, size), RULE, turn, mirror)
    assert_allclose(centroid(view), [23.5, 23.5 + 0.04 * 96], atol=0.15)
    assert_allclose(centroid(view), box_centres(RULE.nose_box()), atol=0.15)


@given(tips, face_sizes)
def test_a_mirrored_crop_is_the_crop_mirrored(tip, size):
    box = nose_boxes(np.array(tip) / 2, size)
    assert gap(crop(NOISE, box, RULE, mirror=True), crop(NOISE, box, RULE)[:, ::-1]) <= 2


def test_a_positive_turn_is_clockwise():
    box, rule = nose_boxes((100, 100), 120), CropRule(lift=0)
    assert gap(crop(NOISE, box, rule, turn=90), np.rot90(crop(NOISE, box, rule), -1)) <= 2


@given(tips, face_sizes)
def test_nothing_beyond_half_a_face_size_is_seen(tip, size):
    y, x = np.mgrid[:400, :400]
    beyond = np.maximum(np.abs(x - tip[0]), np.abs(y - tip[1] + 0.04 * size)) > 0.25 * size + 1
    assert not crop(beyond.astype(np.uint8) * 255, nose_boxes(tip, size), RULE).any()


@given(st.floats(-400, 600), st.floats(-400, 600), face_sizes)
def test_edges_are_repeated(x, y, size):
    padded = np.pad(NOISE, ((600, 600), (600, 600), (0, 0)), "edge")
    far = crop(padded, nose_boxes((x + 600, y + 600), size), RULE)
    assert gap(crop(NOISE, nose_boxes((x, y), size), RULE), far) <= 2


def test_a_large_face_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (1200, 600))
    assert crop(stripes, nose_boxes((600, 600), 1000), RULE).std() < 12


def test_a_box_of_another_shape_counts_as_the_square_of_its_area():
    assert_array_equal(crop(NOISE, [82, 92, 118, 108], RULE), crop(NOISE, [88, 88, 112, 112], RULE))


@pytest.mark.parametrize("scale", [0.25, 0.37])
def test_boxes_follow_a_shrunk_image(scale):
    expected = box_centres(scale_boxes(nose_boxes((181, 222), 50), scale))
    assert_allclose(centroid(shrink(spot((181, 222), 20), scale)), expected, atol=0.05)


def test_the_intersection_coefficient_divides_by_the_larger_box():
    others = np.array([[0, 0, 10, 20], [5, 0, 15, 10], [20, 20, 30, 30]])
    assert_allclose(intersection_coefficients(np.array([[0, 0, 10, 10]]), others), [[0.5, 0.5, 0]])
