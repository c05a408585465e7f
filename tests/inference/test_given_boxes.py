"""Face boxes from another detector, and face boxes mistaken for nose boxes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from nosepose import InputError, NosePose
from nosepose.geometry.boxes import box_centres, box_sides, contains, squares
from nosepose.geometry.rotations import geodesic_degrees
from tests.support import PORTRAIT

RGB = np.asarray(Image.open(PORTRAIT))


@pytest.fixture(scope="module", params=["both", "nose"])
def model(request):
    return NosePose(view=request.param)


@pytest.mark.parametrize(("size", "shift"), [(1, 0), (0.75, 0.08), (1.4, -0.1)])
def test_tight_and_loose_face_boxes_give_the_pose_of_our_own_detection(model, size, shift):
    own = model(RGB)
    side = box_sides(own.face_boxes)
    given = model(RGB, faces=squares(box_centres(own.face_boxes) + shift * side, size * side))
    assert geodesic_degrees(given.rotations, own.rotations)[0] < 2
    assert np.isnan(given.scores).all()


def test_each_face_box_gets_one_pose_in_order_even_if_it_is_empty(model):
    pair = np.hstack([RGB, RGB, np.full_like(RGB, 90)])
    own, step = model(RGB), np.array([RGB.shape[1], 0] * 2)
    faces = own.face_boxes + np.outer([1, 2, 0], step)
    poses = model(pair, faces=faces)
    assert_allclose(poses.boxes[[0, 2]], own.boxes + np.outer([1, 0], step), atol=6)
    assert contains(faces, box_centres(poses.boxes)).diagonal().all()
    assert poses.uncertainty[1] > 2 * poses.uncertainty[0]
    assert len(model(pair, faces=[])) == 0


def test_a_face_box_given_as_a_nose_box_is_refused(model):
    own = model(RGB)
    with pytest.raises(InputError, match=r"box 1, .* whole face.* faces="):
        model(RGB, boxes=[own.boxes[0], own.face_boxes[0]])


def test_a_nose_box_given_as_a_face_box_is_refused(model):
    with pytest.raises(InputError, match=r"only a nose.* boxes="):
        model(RGB, faces=model(RGB).boxes)


def test_a_nose_box_on_nothing_is_only_unsure(model):
    assert model(RGB, boxes=[[10, 10, 70, 70]]).uncertainty[0] > 22


def test_bad_face_boxes_are_named(model):
    with pytest.raises(InputError, match=r"face 0, .* empty or reversed"):
        model(RGB, faces=[[200, 200, 150, 150]])
    with pytest.raises(InputError, match="not both"):
        model(RGB, boxes=[[0, 0, 9, 9]], faces=[[0, 0, 9, 9]])
