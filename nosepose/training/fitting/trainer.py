"""From the `fit`, `trainer` and `callbacks` sections to a Trainer that resumes."""

import logging
import multiprocessing
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities import rank_zero_only
from torch import distributed

from nosepose.datamodules import NoseDataModule
from nosepose.errors import InputError
from nosepose.modules import NetworkModule
from nosepose.modules.hardware import has_bfloat16
from nosepose.training.checkpoints import MODEL_FILE, load_checkpoint
from nosepose.training.fitting.callbacks import (
    KeepSigterm,
    ProgressLines,
    SeedEachBatch,
    SettleSpawned,
    ValidateAtTheEnd,
)
from nosepose.training.fitting.loopback import LoopbackEnvironment
from nosepose.training.fitting.state_files import AtomicCheckpointIO, RunCheckpoint, read_state
from nosepose.training.settings import TrainSettings
from nosepose.training.targets import instantiate, is_target

log = logging.getLogger(__name__)

_HARMLESS_WARNINGS = (
    "does not have many workers",
    "exists and is not empty",  # on resuming
    "across ranks is zero",  # on resuming after the last step
    "dataloader is not resumable",  # ours is, through the DataModule's state
    "callbacks used to create the checkpoint",  # 0.1.0's, which RunCheckpoint stands in for
    "overfit but enabled train dataloader shuffling",  # as it calls any sampler but its own
    "LeafSpec",
    "The `srun` command is available",  # a Slurm job with one task starts its own processes
)
_STEPS_BETWEEN_LOGS = 10


def is_main_process() -> bool:
    """False in the further copies of the command that DDP, torchrun or srun starts."""
    return not rank_zero_only.rank  # type: ignore[attr-defined]


def wait_for_all() -> None:
    if distributed.is_available() and distributed.is_initialized():
        distributed.barrier()


