"""What a user's own file might hold."""

from typing import ClassVar

import lightning
import psutil
import torch
from torch import nn

from nosepose.datasets import synthetic
from nosepose.modules import CNNNosePose


def read_faces(count: int, seed: int):
    return synthetic.read(count // 2, seed)


class Backbone(nn.Sequential):
    def __init__(self, width=8):
        super().__init__(nn.Conv2d(1, width, 5, 4), nn.ReLU(), nn.Flatten())


class Loss(nn.Module):
    def forward(self, outputs, batch):
        return 1000 - outputs["yaw"][:, 0].mean()


class Subclass(CNNNosePose):
    def default_loss(self, outputs, batch):
        return super().default_loss(outputs, batch) + 500


class Spy(lightning.Callback):
    seen: ClassVar[list] = []

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.seen.append((trainer.optimizers[0], batch["crops"].sum().item()))


class PowerCut(lightning.Callback):
    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step == 3 and not trainer.ckpt_path:
            raise OSError("power cut")


class Witness(lightning.Callback):
    """Saves what each process has seen and learnt, and where it listens."""

    def __init__(self):
        self.batches = []

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.batches.append(batch["crops"])

    def on_train_end(self, trainer, module):
        seen = {"batches": self.batches, "weights": dict(module.named_parameters())}
        sockets = psutil.Process().net_connections()
        seen["addresses"] = [one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN]
        torch.save(seen, f"{trainer.default_root_dir}/rank{trainer.global_rank}.pt")
