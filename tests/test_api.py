import multiprocessing

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy.spatial.transform import Rotation

from nosepose import InputError, NosePose
from nosepose.geometry.boxes import box_centres, box_sides
from nosepose.geometry.rotations import geodesic_degrees, turn_rotations
from nosepose.inference.runtime import WEIGHTS
from nosepose.training.export.differences import differences
from nosepose.training.restoring import open_model
from tests.support import PORTRAIT, python

PHOTO = Image.open(PORTRAIT)
RGB = np.asarray(PHOTO)
TIP = np.array([264, 236])


@pytest.fixture(scope="module")
def model():
    return NosePose()


def test_a_portrait_gives_one_frontal_pose_at_its_nose(model):
    poses = model(PORTRAIT)
    assert_allclose(box_centres(poses.boxes), [TIP], atol=10)
    assert np.abs(poses.angles).max() < 15 and 5 < poses.uncertainty[0] < 20
    assert_allclose(Rotation.from_quat(poses.quaternions).as_matrix(), poses.rotations, atol=1e-5)
    yaw, pitch, _ = poses.angles[0]
    assert np.sign(poses.directions[0]).tolist() == [-np.sign(yaw), -np.sign(pitch), -1]
    for same in (str(PORTRAIT), PHOTO, RGB):
        assert_allclose(model(same).angles, poses.angles)


@pytest.mark.parametrize("scale", [0.14, 0.3, 0.6, 2, 5])
def test_faces_from_24_pixels_up(model, scale):
    poses = model(PHOTO.resize((round(512 * scale), round(600 * scale)), Image.LANCZOS))
    assert_allclose(box_centres(poses.boxes) / scale, [TIP], atol=14)
    assert box_sides(poses.boxes) / scale == pytest.approx(box_sides(model(RGB).boxes), rel=0.2)


@pytest.mark.parametrize("turn", [-45, 25])
def test_a_rolled_head(model, turn):
    poses = model(PHOTO.rotate(-turn, Image.BICUBIC))
    assert geodesic_degrees(poses.rotations[0], turn_rotations(model(RGB).rotations[0], turn)) < 10


def test_a_tight_grey_crop(model):
    assert len(model(PHOTO.crop((185, 140, 345, 310)).convert("L"))) == 1


def test_any_layout_of_an_array_in_memory_gives_the_same_pose(model):
    reversed_view = RGB[..., ::-1].copy()[..., ::-1]
    for same in reversed_view, np.asfortranarray(RGB), np.dstack([RGB, RGB])[..., :3]:
        assert np.array_equal(model(same).angles, model(RGB).angles)


def test_a_crowd(model):
    assert len(model(np.tile(np.asarray(PHOTO.reduce(5)), (10, 10, 1)))) == 100


@pytest.mark.parametrize("shape", [(300, 400), (1, 1), (2, 3000)])
def test_no_nose_gives_empty_arrays(model, shape):
    poses = model(np.zeros((*shape, 3), np.uint8))
    shapes = [poses.boxes, poses.angles, poses.rotations, poses.quaternions, poses.directions]
    assert [a.shape for a in shapes] == [(0, 4), (0, 3), (0, 3, 3), (0, 4), (0, 3)]


def test_poses_as_a_dataframe(model):
    poses = model(np.tile(RGB, (1, 2, 1)))
    table = poses[::-1].to_dataframe(positions=True, landmarks=True)
    assert table["id"].tolist() == [1, 0] and table["id"].dtype.kind == "i"
    assert np.array_equal(table[["yaw", "pitch", "roll"]], poses.angles[::-1])
    assert np.array_equal(table["z_mm"], poses.positions[::-1, 2])
    assert_allclose(table["point30_y"], poses.landmarks()[::-1, 30, 1])
    nobody = poses[:0].to_dataframe()
    assert nobody.empty and list(nobody)[:6] == ["id", "x1", "y1", "x2", "y2", "score"]


def test_poses_draw_on_a_copy(model):
    poses, rgb = model(RGB), RGB.copy()
    marked = np.argwhere((poses.draw(rgb) != RGB).any(2))
    assert np.array_equal(rgb, RGB) and marked.mean(0)[::-1] == pytest.approx(TIP, abs=30)
    assert np.array_equal(poses.draw(PORTRAIT), poses.draw(rgb))
    for more in "landmarks", "ids":
        assert (poses.draw(rgb, **{more: True}) != RGB).any(2).sum() > len(marked)


