"""Running a Lightning module to the end, from wherever it last stopped."""

import logging
import math
import signal
import sys
import threading
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.accelerators import CUDAAccelerator
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import Logger

from nosepose.errors import InputError
from nosepose.modules.hardware import has_bfloat16
from nosepose.training.checkpoints import MODEL_FILE, Checkpoint, load_checkpoint
from nosepose.training.data import NoseDataModule
from nosepose.training.module import NetworkModule
from nosepose.training.parallel import OneMachine, StartedDdp, with_helpers
from nosepose.training.state_files import RunStates

log = logging.getLogger(__name__)

_HARMLESS_WARNINGS = (
    "does not have many workers",
    "exists and is not empty",  # on resuming
    "across ranks is zero",  # on resuming after the last step
    "LeafSpec",
    "sync_dist=True",  # every process has the whole batch's figures
    "The `srun` command is available",  # a Slurm job starts its own processes
)
_FIXED_OPTIONS = {
    "num_nodes": ((1,), "a training uses one machine; a sweep can use many"),
    "strategy": (("auto", "ddp"), "several trainer.devices always train through DDP"),
    "accumulate_grad_batches": ((1,), "a step is one batch; set fit.batch_size"),
    "sync_batchnorm": ((True,), "batch norm always covers all devices"),
}


class EpochLine(Callback):
    said = 0.0

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if not trainer.progress_bar_callback and time.monotonic() > self.said + 10:
            log.info(f"step {trainer.global_step}")
            self.said = time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        shown = ("train/loss", "val/loss", "val/mae", "val/yaw_strict", "val/pitch_strict")
        figures = trainer.callback_metrics
        line = "  ".join(f"{name} {figures[name]:.3f}" for name in shown if name in figures)
        log.info(f"step {trainer.global_step}  {line}")


class _Start(Callback):
    """Notes that the state was restored, and takes SIGTERM back from Lightning, whose handler
    exits with status 0, as if the training were done, and keeps submitit from requeueing."""

    def __init__(self) -> None:
        self.handler, self.reached = signal.getsignal(signal.SIGTERM), False

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.reached = True
        if self.handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self.handler)


def fit(
    module: NetworkModule, data: NoseDataModule, folder: Path, loggers: list[Logger], monitor: str
) -> Checkpoint:
    """The last weights, or with fit.keep=best those with the lowest `monitor`."""
    store = folder / MODEL_FILE.parent
    keep_best = module.settings.fit.keep == "best"
    if keep_best and not data.val_batches:
        raise InputError("fit.keep=best needs validation faces; raise dataset.val")
    options = _trainer_options(module, data, folder)
    last = store / "last.ckpt" if (store / "last.ckpt").exists() else None
    if last:
        try:
            load_checkpoint(last)
        except InputError as error:
            raise _cannot_resume(last) from error
        log.info(f"Resuming from {last}")
    for unfinished in store.glob(".*.ckpt"):  # left by a kill
        unfinished.unlink()
    with warnings.catch_warnings():
        for noise in _HARMLESS_WARNINGS:
            warnings.filterwarnings("ignore", f".*{noise}")
        devices = _trainer(options | {"logger": False, "plugins": [OneMachine()]})
        count, cuda = devices.num_devices, isinstance(devices.accelerator, CUDAAccelerator)
        work = partial(_run, module, data, options, last, monitor if keep_best else None, count)
        with with_helpers(work, count, cuda):
            work(0, loggers)
    return load_checkpoint(store / "best.ckpt") if keep_best else module.checkpoint()


def _trainer_options(module: NetworkModule, data: NoseDataModule, folder: Path) -> dict[str, Any]:
    fit, typed = module.settings.fit, dict(module.settings.trainer)
    for name, (allowed, reason) in _FIXED_OPTIONS.items():
        if (value := typed.pop(name, allowed[0])) not in allowed:
            raise InputError(f"trainer.{name}={value}: {reason}")
    if typed.get("precision") == "auto":
        typed["precision"] = _fastest_precision(typed.get("accelerator", "auto"))
    return {
        "max_epochs": math.ceil(fit.steps / fit.check_every),
        "limit_val_batches": None if data.val_batches else 0,
        "reload_dataloaders_every_n_epochs": 1,
        "use_distributed_sampler": False,  # each process validates on every face
        "num_sanity_val_steps": 0,
        "log_every_n_steps": 1,
        "enable_model_summary": False,
        "enable_progress_bar": sys.stdout.isatty(),
        **typed,
        "default_root_dir": folder,
    }


def _trainer(options: dict[str, Any]) -> Trainer:
    try:
        return Trainer(**options)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from None


def _run(
    module: NetworkModule,
    data: NoseDataModule,
    options: dict[str, Any],
    last: Path | None,
    monitor: str | None,
    count: int,
    rank: int,
    loggers: list[Logger] | None = None,
) -> None:
    """One of `count` processes' part. Only rank 0 logs and saves."""
    store, start = options["default_root_dir"] / MODEL_FILE.parent, _Start()
    savers = [
        ModelCheckpoint(
            store, name, watched, save_on_train_epoch_end=True, enable_version_counter=False
        )
        for name, watched in [*[("best", monitor)] * bool(monitor), ("last", None)]
    ]
    parts = {
        "logger": loggers or False,
        "callbacks": [start, EpochLine(), *savers],
        "plugins": [OneMachine(rank), RunStates()],
        "strategy": StartedDdp() if count > 1 else "auto",
    }
    try:
        _trainer(options | parts).fit(module, datamodule=data, ckpt_path=last)
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # Lightning turns it into an exit
            raise KeyboardInterrupt from None
        raise
    except (OSError, InputError):
        raise
    except Exception as error:  # a state with parts missing can raise nearly anything
        if last and not start.reached:
            raise _cannot_resume(last) from error
        raise
    finally:
        data.stop_workers()


def _cannot_resume(last: Path) -> InputError:
    return InputError(
        f"{last}: damaged, or from another training; move it away to train this stage afresh"
    )


def _fastest_precision(accelerator: str) -> str:
    cuda = accelerator != "cpu" and torch.cuda.is_available()
    return "bf16-mixed" if has_bfloat16(torch.device("cuda" if cuda else "cpu")) else "32-true"
