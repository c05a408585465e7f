"""The losses of pose networks."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from nosepose.datamodules.samples import Batch
from nosepose.datasets.labels import Classes, class_positions, nearest_classes
from nosepose.geometry.rotations import AXES, angles_to_rotations, rotations_to_angles

_UNCERTAINTY_WEIGHT = 0.02
_STEEPEST = 0.25


def class_loss(outputs: dict[str, Tensor], batch: Batch, classes: Classes, spread: float) -> Tensor:
    """Cross-entropy with soft labels, since neighbouring classes are nearly right."""
    angles, losses = batch["angles"].cpu().numpy(), []
    for axis, centres in classes.items():
        position = class_positions(angles[:, AXES.index(axis)], centres)
        distance = outputs[axis].new_tensor(position[:, None] - np.arange(len(centres)))
        targets = (-0.5 * (distance / max(spread, 1e-3)).square()).softmax(1)
        losses.append(-(targets * outputs[axis]).sum(1).mean())
    return torch.stack(losses).mean()


def criterion_loss(
    criterion: Callable[[Tensor, Tensor], Tensor],
    outputs: dict[str, Tensor],
    batch: Batch,
    classes: Classes,
) -> Tensor:
    """One of torch's losses, on each axis's class numbers or on the fully labelled rotations."""
    if not classes:
        complete = batch["angles"].isfinite().all(1)
        return criterion(outputs["rotation"][complete], batch["rotations"][complete])
    angles, losses = batch["angles"].cpu().numpy(), []
    for axis, centres in classes.items():
        numbers = nearest_classes(angles[:, AXES.index(axis)], centres)
        losses.append(criterion(outputs[axis], outputs[axis].new_tensor(numbers).long()))
    return torch.stack(losses).mean()


def rotation_loss(outputs: dict[str, Tensor], batch: Batch, weights: Tensor | float = 1) -> Tensor:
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
    return (weights * chord + _UNCERTAINTY_WEIGHT * surprise).mean()


def angle_loss(predicted: Tensor, batch: Batch) -> Tensor:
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
