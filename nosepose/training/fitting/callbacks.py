"""The callbacks of every training."""

import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from nosepose.training.fitting.threads import limit_threads

log = logging.getLogger(__name__)

_SHOWN = ("train/loss", "val/loss", "val/mae", "val/yaw_strict", "val/pitch_strict")
_SECONDS_BETWEEN_LINES = 10


class ProgressLines(Callback):
    """A line for each epoch, and where no bar is drawn, as in a pipe, one every few seconds."""

    said = 0.0

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        due = time.monotonic() > self.said + _SECONDS_BETWEEN_LINES
        if due and trainer.is_global_zero and not trainer.progress_bar_callback:
            log.info(f"step {trainer.global_step}")
            self.said = time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        figures = trainer.callback_metrics
        line = "  ".join(f"{name} {figures[name]:.3f}" for name in _SHOWN if name in figures)
        if line and trainer.is_global_zero:
            log.info(f"step {trainer.global_step}  {line}")


class SeedEachBatch(Callback):
    """Dropout and sampling then repeat exactly after a resume."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        batch = trainer.fit_loop.total_batch_idx * trainer.world_size + trainer.global_rank
        # torch.manual_seed takes milliseconds to note the seed for GPUs that are not in use.
        on_cpu = trainer.strategy.root_device.type == "cpu"
        (torch.default_generator if on_cpu else torch).manual_seed(self.seed * 2**31 + batch)


class ValidateAtTheEnd(Callback):
    """Lightning skips validation where `max_steps` ends an epoch early, unless told to stop."""

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True


class SettleSpawned(Callback):
    """Gives a process that DDP has spawned its share of the threads, and the job's manners."""

    def __init__(self, threads: int | None, harmless_warnings: Sequence[str]) -> None:
        self.threads, self.harmless, self.parent = threads, harmless_warnings, os.getpid()

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if os.getpid() == self.parent:
            return
        limit_threads(self.threads and max(1, self.threads // trainer.num_devices))
        logging.basicConfig(format="%(asctime)s  %(message)s", datefmt="%H:%M:%S")
        log.setLevel(logging.INFO)
        for noise in self.harmless:
            warnings.filterwarnings("ignore", f".*{noise}")


class KeepSigterm(Callback):
    """Takes SIGTERM back from Lightning, whose handler exits with status 0, as if the training
    were done, and keeps submitit from requeueing."""

    started = False

    def setup(self, *_: Any, **__: Any) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.started = True
        if self.handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self.handler)
