"""Running a Lightning module to the end, from wherever it last stopped."""

import logging
import math
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import Logger

from nosepose.errors import InputError
from nosepose.training.checkpoints import MODEL_FILE, Checkpoint, load_checkpoint
from nosepose.training.data import NoseDataModule
from nosepose.training.module import NetworkModule

log = logging.getLogger(__name__)

_HARMLESS_WARNINGS = (
    "does not have many workers",
    "exists and is not empty",  # on resuming
    "across ranks is zero",  # on resuming after the last step
    "LeafSpec",
)


class EpochLine(Callback):
    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        shown = ("train/loss", "val/loss", "val/mae", "val/yaw_strict", "val/pitch_strict")
        figures = trainer.callback_metrics
        line = "  ".join(f"{name} {figures[name]:.3f}" for name in shown if name in figures)
        log.info(f"step {trainer.global_step}  {line}")


def fit(
    module: NetworkModule, data: NoseDataModule, folder: Path, loggers: list[Logger], monitor: str
) -> Checkpoint:
    """The last weights, or with fit.keep=best those with the lowest `monitor`."""
    settings = module.settings
    store = folder / MODEL_FILE.parent
    keep_best = settings.fit.keep == "best"
    if keep_best and not data.val_batches:
        raise InputError("fit.keep=best needs validation faces; raise dataset.val")
    savers = [
        ModelCheckpoint(
            store, name, watched, save_on_train_epoch_end=True, enable_version_counter=False
        )
        for name, watched in [*[("best", monitor)] * keep_best, ("last", None)]
    ]
    options: dict[str, Any] = {
        "max_epochs": math.ceil(settings.fit.steps / settings.fit.check_every),
        "logger": loggers,
        "callbacks": [EpochLine(), *savers],
        "limit_val_batches": None if data.val_batches else 0,
        "reload_dataloaders_every_n_epochs": 1,
        "num_sanity_val_steps": 0,
        "log_every_n_steps": 1,
        "enable_model_summary": False,
        "enable_progress_bar": sys.stdout.isatty(),
    } | settings.trainer
    if options["precision"] == "auto":
        options["precision"] = _fastest_precision(settings.trainer["accelerator"])
    try:
        trainer = Trainer(**options)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from None
    last = store / "last.ckpt"
    if last.exists():
        load_checkpoint(last)  # for its clear message if the file is damaged
        log.info(f"Resuming from {last}")
    with warnings.catch_warnings():
        for noise in _HARMLESS_WARNINGS:
            warnings.filterwarnings("ignore", f".*{noise}")
        trainer.fit(
            module, datamodule=data, ckpt_path=last if last.exists() else None, weights_only=True
        )
    return load_checkpoint(store / "best.ckpt") if keep_best else module.checkpoint()


def _fastest_precision(accelerator: str) -> str:
    """bfloat16 where the hardware has it; emulated, it is far slower than float32."""
    if accelerator != "cpu" and torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if native else "32-true"
