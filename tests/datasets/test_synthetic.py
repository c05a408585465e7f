import pickle
from dataclasses import replace

import numpy as np
import pytest

from nosepose.datasets import synthetic
from nosepose.datasets.rendering import renderer
from nosepose.datasets.rendering.meshes import rasterise, surface_net, vertex_normals
from nosepose.errors import InputError
from nosepose.geometry.boxes import box_centres, box_sides
from nosepose.geometry.crops import CropRule, crop_to_image

LOOKS = range(4)


def silhouette(angles, look, **placement):
    """The pixels that do not change with the background."""
    placement = {"size": (241, 241), "face_size": 50, **placement}
    black, white = (renderer.render(angles, look, background=v, **placement) for v in (0, 255))
    return white[..., 0].astype(int) - black[..., 0] < 128


def from_tip(mask):
    """The x and y of a mask's pixels, counted from the picture's centre."""
    y, x = np.nonzero(mask)
    return x - (mask.shape[1] - 1) / 2, y - (mask.shape[0] - 1) / 2


@pytest.mark.parametrize("look", LOOKS)
def test_positive_yaw_points_the_nose_to_image_left(look):
    assert from_tip(silhouette((60, 0, 0), look))[0].mean() > 20
    assert from_tip(silhouette((-60, 0, 0), look))[0].mean() < -20


@pytest.mark.parametrize("look", LOOKS)
def test_positive_pitch_lifts_the_nose_towards_the_crown(look):
    up, level, down = (from_tip(silhouette((0, p, 0), look))[1].min() for p in (30, 0, -30))
    assert up - 10 > level > down + 10


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("roll", [-25, 25])
def test_positive_roll_is_clockwise(look, roll):
    x, y = from_tip(silhouette((0, 0, roll), look))
    crown = np.hypot(x, y) > 45
    crown &= y < 0
    clockwise_from_noon = np.degrees(np.arctan2(x[crown].mean(), -y[crown].mean()))
    assert clockwise_from_noon == pytest.approx(roll, abs=2)


@pytest.mark.parametrize("look", LOOKS)
def test_the_tip_of_a_profile_lands_where_asked(look):
    y, x = np.nonzero(silhouette((90, 0, 0), look, size=(200, 160), tip=(40, 90), face_size=120))
    assert x.min() == pytest.approx(40, abs=1)
    assert y[x == x.min()].mean() == pytest.approx(90, abs=2.5)


def test_a_surface_net_recovers_a_ball():
    grid = np.moveaxis(np.mgrid[-1.3:1.3:24j, -1.3:1.3:20j, -1.3:1.3:28j], 0, -1)
    vertices, triangles = surface_net(grid, np.linalg.norm(grid, axis=-1) - 1)
    np.testing.assert_allclose(np.linalg.norm(vertices, axis=1), 1, atol=0.01)
    np.testing.assert_allclose(vertex_normals(vertices, triangles), vertices, atol=0.1)


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_the_nearer_triangle_hides_the_other(order):
    points = np.float32([(x, y, z) for z in (1, 2) for x, y in [(-9, -9), (-9, 40), (40, -9)]])
    triangles = np.uint32([[0, 1, 2], [3, 4, 5]])[order]
    image = np.zeros((8, 8, 3), np.uint8)
    rasterise(points, triangles, points[:, [2, 2, 2]] * 100.5, image, np.full((8, 8), 9, "f4"))
    assert (image == 100).all()


def test_records_describe_their_pictures():
    for record in synthetic.read(10):
        picture = record.picture
        assert record.angles == picture.angles
        np.testing.assert_allclose(box_centres(np.array(record.box)), picture.tip)
        assert box_sides(np.array(record.box)) == pytest.approx(0.4 * picture.face_size)
        drawn = renderer.render(
            record.angles, picture.look, tip=picture.tip, face_size=picture.face_size
        )
        assert drawn.shape == (128, 128, 3) and drawn.dtype == np.uint8
        np.testing.assert_array_equal(picture.pixels(), drawn)


def test_poses_fill_their_ranges_and_faces_and_crops_stay_in_the_picture():
    records = synthetic.read()
    assert len({record.group for record in records}) == 3000
    angles = np.array([record.angles for record in records])
    np.testing.assert_allclose([-angles.min(0), angles.max(0)], [[90, 45, 25]] * 2, atol=0.5)
    rule = CropRule()
    corners = [[0, rule.size - 1], [0, rule.size - 1], [1, 1]]
    crops = np.array([crop_to_image(record.box, rule) @ corners for record in records])
    faces = np.array([record.face_box for record in records])
    assert min(crops.min(), faces.min()) >= 0 and max(crops.max(), faces.max()) <= 127


def test_the_seed_alone_decides_the_pictures():
    records = synthetic.read(20, seed=3)
    assert records[:5] == synthetic.read(5, seed=3) == pickle.loads(pickle.dumps(records[:5]))
    assert str(records[17].picture) == "synthetic/3/17"
    both = records + synthetic.read(20, seed=4)
    assert len({record.picture.fingerprint for record in both}) == 40
    assert len({record.picture.look for record in both}) == 40


def test_the_fingerprint_follows_the_content(monkeypatch):
    picture = synthetic.read(1)[0].picture
    before = picture.fingerprint
    assert replace(picture, name="another").fingerprint == before
    assert replace(picture, angles=(0, 0, 0)).fingerprint != before
    monkeypatch.setattr(renderer, "VERSION", renderer.VERSION + 1)
    assert picture.fingerprint != before


@pytest.mark.parametrize("options", [{"count": 0}, {"count": "many"}, {"seed": -1}])
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        synthetic.read(**options)