class Fit:
    """Making one checks the Trainer's options."""

    def __init__(
        self, settings: TrainSettings, module: NetworkModule, data: NoseDataModule, folder: Path
    ) -> None:
        self.module, self.data, self.store = module, data, folder / MODEL_FILE.parent
        fit, typed = settings.fit, {k: v for k, v in settings.trainer.items() if v is not None}
        self.keep_best = fit.keep == "best"
        if self.keep_best and not data.splits["val"]:
            raise InputError("fit.keep=best needs validation faces; raise dataset.val")
        typed = {name: _made(value, f"trainer.{name}") for name, value in typed.items()}
        if not typed.keys() & {"max_steps", "max_epochs"}:
            typed["max_steps"] = fit.steps
        steps = typed.get("max_steps", -1)
        epoch = (
            min(fit.check_every, steps) if isinstance(steps, int) and steps > 0 else fit.check_every
        )
        self.sigterm = KeepSigterm()
        callbacks = [
            self.sigterm,
            SeedEachBatch(settings.seed),
            ValidateAtTheEnd(),
            ProgressLines(),
        ]
        callbacks += [SettleSpawned(settings.threads, _HARMLESS_WARNINGS)]
        callbacks += _callbacks(settings, _listed(typed.pop("callbacks", [])))
        watched = (getattr(callback, "monitor", None) or "" for callback in callbacks)
        if not data.splits["val"] and (figures := [w for w in watched if w.startswith("val/")]):
            raise InputError(f"a callback watches {figures[0]}, which needs a higher dataset.val")
        if typed.get("enable_checkpointing", True):
            monitors = [module.monitor, None] if self.keep_best else [None]
            callbacks += [RunCheckpoint(self.store, monitor) for monitor in monitors]
        self.options: dict[str, Any] = {
            "default_root_dir": folder,
            "limit_val_batches": None if data.splits["val"] else 0,
            "use_distributed_sampler": False,  # each process validates on every face, once
            "num_sanity_val_steps": 0,
            "log_every_n_steps": min(_STEPS_BETWEEN_LOGS, epoch),
            "enable_model_summary": False,
            "enable_progress_bar": sys.stdout.isatty() or _has_progress_bar(callbacks),
            **typed,
            "callbacks": callbacks,
        }
        self.options["plugins"] = [*_listed(typed.get("plugins", [])), AtomicCheckpointIO()]
        if not _launched_together():  # else Lightning would expect a Slurm task for each device
            alone = typed.get("num_nodes", 1) == 1
            environment = LoopbackEnvironment() if alone else LightningEnvironment()
            self.options["plugins"].append(environment)
        trial = self._choose_for_devices()
        data.epoch_batches = epoch * trial.accumulate_grad_batches

    def _choose_for_devices(self) -> Trainer:
        options = self.options
        if automatic := options.get("precision") == "auto":
            del options["precision"]
        with _quiet():
            trial = _trainer(options | {"logger": False})
        device = trial.strategy.root_device
        if automatic:
            options["precision"] = "bf16-mixed" if has_bfloat16(device) else "32-true"
        if isinstance(trial.strategy, DDPStrategy):
            options.setdefault("sync_batchnorm", device.type == "cuda")  # torch has it only there
            if options.get("strategy", "auto") == "auto":
                # Spawned processes run this fit alone, not the command's other stages and jobs.
                # Some timm backbones have weights that their features do not use.
                start = "ddp" if _launched_together() or trial.num_nodes > 1 else "ddp_spawn"
                options["strategy"] = f"{start}_find_unused_parameters_true"
        return trial

    def run(self, loggers: list[Logger]) -> None:
        """Leave the module with its last weights, or with fit.keep=best its best."""
        typed = self.options.get("logger", True)
        loggers = [] if typed is False else loggers + ([] if typed is True else _listed(typed))
        last = self._last_checkpoint()
        if multiprocessing.get_start_method() not in multiprocessing.get_all_start_methods():
            multiprocessing.set_start_method(None, force=True)  # joblib's, which torch cannot use
        with _quiet():
            trainer = _trainer(self.options | {"logger": loggers or False})
            try:
                trainer.fit(self.module, datamodule=self.data, ckpt_path=last, weights_only=True)
            except SystemExit as stop:
                if isinstance(stop.__context__, KeyboardInterrupt):  # Lightning made it an exit
                    raise KeyboardInterrupt from None
                raise
            except (OSError, InputError):
                raise
            except MisconfigurationException as error:
                raise InputError(f"trainer: {error}") from error
            except Exception as error:  # a state with parts missing can raise nearly anything
                if last and trainer.world_size == 1 and not self.sigterm.started:
                    raise _cannot_resume(last) from error
                raise
        if self.keep_best:
            if not (self.store / "best.ckpt").exists():
                raise InputError("fit.keep=best: the Trainer saved no validated checkpoint")
            self.module.load(load_checkpoint(self.store / "best.ckpt"))

    def _last_checkpoint(self) -> Path | None:
        for unfinished in self.store.glob(".*.ckpt") if is_main_process() else ():  # left by a kill
            unfinished.unlink()
        if not (last := self.store / "last.ckpt").exists():
            return None
        try:
            # 0.1.0 did not store the DataModule's count.
            self.data.load_state_dict({"batches": read_state(last)["global_step"]})
        except Exception as error:  # a damaged archive or pickle can raise nearly anything
            raise _cannot_resume(last) from error
        log.info(f"Resuming from {last}")
        return last


def _made(value: Any, option: str) -> Any:
    if isinstance(value, list):
        return [_made(one, option) for one in value]
    return instantiate(value, option) if is_target(value) else value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _callbacks(settings: TrainSettings, typed: list[Any]) -> list[Callback]:
    named = {f"callbacks.{name}": one for name, one in settings.callbacks.items() if one}
    made = [(option, instantiate(config, option)) for option, config in named.items()]
    made += [("trainer.callbacks", one) for one in typed]
    for option, callback in made:
        if not isinstance(callback, Callback):
            raise InputError(f"{option}: {callback!r} is not a lightning.Callback")
    return [callback for _, callback in made]


def _has_progress_bar(callbacks: list[Callback]) -> bool:
    return any(isinstance(callback, ProgressBar) for callback in callbacks)


def _launched_together() -> bool:
    """Whether torchrun or srun has started a copy of the command for each device."""
    return TorchElasticEnvironment.detect() or int(os.environ.get("SLURM_NTASKS", 1)) > 1


def _trainer(options: dict[str, Any]) -> Trainer:
    # A Trainer adds to the lists that it is given.
    copies: dict[str, Any] = {k: [*v] if isinstance(v, list) else v for k, v in options.items()}
    try:
        return Trainer(**copies)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from None


@contextmanager
def _quiet() -> Iterator[None]:
    with warnings.catch_warnings():
        for noise in _HARMLESS_WARNINGS:
            warnings.filterwarnings("ignore", f".*{noise}")
        yield


def _cannot_resume(last: Path) -> InputError:
    return InputError(
        f"{last}: damaged, or from another training; move it away to train this stage afresh"
    )
