"""What the Lightning modules share: the optimiser, its schedule and self-describing checkpoints."""

from contextlib import nullcontext
from typing import Any

import torch
from lightning import LightningModule
from torch import nn

from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.errors import InputError
from nosepose.inference.description import Description
from nosepose.modules.hardware import memory_format
from nosepose.modules.optimizers import named_optimizer
from nosepose.training.checkpoints import Checkpoint, arrays_of
from nosepose.training.data import Batch
from nosepose.training.settings import TrainSettings
from nosepose.training.sharding import sharing_out

_WARM_UP = 0.04


class NetworkModule(LightningModule):
    """Subclasses give `loss`. They may log further validation figures."""

    def __init__(
        self,
        network: nn.Module,
        description: Description,
        exposure: SplitProvenance,
        settings: TrainSettings,
    ) -> None:
        super().__init__()
        self.network = network
        self.description, self.exposure, self.settings = description, exposure, settings

    def setup(self, stage: str) -> None:
        self.network.to(memory_format=memory_format(self.trainer.strategy.root_device))

    def loss(self, batch: Batch) -> torch.Tensor:
        raise NotImplementedError

    def training_step(self, batch: Batch, _: int) -> torch.Tensor:
        # Dropout and sampling then repeat exactly after a resume.
        torch.manual_seed(self.settings.seed * 2**31 + self.global_step)
        with sharing_out(self.network) if self.trainer.world_size > 1 else nullcontext():
            loss = self.loss(batch)
        if not loss.isfinite():
            raise InputError(f"the loss is {loss.item()} at step {self.global_step}; lower fit.lr")
        size = self.settings.fit.batch_size
        self.log("train/loss", loss, on_step=False, on_epoch=True, prog_bar=True, batch_size=size)
        return loss

    def configure_optimizers(self) -> Any:
        fit = self.settings.fit
        optimizer = named_optimizer(self.network, fit.optimizer, fit.lr, fit.weight_decay)

        def rate(step: int) -> float:
            done = (step + 0.5) / fit.steps
            return max(0, min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)))

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
        return [optimizer], [{"scheduler": scheduler, "interval": "step"}]

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.description, self.exposure, arrays_of(self.network.state_dict()))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(self.checkpoint().metadata)
