"""The Lightning module for pose networks, CNN-NosePose among them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nosepose.datasets.labels import Labels, class_positions
from nosepose.evaluation.metrics.pose import AngleMetrics, in_label_terms
from nosepose.geometry.rotations import AXES, angles_to_rotations, rotations_to_angles
from nosepose.inference.pose_model import PoseModel
from nosepose.training.checkpoints import arrays_of
from nosepose.training.data import Batch
from nosepose.training.module import NetworkModule
from nosepose.training.settings import CnnSettings

_UNCERTAINTY_WEIGHT = 0.02
_STEEPEST = 0.25


class PoseModule(NetworkModule):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.val_metrics = AngleMetrics(self.description.axes, self.settings.dataset.class_angles)

    def loss(self, batch: Batch) -> Tensor:
        outputs = self.network(batch["crops"])
        if self.description.classes:
            return self._class_loss(outputs, batch["angles"].cpu().numpy())
        assert isinstance(self.settings.model, CnnSettings)
        angles = self.settings.model.angle_weight * _angle_loss(outputs["rotation"], batch)
        return _rotation_loss(outputs, batch) + angles

    def _class_loss(self, outputs: dict[str, Tensor], angles: np.ndarray) -> Tensor:
        """Cross-entropy with soft labels, since neighbouring classes are nearly right."""
        assert isinstance(self.settings.model, CnnSettings)
        spread = max(self.settings.model.label_spread, 1e-3)
        losses = []
        for axis, classes in self.description.classes.items():
            position = class_positions(angles[:, AXES.index(axis)], classes)
            distance = outputs[axis].new_tensor(position[:, None] - np.arange(len(classes)))
            targets = (-0.5 * (distance / spread).square()).softmax(1)
            losses.append(-(targets * outputs[axis]).sum(1).mean())
        return torch.stack(losses).mean()

    def validation_step(self, batch: Batch, _: int) -> None:
        model = PoseModel(lambda crops: arrays_of(self.network(crops)), self.description)
        labels = Labels(**arrays_of({k: v for k, v in batch.items() if k != "crops"}))
        predicted = in_label_terms(model.on_crops(batch["crops"]), labels)
        self.val_metrics.update(predicted, labels.angles)

    def on_validation_epoch_end(self) -> None:
        for name, value in self.val_metrics.compute().items():
            self.log(f"val/{name}", value, prog_bar=name == "mae")
        self.val_metrics.reset()


def _rotation_loss(outputs: dict[str, Tensor], batch: Batch) -> Tensor:
    predicted, target = outputs["rotation"], batch["rotations"]
    partial = batch["angles"].isnan().any(1)
    if partial.any():  # on unlabelled axes, take the prediction as right
        guessed = rotations_to_angles(predicted.detach().cpu().numpy())
        angles = batch["angles"].cpu().numpy()
        filled = angles_to_rotations(np.where(np.isnan(angles), guessed, angles))
        target = torch.where(partial[:, None, None], target.new_tensor(filled), target)
    # The chord is the angle in radians for small errors, and has no singular slope at large ones.
    chord = ((predicted - target).square().sum((1, 2)) / 2 + 1e-4).sqrt()
    error = chord.detach() * (180 / math.pi)
    surprise = (error / outputs["error"] + outputs["error"].log()) * ~partial
    return (chord + _UNCERTAINTY_WEIGHT * surprise).mean()


def _angle_loss(predicted: Tensor, batch: Batch) -> Tensor:
    """The error in pitch and roll, in radians. Near profile a small turn moves both far, so
    a model that minds only the rotation reports wild angles there."""
    cos_yaw = predicted[:, 0, :2].norm(dim=1)
    # Past 90° of yaw the cosine is negative, and with it both arguments of each arctangent.
    sign = (predicted[:, 2, 2] + predicted[:, 0, 0]).sign()[:, None]
    sines = torch.stack([predicted[:, 1, 2], -predicted[:, 0, 1]], 1)
    cosines = torch.stack([predicted[:, 2, 2], predicted[:, 0, 0]], 1)
    wanted = batch["angles"][:, 1:].deg2rad()
    errors = (torch.atan2(sign * sines, sign * cosines) - wanted.nan_to_num()).abs().sum(1)
    usable = batch["angles"].isfinite().all(1) & ~batch["pan_tilt"]
    # The slope grows as 1 / cos(yaw), so it is capped.
    return (errors * usable * (cos_yaw.detach() / _STEEPEST).clamp(max=1)).mean()
