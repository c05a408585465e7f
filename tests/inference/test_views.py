"""The two views, and the detector that the head view refines."""

import pickle

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from nosepose import InputError, NosePose
from nosepose.geometry.boxes import box_centres, box_sides, contains
from nosepose.geometry.crops import CropRule
from nosepose.geometry.rotations import angles_to_rotations, geodesic_degrees, turn_rotations
from nosepose.inference.description import Description, Fusion
from nosepose.inference.pose_model import PoseModel
from nosepose.inference.runtime import WEIGHTS
from nosepose.inference.views import FusedViews
from tests.support import PORTRAIT

PHOTO = Image.open(PORTRAIT)
RGB = np.asarray(PHOTO)
TIP = np.array([264, 236])


@pytest.fixture(scope="module")
def model():
    return NosePose()


@pytest.fixture(scope="module")
def plain(model):
    return model(RGB)


def masked():
    outline = np.array([[264, 205], [345, 235], [330, 300], [264, 335], [198, 300], [183, 235]])
    return cv2.fillConvexPoly(RGB.copy(), outline, (150, 190, 220), cv2.LINE_AA)


def test_the_views_agree_and_only_the_head_view_tells_whether_the_nose_shows(plain):
    head, nose = (NosePose(view=view)(RGB) for view in ("head", "nose"))
    for other in head, nose:
        assert 0 < geodesic_degrees(other.rotations, plain.rotations)[0] < 8
    assert plain.nose_visible[0] > 0.8 and head.nose_visible[0] > 0.8
    assert np.isnan(nose.nose_visible).all()


def test_the_nose_view_sees_nothing_but_the_nose(plain):
    nose, elsewhere = NosePose(view="nose"), np.zeros_like(RGB)
    reach = round(0.8 * box_sides(plain.boxes)[0])
    x, y = box_centres(plain.boxes)[0].round().astype(int)
    around = slice(y - reach, y + reach), slice(x - reach, x + reach)
    elsewhere[around] = RGB[around]
    assert np.array_equal(*(nose(rgb, boxes=plain.boxes).angles for rgb in (RGB, elsewhere)))


def test_a_pose_model_of_ones_own_decides_alone():
    own = NosePose(pose=WEIGHTS / "pose.onnx")
    assert np.array_equal(own(RGB).angles, NosePose(view="nose")(RGB).angles)
    with pytest.raises(InputError, match="decides alone"):
        NosePose(pose=WEIGHTS / "pose.onnx", view="head")
    with pytest.raises(InputError, match="choose both, head or nose"):
        NosePose(view="face")


def test_a_masked_face_is_posed_less_surely(model, plain):
    poses = model(masked())
    assert_allclose(box_centres(poses.boxes), [TIP], atol=25)
    assert geodesic_degrees(poses.rotations, plain.rotations)[0] < poses.uncertainty[0]
    assert poses.nose_visible[0] < 0.3 and poses.uncertainty[0] > plain.uncertainty[0]
    assert poses.to_dataframe().columns[-1] == "nose_visible"


@pytest.mark.parametrize("turn", [70, 90, 135, 180, -90])
def test_a_head_at_any_roll(model, plain, turn):
    poses = model(PHOTO.rotate(-turn, Image.BICUBIC, expand=True))
    assert len(poses) == 1
    assert geodesic_degrees(poses.rotations[0], turn_rotations(plain.rotations[0], turn)) < 8


@pytest.mark.parametrize(("gain", "floor"), [(0.06, 0), (0.1, 200)])
def test_dark_and_hazy_photos(model, plain, gain, floor):
    poses = model(np.rint(RGB * gain + floor).astype(np.uint8))
    assert_allclose(poses.boxes, plain.boxes, atol=6)
    assert geodesic_degrees(poses.rotations, plain.rotations)[0] < 4


def test_a_face_that_overfills_its_frame(model):
    poses = model(PHOTO.crop((204, 191, 324, 281)).resize((640, 480), Image.BICUBIC))
    assert_allclose(box_centres(poses.boxes), [[320, 240]], atol=80)


def test_each_face_of_a_crowd_is_found_once_wherever_the_tiles_meet(model):
    small = cv2.resize(RGB[40:400, 90:440], (83, 86), interpolation=cv2.INTER_AREA)
    poses = model(np.tile(small, (2, 33, 1)))
    cells = (box_centres(poses.boxes) // (83, 86)).astype(int).tolist()
    assert sorted(cells) == [[column, row] for column in range(33) for row in range(2)]


def test_a_face_box_holds_the_eyes_and_the_chin_but_not_the_cap(plain):
    inside = contains(plain.face_boxes, np.array([[225, 190], [305, 190], [264, 315], [264, 70]]))
    assert inside.tolist() == [[True, True, True, False]]
    assert plain[[]].face_boxes.shape == (0, 4)


def test_an_unsure_pose_is_drawn_dashed(plain):
    def ink(uncertainty):
        plain_copy = pickle.loads(pickle.dumps(plain))
        plain_copy.uncertainty[:] = uncertainty
        return (plain_copy.draw(np.zeros_like(RGB)) == (235, 50, 50)).all(2).sum()

    assert 0.2 * ink(10) < ink(30) < 0.8 * ink(10)


def scripted(yaw, error, **more):
    outputs = {"rotation": angles_to_rotations([[yaw, 0, 0]]), "error": np.array([error])}
    outputs |= {name: np.array([value]) for name, value in more.items()}
    return PoseModel(lambda _: outputs, Description({}, crop=CropRule(), fusion=Fusion()))


@pytest.mark.parametrize(("visible", "yaw"), [(1, 12), (0, 20)])
def test_rotations_are_joined_by_their_errors_and_a_hidden_nose_has_no_say(visible, yaw):
    # The nose view sees the mirror image, so its -10 is a yaw of 10.
    views = FusedViews(scripted(20, 4, nose_visible=visible), (scripted(-10, 2), None))
    assert_allclose(views(RGB, np.array([[200.0, 200, 260, 260]])).angles, [[yaw, 0, 0]], atol=0.05)


def test_the_less_sure_the_head_view_the_more_is_spent_on_the_nose_without_a_jump():
    def yaw(error):
        noses = scripted(-10, error), scripted(-30, error)
        views = FusedViews(scripted(20, error, nose_visible=1), noses)
        views.fusion = Fusion(sure=3, unsure=8)
        return views(RGB, np.array([[200.0, 200, 260, 260]])).angles[0, 0]

    assert_allclose([yaw(2), yaw(5), yaw(12)], [20, 15, 25], atol=0.05)
    assert np.abs(np.diff([yaw(error) for error in np.arange(2, 12, 0.02)])).max() < 0.5
