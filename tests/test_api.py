import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy.spatial.transform import Rotation

from nosepose import InputError, NosePose
from nosepose.geometry.boxes import box_centres, box_sides
from nosepose.geometry.crops import to_grey
from nosepose.geometry.rotations import geodesic_degrees, turn_rotations
from nosepose.inference.runtime import WEIGHTS
from nosepose.media.photos import read_photo
from nosepose.training.export import differences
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


def test_a_crowd(model):
    assert len(model(np.tile(np.asarray(PHOTO.reduce(5)), (10, 10, 1)))) == 100


@pytest.mark.parametrize("shape", [(300, 400), (1, 1), (2, 3000)])
def test_no_nose_gives_empty_arrays(model, shape):
    poses = model(np.zeros((*shape, 3), np.uint8))
    shapes = [poses.boxes, poses.angles, poses.rotations, poses.quaternions, poses.directions]
    assert [a.shape for a in shapes] == [(0, 4), (0, 3), (0, 3, 3), (0, 4), (0, 3)]


def test_given_boxes_are_used_in_order(model):
    found = model(RGB)
    poses = model(RGB, boxes=[[0, 0, 60, 60], *found.boxes] * 40)
    assert_allclose(poses.angles[1::2], np.repeat(found.angles, 40, 0), atol=1e-3)
    assert np.isnan(poses.scores).all() and len(model(RGB, boxes=[])) == 0
    assert poses.uncertainty[0] > 2 * poses.uncertainty[1]
    assert len(poses[poses.uncertainty < poses.uncertainty.mean()]) == 40


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_photos_are_turned_upright(model, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    PHOTO.rotate({3: 180, 6: 90, 8: 270}[orientation], expand=True).save(
        tmp_path / "a.png", exif=exif
    )
    assert_allclose(model(tmp_path / "a.png").boxes, model(RGB).boxes)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("alpha.png", PHOTO.convert("RGBA")),
        ("deep.png", Image.fromarray(np.asarray(PHOTO.convert("L")).astype(np.uint16) * 257)),
        ("float.tif", Image.fromarray(np.asarray(PHOTO.convert("L"), np.float32) / 255)),
        ("cmyk.jpg", PHOTO.convert("CMYK")),
        ("phone.HEIC", PHOTO),
        ("web.webp", PHOTO),
    ],
)
def test_ordinary_formats_give_the_same_picture(model, tmp_path, name, image):
    image.save(tmp_path / name, quality=95)
    assert np.abs(to_grey(read_photo(tmp_path / name)).astype(int) - to_grey(RGB)).mean() < 1.5
    assert_allclose(model(tmp_path / name).angles, model(RGB).angles, atol=3)


@pytest.mark.parametrize(
    ("photo", "boxes", "message"),
    [
        (RGB / 255, None, "uint8 RGB array, got float64"),
        (RGB[..., 0], None, r"got uint8 \(600, 512\)"),
        (None, None, "got NoneType"),
        ("gone.jpg", None, "gone.jpg: no such file"),
        (RGB, [1, 2, 30, 40], "must be N×4"),
        (RGB, [[50, 50, 20, 20]], "box 0, .* is empty or reversed"),
        (RGB, [[0, 0, 9, 9], [0, 0, np.nan, 9]], "box 1, .* is not finite"),
        (RGB, [[0.4, 0.3, 0.6, 0.5]], "give pixels"),
        (RGB, [[600, 0, 650, 50]], "lies outside the image"),
    ],
)
def test_bad_arguments_are_named(model, photo, boxes, message):
    with pytest.raises(InputError, match=message):
        model(photo, boxes=boxes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pose": WEIGHTS / "detector.onnx"}, "is a detector, but a pose model is needed"),
        ({"detector": PORTRAIT}, "not an ONNX file"),
        ({"device": "tpu"}, "choose cpu or cuda"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        NosePose(**options)


def test_the_tool_imports_nothing_from_the_research_kit():
    code = (
        "import sys, nosepose.cli.main; from nosepose import NosePose; NosePose()(sys.argv[1]);"
        "print({'torch', 'lightning', 'hydra', 'sklearn', 'pydantic'} & set(sys.modules))"
    )
    assert python("-c", code, PORTRAIT).stdout == "set()\n"


def test_the_shipped_files_are_small_and_the_two_pose_files_agree():
    assert sum(path.stat().st_size for path in WEIGHTS.glob("*.onnx")) < 8_000_000
    files = WEIGHTS / "pose.safetensors", WEIGHTS / "pose.onnx"
    (saved, reference), (exported, network) = map(open_model, files)
    crops = np.ascontiguousarray(RGB[None, 200:248, 240:288, 1])
    assert differences(reference, network, [crops]).max() < 0.05  # the ONNX file is 8-bit
    assert saved.description == exported.description
