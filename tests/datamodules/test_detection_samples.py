"""Mosaics, refinement crops and hard negatives."""

import numpy as np
from PIL import Image

from nosepose.datamodules import SyntheticDataModule
from nosepose.datamodules.detection.hard_negatives import mine_hard_negatives
from nosepose.datasets import synthetic
from nosepose.datasets.scenes import Scene
from nosepose.geometry.boxes import box_centres, contains, intersection_coefficients, squares
from nosepose.modules import TwoStageNoseDetector
from tests.support import PORTRAIT


def test_mosaic_and_refinement_boxes_lie_on_their_noses():
    class Marked:
        fingerprint = 1

        def pixels(self):
            image = np.zeros((200, 160, 3), np.uint8)
            image[112:129, 42:59] = 255
            return image

    record = synthetic.Record(Marked(), tuple(squares((50, 120), 30).tolist()))
    data = SyntheticDataModule(augment={"photometric": 0, "occlusion": 0})
    data.samples = TwoStageNoseDetector().samples()
    batch = data.samples.training([record], data.sample_options)(64, np.random.default_rng(0))
    crops, noses = (
        batch["refinement_crops"].reshape(256, 60, 60),
        batch["refinement_noses"].reshape(256, 4),
    )
    patch, index = np.nonzero(~np.isnan(batch["noses"][..., 0]))
    x, y = box_centres(batch["noses"][patch, index]).round().clip(0, 127).astype(int).T
    assert len(patch) > 64 and (batch["pixels"][patch, y, x] > 200).all()
    assert contains(np.array([[0, 0, 128, 128]]), box_centres(batch["noses"][patch, index])).all()
    (shown,) = np.nonzero(~np.isnan(noses[:, 0]))
    x, y = box_centres(noses[shown]).round().astype(int).T
    assert 100 < len(shown) < 160 and (crops[shown, y, x] > 150).all()


def test_fine_tuning_mines_false_detections_and_no_true_ones():
    image = np.asarray(Image.open(PORTRAIT).convert("L"))
    model = TwoStageNoseDetector(["proposal"], second_look=None)
    model.network.head.bias.data[0] = 0  # it now sees a nose everywhere
    nose, ignored = squares([(264, 236)], [20]), np.array([[0, 0, 512, 100]])
    mined = mine_hard_negatives(model.detector(), [Scene(image, nose, nose, ignored)])
    boxes = np.array([box for _, box, _ in mined])
    assert len(boxes) > 50 and not contains(ignored, box_centres(boxes)).any()
    assert intersection_coefficients(boxes, nose).max() < 0.1
