"""What the head view and its proposal network learn from."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from nosepose import NosePose
from nosepose.datamodules.augment.covers import Covers
from nosepose.datamodules.detection.subjects import Subjects
from nosepose.datamodules.head.crops import HeadCrops
from nosepose.datamodules.head.hardships import Hardships
from nosepose.datamodules.head.mosaics import HardMosaics
from nosepose.datasets.records import PhotoFile, Record
from nosepose.geometry.boxes import box_centres
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.modules.head.view import HEAD_CROP
from tests.support import PORTRAIT

ONLY_TURNED = Hardships(covered=0, photometric=0, turn=0, any_roll=1, close=0, poor_light=0)


@pytest.fixture(scope="module")
def model():
    return NosePose(view="head")


@pytest.fixture(scope="module")
def subjects(model):
    poses = model(PORTRAIT)
    record = Record(PhotoFile(PORTRAIT), tuple(poses.boxes[0]), tuple(poses.angles[0]))
    return Subjects([record], [], balance=0)


@pytest.fixture(scope="module")
def covers(subjects, tmp_path_factory):
    folder = tmp_path_factory.mktemp("occluders")
    hand, mask = np.zeros((40, 60, 3), np.uint8), np.zeros((40, 60, 4), np.uint8)
    hand[..., 1], hand[5:35, 5:55], mask[2:38, 2:58] = 200, (200, 150, 120), 255
    for name, pixels in {"hands/a": hand, "masks/a": mask, "masks/a_left": mask}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{name}.png")
    return Covers(subjects.scenery, folder)


def test_labels_follow_a_crop_through_any_turn_and_mirroring(model, subjects, covers):
    batch = HeadCrops(subjects, covers, HEAD_CROP, ONLY_TURNED, 0).draw(
        24, np.random.default_rng(0)
    )
    pairs = zip(batch["crops"], batch["noses"], strict=True)
    seen = np.concatenate([model.pose_model(crop, box[None]).rotations for crop, box in pairs])
    assert np.ptp(batch["angles"][:, 2]) > 120
    assert np.median(geodesic_degrees(seen, batch["rotations"])) < 6


def test_crops_without_a_head_have_no_labels(subjects, covers):
    batch = HeadCrops(subjects, covers, HEAD_CROP, ONLY_TURNED, 1).draw(8, np.random.default_rng(0))
    assert all(np.isnan(batch[name]).all() for name in ("noses", "rotations", "shown"))


def test_a_mosaics_boxes_lie_on_its_noses(model, subjects, covers):
    upright = Hardships(0, 0, 0, 0, 0, 0)
    batch = HardMosaics(subjects, covers, 128, upright, 0).draw(12, np.random.default_rng(0))
    gaps = []
    for grey, noses in zip(batch["pixels"], batch["noses"], strict=True):
        boxes = noses[noses[:, 2] - noses[:, 0] > 12].astype(float)
        gaps += [*(box_centres(model.detector.follow(grey, boxes).boxes) - box_centres(boxes))]
    assert len(gaps) > 8
    assert_allclose(np.median(np.abs(gaps), 0), 0, atol=1.5)


def test_each_kind_of_cover_says_how_much_of_the_nose_it_leaves(subjects, covers):
    rng, box = np.random.default_rng(0), HEAD_CROP.nose_box()
    shown = {}
    for kind in covers.kinds:
        bare = rng.integers(256, size=(30, 64, 64), dtype=np.uint8)
        covered = bare.copy()
        shown[kind] = np.median([covers(image, box, np.eye(3), rng, kind) for image in covered])
        assert (covered != bare).mean() > 0.1
    assert shown["mask"] < 0.2 < 0.8 < shown["keyhole"] and "hand" in shown
