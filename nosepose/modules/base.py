"""What the LightningModules share: the optimiser, its schedule and self-describing checkpoints."""

import json
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import onnx
import torch
from lightning import LightningModule
from torch import Tensor, nn

from nosepose.datamodules import NoseDataModule
from nosepose.datamodules.samples import Batch
from nosepose.datasets.records import Record
from nosepose.errors import InputError
from nosepose.inference.runtime import Network
from nosepose.modules.hardware import memory_format
from nosepose.modules.model import MISFIT, Checkpoint, Model
from nosepose.modules.onnx_graphs import Graph
from nosepose.modules.optimizers import (
    MakeOptimizer,
    MakeScheduler,
    build_optimizer,
    scheduler_config,
)

Loss = Callable[[dict[str, Any], Batch], Tensor]
"""Of the network's outputs, and the batch."""
TRAINING_ONLY = ("loss", "optimizer", "scheduler")
"""The arguments without which a trained model is the same."""


def arrays_of(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def objects_among(arguments: dict[str, Any]) -> list[str]:
    """The arguments that are not plain values, which a checkpoint could hold only as code."""

    def is_plain(value: object) -> bool:
        try:
            return bool(json.dumps(value))
        except TypeError:
            return False

    return [name for name, value in arguments.items() if not is_plain(value)]


def target_of(value: object) -> dict[str, str]:
    return {"_target_": f"{type(value).__module__}.{type(value).__qualname__}"}


class NetworkModule(LightningModule, Model):
    """Subclasses take `lr` and `weight_decay`, and set `network` and `description`."""

    monitor: ClassVar[str] = "val/loss"
    """The logged error by which the best weights are chosen."""
    network: nn.Module
    trained = False
    """Its weights came from a checkpoint."""

    def __init__(
        self, loss: Loss, optimizer: str | MakeOptimizer, scheduler: MakeScheduler | None
    ) -> None:
        super().__init__()
        self.loss, self._optimizer, self._scheduler = loss, optimizer, scheduler

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        """Named outputs for N×H×W grey pixels from 0 to 255."""
        return self.network(pixels)

    @abstractmethod
    def outputs(self, batch: Batch) -> dict[str, Any]:
        """What the loss is given."""

    def compute_loss(self, outputs: dict[str, Any], batch: Batch) -> Tensor:
        return self.loss(outputs, batch)

    def options(self, **objects: object) -> dict[str, Any]:
        """The hyperparameters for a description, with the class of each of `objects` they omit."""
        named = {name: target_of(one) for name, one in objects.items() if name not in self.hparams}
        own = type(self).__module__.startswith("nosepose.")
        return {"name": self.name, **self.hparams, **named, **({} if own else target_of(self))}

    def settle(self, **arguments: Any) -> None:
        """Record arguments that the data decided, so that checkpoints build the same network."""
        self.hparams.update(arguments)
        self.describe(model=self.description.model | arguments)

    def setup(self, stage: str) -> None:
        data = self.data
        if stage == "fit" and data and data.provenance is not self.provenance:
            self.adapt(data)
        if stage == "fit" and not self.network.training:  # as after `predictor`
            self.network.train()
        self.network.to(memory_format=memory_format(self.trainer.strategy.root_device))

    def on_train_start(self) -> None:
        """Given a DataModule's loader alone, still record what it learns from and sees."""
        data = getattr(self.trainer.train_dataloader, "datamodule", None)
        if isinstance(data, NoseDataModule) and not self.data:
            earlier = self.provenance
            Model.adapt(self, data)  # not its own, which may replace layers
            self.provenance = earlier.after(data.splits)
            self.describe(crop=self.description.crop and data.crop)

    def teardown(self, stage: str) -> None:
        self.network.to(memory_format=torch.contiguous_format)

    @property
    def data(self) -> NoseDataModule | None:
        """The Trainer's DataModule, if it is one of ours."""
        data = getattr(self.trainer, "datamodule", None)
        return data if isinstance(data, NoseDataModule) else None

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        loss = self.compute_loss(self.outputs(batch), batch)
        if not loss.isfinite():
            raise InputError(f"the loss is {loss.item()} at step {self.global_step}; lower fit.lr")
        self.log("train/loss", loss, prog_bar=True)
        self.log("train/lr", self.trainer.optimizers[0].param_groups[-1]["lr"])
        return loss

    def configure_optimizers(self) -> Any:
        lr, decay = self.hparams["lr"], self.hparams["weight_decay"]
        optimizer = build_optimizer(self, self._optimizer, lr, decay)
        schedule = scheduler_config(optimizer, self._scheduler, self.trainer, self.monitor)
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def calibrate(self, data: NoseDataModule) -> None:
        """After training, set from the validation faces whatever gradients do not learn."""

    def inherit(self, earlier: Checkpoint) -> None:
        then, now = earlier.description, self.description
        if then.model.get("name") != self.name:
            raise InputError(
                f"holds model={then.model.get('name')}, which model={self.name} cannot start "
                "from; choose that model or another checkpoint"
            )
        needed = {"model.backbone": (then.model.get("backbone"), now.model.get("backbone"))}
        if then.crop and now.crop:
            needed["crop.size"] = (then.crop.size, now.crop.size)
        if fixes := [f"{key}={old}" for key, (old, new) in needed.items() if old != new]:
            raise InputError(f"holds another network; add {' '.join(fixes)}")
        self.describe(training_data=then.training_data)
        self.provenance = earlier.provenance

    def start_from(self, earlier: Checkpoint) -> None:
        """Take the weights to be fine-tuned. Layers of another shape start afresh."""
        own = self.network.state_dict()
        kept = {
            name: torch.tensor(array)
            for name, array in earlier.arrays.items()
            if name in own and array.shape == own[name].shape
        }
        self.network.load_state_dict(kept, strict=False)
        self.trained = True

    def load(self, checkpoint: Checkpoint) -> None:
        try:
            self.network.load_state_dict({k: torch.tensor(v) for k, v in checkpoint.arrays.items()})
        except RuntimeError as error:
            raise InputError(MISFIT) from error
        super().load(checkpoint)
        self.trained = True

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.description, self.provenance, arrays_of(self.network.state_dict()))

    def predictor(self) -> Network:
        network = self.network.eval() if self.network.training else self.network
        device = next(network.parameters()).device
        return torch.no_grad()(lambda pixels: arrays_of(network(torch.tensor(pixels).to(device))))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(Checkpoint(self.description, self.provenance, {}).metadata)
        if "pretrained" in self.hparams:  # else loading it would first download other weights
            checkpoint[self.CHECKPOINT_HYPER_PARAMS_KEY]["pretrained"] = False

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stored = Checkpoint.from_parts(checkpoint, {}, Path("the checkpoint"))
        backbone = stored.description.model.get("backbone")
        if isinstance(backbone, dict) and "backbone" in self.hparams:
            raise InputError(f"the checkpoint needs backbone={backbone.get('_target_')}(…)")
        if self._trainer and self.trainer.state.fn == "fit":  # perhaps on other data than then
            self.provenance = self.provenance.with_learning_of(stored.provenance)
        else:
            self.description, self.provenance = stored.description, stored.provenance
        self.trained = True
        if self._trainer and self.data:  # which was set up before Lightning loaded this
            self.data.setup()

    @abstractmethod
    def graphs(self, faces: Sequence[Record]) -> list[Graph]:
        """How to export it, with examples cut from eight rendered `faces`."""

    def joined(self, graphs: list[onnx.ModelProto]) -> onnx.ModelProto:
        """Its exported graphs as one."""
        (graph,) = graphs
        return graph

    def typical_inputs(self, faces: Sequence[Record]) -> list[list[np.ndarray]]:
        """For each graph, inputs from which to take the ranges of 8-bit values."""
        raise InputError(f"model={self.name} exports only without --int8")
