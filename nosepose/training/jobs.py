"""Hydra's entry points for training and evaluation."""

import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.errors import CompactHydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from nosepose.errors import InputError
from nosepose.evaluation.reports.comparison import objective
from nosepose.settings import CONF
from nosepose.training.config import HEADER_HINT, Config, expand, resolved, split_override
from nosepose.training.runs.folder import CONFIG_FILE, MACHINE_OPTIONS
from nosepose.training.runs.sweeps import ERROR_FILE

log = logging.getLogger(__name__)

_INTERRUPTED = 130


def run(name: str, arguments: Sequence[str]) -> None:
    """`train` or `evaluate`, with one message for a config that Hydra cannot put together."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # it then raises, instead of printing a traceback
    job, file = {"train": (train, "train"), "evaluate": (evaluate, "eval")}[name]
    command = sys.argv[1:]

    @wraps(job)
    def with_whole_command(config: DictConfig) -> float | None:
        sys.argv[1:] = command  # which DDP runs again for each further device
        return job(config)

    sys.argv[1:] = arguments  # Hydra reads them from there
    try:
        hydra.main(str(CONF), file, version_base="1.3")(with_whole_command)()
    except yaml.YAMLError as error:
        sys.exit(f"Error: not valid YAML: {' '.join(str(error).split())}")
    except UnicodeDecodeError as error:
        sys.exit(f"Error: a config file is not saved as UTF-8: {error}")
    except CompactHydraException as error:
        sys.exit(f"Error: {error}" + f"\n{HEADER_HINT}" * ("@experiment" in str(error)))
    except ValueError as error:
        if not str(error).startswith("Config group override"):  # Hydra has no class for it
            raise
        sys.exit(f"Error: {error}; to leave a group out, write it as in '~logger'")


@contextmanager
def _job(config: DictConfig, resumable: Path | None = None) -> Iterator[None]:
    """Turn bad input, a full disk and Ctrl-C into one message instead of a traceback."""
    for chatty in "lightning.pytorch.utilities.rank_zero", "lightning.fabric.utilities":
        logging.getLogger(chatty).setLevel(logging.WARNING)
    sweep = HydraConfig.get().mode == RunMode.MULTIRUN
    (_folder() / ERROR_FILE).unlink(missing_ok=True)
    if not (_folder() / CONFIG_FILE).exists() and _is_first_copy():
        _save_hydras_files(config)

    def way_on() -> str:
        begun = resumable and (resumable / CONFIG_FILE).exists()
        return f"\nTo continue: nosepose train resume={resumable}" if begun else ""

    try:
        yield
    except KeyboardInterrupt:
        print(f"Interrupted.{way_on()}", file=sys.stderr)
        sys.exit(_INTERRUPTED)
    except Exception as error:
        message = f"{error}{way_on()}" if isinstance(error, OSError) else str(error)
        if not isinstance(error, InputError | OSError):
            if not sweep:
                raise
            log.exception("The job failed")  # raised, it would cost the sweep its table
        if not sweep:
            sys.exit(f"Error: {message}")
        print(f"Error: {message}", file=sys.stderr)  # the sweep's other jobs still run
        (_folder() / ERROR_FILE).write_text(f"{message}\n", encoding="utf-8")


def _save_hydras_files(config: DictConfig) -> None:
    """Hydra would write these before a job can be refused, over those of a finished run."""
    own, folder = HydraConfig.get(), _folder() / ".hydra"
    folder.mkdir(exist_ok=True)
    files: dict[str, Any] = {
        "config": config,
        "hydra": {"hydra": own},
        "overrides": own.overrides.task,
    }
    for name, content in files.items():
        OmegaConf.save(OmegaConf.create(content), folder / f"{name}.yaml")


def _is_first_copy() -> bool:
    """DDP's further copies of the command are given the first one's folder."""
    return not HydraConfig.get().job.name.startswith("train_ddp_process")


def _folder() -> Path:
    return Path(HydraConfig.get().runtime.output_dir)


def train(config: DictConfig) -> float | None:
    """Returns a validation figure, for a sweeper to optimise."""
    from nosepose.training import experiment  # here, so that --help need not wait for torch

    overrides = HydraConfig.get().overrides.task
    run = Path(str(config.resume)).expanduser() if config.resume else _folder()
    with _job(config, run):
        if config.resume:
            metrics = experiment.resume(
                run, machine_options(config, overrides), config.trust is True
            )
        else:
            _check_strategy(config)
            typed = [key for key, _ in map(split_override, overrides)]
            metrics = experiment.train(expand(config, overrides), run, typed)
        return _objective(metrics, config.optimized_metric)
    return None  # a job that failed in a sweep


def _check_strategy(config: DictConfig) -> None:
    strategy, sweep = (
        str(config.trainer.get("strategy")),
        HydraConfig.get().mode == RunMode.MULTIRUN,
    )
    if sweep and strategy.startswith("ddp") and not re.search("spawn|fork", strategy):
        raise InputError(
            f"trainer.strategy={strategy} would start the whole sweep again on each device; "
            "give only trainer.devices, or trainer.strategy=auto"
        )


def _objective(metrics: dict[str, float], name: str | None) -> float | None:
    value = objective(metrics, name)
    searching = "basic_sweeper" not in HydraConfig.get().sweeper._target_
    if value is None and metrics and (name or searching):
        figures = ", ".join(key for key in metrics if key.startswith("val"))
        raise InputError(
            f"optimized_metric={name}: choose one of {figures}"
            if figures
            else "the run has no validation figure to optimise; for a network, raise dataset.val"
        )
    return value


def machine_options(config: DictConfig, overrides: Sequence[str]) -> Config:
    """The values of the options typed beside resume=."""
    typed = OmegaConf.create()
    for key, choice in map(split_override, overrides):
        option = "logger" if key.startswith("logger.") else key
        if key == "trainer" and choice in ("cpu", "gpu"):
            option = "trainer.accelerator"
        if key in ("resume", "trust"):
            continue
        if option not in MACHINE_OPTIONS:
            raise InputError(
                f"{key}: resume= continues a run with its own settings; "
                f"only {', '.join(MACHINE_OPTIONS)} may change"
            )
        value = resolved(config.logger) if option == "logger" else OmegaConf.select(config, option)
        OmegaConf.update(typed, option, value)
    return resolved(typed)


def evaluate(config: DictConfig) -> None:
    from nosepose.training.tasks import assessment

    with _job(config):
        assessment.evaluate(resolved(config), _folder())
