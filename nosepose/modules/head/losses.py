"""What the head view learns."""

import torch
from torch import Tensor
from torch.nn import functional

from nosepose.datamodules.samples import Batch
from nosepose.modules.detector_losses import box_errors
from nosepose.modules.pose_losses import angle_loss, rotation_loss

_USUAL_ERROR = 8
_UPRIGHT = 0.6  # the least cosine of a head's tilt at which its Euler angles matter
_BOX_WEIGHT, _NOSE_WEIGHT = 1.8, 0.1


def head_loss(
    outputs: dict[str, Tensor], batch: Batch, head_weight: float, angle_weight: float
) -> Tensor:
    is_head, posed = batch["noses"][:, 0].isfinite(), batch["rotations"][:, 0, 0].isfinite()
    # Not quite 0 and 1, as some labels are wrong.
    head = functional.binary_cross_entropy_with_logits(outputs["logit"], 0.003 + 0.99 * is_head)
    # A face that shows little would otherwise drown the gradient of those that can be exact.
    weights = (_USUAL_ERROR / outputs["error"].detach()).clamp(0.15, 1.5) ** 0.7
    losses = [head_weight * head]
    if is_head.any():
        shown = ((batch["shown"][is_head] - 0.35) / 0.4).clamp(0, 1)
        logits, boxes = outputs["nose_visible"][is_head].logit(1e-6), outputs["boxes"][is_head]
        tips, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2] - boxes[:, 0]
        # A crop that is centred on the label would teach it to leave any box where it is.
        counted = (weights * batch["displaced"])[is_head]
        misplaced = counted * box_errors(tips, sides, batch["noses"][is_head])
        hidden = functional.binary_cross_entropy_with_logits(logits, shown)
        losses += [_BOX_WEIGHT * misplaced.mean(), _NOSE_WEIGHT * hidden]
    if posed.any():
        pose = {name: outputs[name][posed] for name in ("rotation", "error")}
        labels = {name: batch[name][posed] for name in ("rotations", "angles")}
        loose = (labels["rotations"][:, 1, 1] < _UPRIGHT) | (pose["error"] > 1.5 * _USUAL_ERROR)
        angles = angle_loss(pose["rotation"], labels | {"pan_tilt": loose})
        losses += [rotation_loss(pose, labels, weights[posed]), angle_weight * angles]
    return torch.stack(losses).sum()
