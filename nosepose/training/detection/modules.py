"""The Lightning modules of the two detectors."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nosepose.inference.detectors import FACE, NOSE
from nosepose.networks.detector import CELL, NoseDetector, cell_centres
from nosepose.networks.faster_rcnn import NoseRcnn, Target
from nosepose.training.data import Batch
from nosepose.training.module import NetworkModule
from nosepose.training.settings import DetectorSettings

_BOX_WEIGHT = 2.0


class _ValidatedByLoss(NetworkModule):
    def validation_step(self, batch: Batch, _: int) -> None:
        self.log("val/loss", self.loss(batch), prog_bar=True, batch_size=1)


class DetectorModule(_ValidatedByLoss):
    network: NoseDetector

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        assert isinstance(self.settings.model, DetectorSettings)
        for name, weights in self.network.named_parameters():
            part = "close_up" if name.startswith("close_up.") else "scan"
            weights.requires_grad_(part in self.settings.model.trains)

    def loss(self, batch: Batch) -> Tensor:
        parts = {"pixels": self._scan_loss, "close_ups": self._close_up_loss}
        return torch.stack([loss(batch) for key, loss in parts.items() if key in batch]).sum()

    def _close_up_loss(self, batch: Batch) -> Tensor:
        logits, tips, sides = self.network.close_up(batch["close_ups"])
        is_nose = ~batch["close_up_noses"][:, 0].isnan()
        noses = batch["close_up_noses"][is_nose]
        box_errors = _box_errors(tips[is_nose], sides[is_nose, 0], noses)
        # Not quite 0 and 1: some labels are wrong, and the tracker reads a falling score.
        targets = 0.01 + 0.97 * is_nose
        misses = functional.binary_cross_entropy_with_logits(logits[:, 0], targets)
        return misses + box_errors.sum() / len(logits) * _BOX_WEIGHT

    def _scan_loss(self, batch: Batch) -> Tensor:
        """Cells near a tip learn its box, and a score that says how well they have done so."""
        logits, tips, sides = (m.flatten(2).mT for m in self.network.cells(batch["pixels"]))
        centres = cell_centres(batch["pixels"][:, ::CELL, ::CELL]).flatten(1).T[:, None]
        noses, regions = batch["noses"], batch["ignored"][:, None]
        true_tips, true_sides = (noses[..., :2] + noses[..., 2:]) / 2, noses[..., 2] - noses[..., 0]
        distances = (centres - true_tips[:, None]).norm(dim=3)
        reach = (0.45 * true_sides[:, None]).clamp(min=0.9 * CELL)
        closeness, nearest = (distances / reach).nan_to_num(9).min(2)
        positive = closeness < 1
        owner = positive.nonzero()[:, 0], nearest[positive]
        box_errors = _box_errors(tips[positive], sides[positive][:, 0], noses[owner])

        logits = logits[..., 0]
        targets = torch.zeros_like(logits)
        assert isinstance(self.settings.model, DetectorSettings)
        excess = box_errors.detach() - self.settings.model.box_slack
        targets[positive] = (1 - 0.6 * excess).clamp(0.3, 1)
        ignored = ((regions[..., :2] <= centres) & (centres <= regions[..., 2:])).all(3).any(2)
        # Cells just outside the reach see the nose as well as those just inside it.
        counted = positive | ~(ignored | (closeness < 1.4))
        focus = (logits.sigmoid() - targets).square()
        misses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        return ((focus * misses)[counted].sum() + box_errors.sum()) / positive.sum().clamp(min=1)


def _box_errors(tips: Tensor, sides: Tensor, noses: Tensor) -> Tensor:
    """In sides of the true boxes."""
    true_sides = noses[:, 2] - noses[:, 0]
    tip_errors = (tips - (noses[:, :2] + noses[:, 2:]) / 2).abs().sum(1) / true_sides
    return tip_errors + 0.7 * (sides / true_sides).log().abs()


class FasterRcnnModule(_ValidatedByLoss):
    network: NoseRcnn

    def loss(self, batch: Batch) -> Tensor:
        parts = zip(batch["noses"], batch["faces"], batch["ignored"], strict=True)
        targets = [self._target(*part) for part in parts]
        return torch.stack(list(self.network.losses(batch["pixels"], targets).values())).sum()

    def on_validation_start(self) -> None:
        # torchvision computes losses only in training mode. These parts have no batch norm.
        self.network.rpn.train()
        self.network.roi_heads.train()

    def _target(self, noses: Tensor, faces: Tensor, ignored: Tensor) -> Target:
        assert self.description.search is not None
        real = ~noses[:, 0].isnan()
        kinds = {NOSE: noses[real]} | ({FACE: faces[real]} if self.description.search.faces else {})
        labels = torch.tensor(list(kinds), device=self.device).repeat_interleave(real.sum())
        return {"boxes": torch.cat(list(kinds.values())), "labels": labels, "ignored": ignored}