def test_given_boxes_are_used_in_order(model):
    found = model(RGB)
    poses = model(RGB, boxes=[[0, 0, 60, 60], *found.boxes] * 40)
    assert_allclose(poses.angles[1::2], np.repeat(found.angles, 40, 0), atol=1e-3)
    assert np.isnan(poses.scores).all() and len(model(RGB, boxes=[])) == 0
    assert poses.uncertainty[0] > 2 * poses.uncertainty[1]
    assert len(poses[poses.uncertainty < poses.uncertainty.mean()]) == 40


@pytest.mark.parametrize(
    ("photo", "boxes", "message"),
    [
        (RGB / 255, None, "uint8 RGB array, .* got float64"),
        (RGB[..., :2], None, r"got uint8 \(600, 512, 2\)"),
        (RGB.astype(np.uint16), None, "got uint16"),
        (RGB.transpose(2, 0, 1), None, r"got uint8 \(3, 600, 512\)"),
        (RGB[:0], None, r"got uint8 \(0, 512, 3\)"),
        (RGB[None], None, r"got uint8 \(1, 600, 512, 3\)"),
        (np.broadcast_to(RGB[:1, :1], (20_000, 20_000, 3)), None, "over the limit"),
        (Image.new("RGB", (0, 0)), None, r"got uint8 \(0, 0, 3\)"),
        (b"\xff\xd8", None, "bytes: not a photo"),
        (None, None, "got NoneType"),
        ("gone.jpg", None, "gone.jpg: no such file"),
        (RGB, [1, 2, 30, 40], "must be N×4"),
        (RGB, [[50, 50, 20, 20]], "box 0, .* is empty or reversed"),
        (RGB, [[0, 0, 9, 9], [0, 0, np.nan, 9]], "box 1, .* is not finite"),
        (RGB, [[np.inf, 0, np.inf, 9]], "is not finite"),
        (RGB, [[5, 5, 5, 40]], "is empty or reversed"),
        (RGB, [[0, 0, 9, 9], [1, 2, 3]], "must be N×4"),
        (RGB, [[0, 0, 10**400, 9]], "must be N×4"),
        (RGB, [[-1e9, -1e9, 1e9, 1e9]], "far larger than the image"),
        (RGB, [[0.4, 0.3, 0.6, 0.5]], "give pixels"),
        (RGB, [[600, 0, 650, 50]], "lies outside the image"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_bad_arguments_are_named(model, photo, boxes, message):
    with pytest.raises(InputError, match=message):
        model(photo, boxes=boxes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pose": WEIGHTS / "detector.onnx"}, "is a detector, but a pose model is needed"),
        ({"detector": PORTRAIT}, "not a self-contained ONNX file"),
        ({"device": "tpu"}, "choose cpu or cuda"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        NosePose(**options)


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_pool_of_processes_can_map_a_model(method):
    model = NosePose(fov=70, min_face=48)
    with multiprocessing.get_context(method).Pool(1) as pool:
        found, nobody = pool.map_async(model, [PORTRAIT, RGB[:50]]).get(120)
    assert np.array_equal(found.angles, model(PORTRAIT).angles) and not len(nobody)


def test_the_tool_imports_nothing_from_the_research_kit():
    code = (
        "import sys, nosepose.cli.main; from nosepose import NosePose; NosePose()(sys.argv[1]);"
        "print({'torch', 'lightning', 'hydra', 'sklearn', 'pydantic'} & set(sys.modules))"
    )
    assert python("-c", code, PORTRAIT).stdout == "set()\n"


def test_the_shipped_files_are_small_and_the_two_pose_files_agree():
    assert sum(path.stat().st_size for path in WEIGHTS.glob("*.onnx")) < 10_000_000
    files = WEIGHTS / "pose.safetensors", WEIGHTS / "pose.onnx"
    (saved, reference), (exported, network) = map(open_model, files)
    crops = np.ascontiguousarray(RGB[None, 200:248, 240:288, 1])
    assert differences(reference, network, [crops]).max() < 0.05  # the ONNX file is 8-bit
    assert saved.description == exported.description
