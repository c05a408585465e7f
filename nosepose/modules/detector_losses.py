"""The losses of the two-stage detector's networks."""

import torch
from torch import Tensor
from torch.nn import functional

from nosepose.datamodules.samples import Batch
from nosepose.networks.detector import CELL, cell_centres

_BOX_WEIGHT = 2.0

Outputs = tuple[Tensor, Tensor, Tensor]
"""Score logits, tips and box sides."""


def proposal_loss(cells: Outputs, batch: Batch, box_slack: float) -> Tensor:
    """Cells near a tip learn its box, and a score that says how well they have done so."""
    logits, tips, sides = (m.flatten(2).mT for m in cells)
    centres = cell_centres(batch["pixels"][:, ::CELL, ::CELL]).flatten(1).T[:, None]
    noses, regions = batch["noses"], batch["ignored"][:, None]
    true_tips, true_sides = (noses[..., :2] + noses[..., 2:]) / 2, noses[..., 2] - noses[..., 0]
    distances = (centres - true_tips[:, None]).norm(dim=3)
    reach = (0.45 * true_sides[:, None]).clamp(min=0.9 * CELL)
    closeness, nearest = (distances / reach).nan_to_num(9).min(2)
    positive = closeness < 1
    owner = positive.nonzero()[:, 0], nearest[positive]
    errors = box_errors(tips[positive], sides[positive][:, 0], noses[owner])

    logits = logits[..., 0]
    targets = torch.zeros_like(logits)
    excess = errors.detach() - box_slack
    targets[positive] = (1 - 0.6 * excess).clamp(0.3, 1)
    ignored = ((regions[..., :2] <= centres) & (centres <= regions[..., 2:])).all(3).any(2)
    # Cells just outside the reach see the nose as well as those just inside it.
    counted = positive | ~(ignored | (closeness < 1.4))
    focus = (logits.sigmoid() - targets).square()
    misses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return ((focus * misses)[counted].sum() + errors.sum()) / positive.sum().clamp(min=1)


def refinement_loss(outputs: Outputs, batch: Batch) -> Tensor:
    logits, tips, sides = outputs
    boxes = batch["refinement_noses"].flatten(0, 1)
    is_nose = ~boxes[:, 0].isnan()
    noses = boxes[is_nose]
    errors = box_errors(tips[is_nose], sides[is_nose, 0], noses)
    # Not quite 0 and 1: some labels are wrong, and the tracker reads a falling score.
    targets = 0.01 + 0.97 * is_nose
    misses = functional.binary_cross_entropy_with_logits(logits[:, 0], targets)
    return misses + errors.sum() / len(logits) * _BOX_WEIGHT


def box_errors(tips: Tensor, sides: Tensor, noses: Tensor) -> Tensor:
    """In sides of the true boxes."""
    true_sides = noses[:, 2] - noses[:, 0]
    tip_errors = (tips - (noses[:, :2] + noses[:, 2:]) / 2).abs().sum(1) / true_sides
    return tip_errors + 0.7 * (sides / true_sides).log().abs()
