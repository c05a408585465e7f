"""Augmentations and losses that must keep a crop and its label in step."""

import numpy as np
import pytest
import torch

from nosepose.datamodules.augment import relief
from nosepose.datamodules.augment.occluders import leave_keyhole
from nosepose.datamodules.augment.photometric import Photometric
from nosepose.datasets.rendering.renderer import render
from nosepose.geometry.boxes import squares
from nosepose.geometry.crops import CropRule, crop, crop_to_image, to_grey
from nosepose.geometry.rotations import angles_to_rotations, rotations_to_angles
from nosepose.modules.pose_losses import angle_loss

RULE, BOX = CropRule(), squares((63.5, 63.5), 0.4 * 96)


def head_at(rotation):
    return to_grey(render(rotations_to_angles(rotation), face_size=96, background=(90, 90, 90)))


@pytest.mark.parametrize("yaw", [0, 45])
@pytest.mark.parametrize("turn", [(12, 0, 0), (-12, 0, 0), (0, 12, 0), (0, -12, 0)])
def test_a_swung_crop_looks_like_the_head_really_turned(yaw, turn):
    before, swing = angles_to_rotations([yaw, 0, 0]), angles_to_rotations([turn])
    (moves,) = relief.displacements(swing @ before, swing, RULE)
    image, real = head_at(before), crop(head_at(swing[0] @ before), BOX, RULE).astype(float)
    backwards, still, swung = (
        np.abs(relief.warped(image, crop_to_image(BOX, RULE), way * moves, RULE.size) - real).mean()
        for way in (-1, 0, 1)
    )
    assert swung < still < backwards  # never exact, as the shading moves too


def test_a_keyhole_hides_much_but_spares_the_tip():
    rng, crops = np.random.default_rng(0), np.full((200, 48, 48), 255, np.uint8)
    for one in crops:
        leave_keyhole(one, RULE.nose_box(), np.zeros((96, 96), np.uint8), rng, reach=1)
    hidden = (crops < 255).mean(0)
    assert hidden[27, 23] < 0.05 and 0.25 < hidden.mean() < 0.6


def test_photometric_changes_keep_a_dot_in_place():
    images = np.full((300, 49, 49), 60, np.uint8)
    images[:, 20:29, 20:29] = 200
    Photometric(1, lowest_resolution=0.8)(images, np.random.default_rng(0))
    peak = images.max((1, 2), keepdims=True).astype(float)
    bright = images > (peak + np.median(images, (1, 2), keepdims=True)) / 2
    centres = [np.argwhere(mask).mean(0) for mask in bright if 40 < mask.sum() < 130]
    assert len(centres) > 250 and np.abs(np.array(centres) - 24).max() < 0.75


@pytest.mark.parametrize("yaw", [0, 60, -70, 120])
def test_the_angle_loss_is_the_error_in_pitch_and_roll(yaw):
    predicted = torch.tensor(angles_to_rotations([[yaw, 14, -7]] * 2))
    labels = torch.tensor([[yaw, 10, -5], [yaw, np.nan, np.nan]])
    loss = angle_loss(predicted, {"angles": labels, "pan_tilt": torch.zeros(2, dtype=bool)})
    assert np.degrees(loss.item()) == pytest.approx((4 + 2) / 2, abs=1e-3)
