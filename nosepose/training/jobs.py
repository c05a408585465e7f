"""Hydra's entry points for training and evaluation."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import hydra
import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.errors import CompactHydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from nosepose.errors import InputError
from nosepose.training.config import CONF, HEADER_HINT, Config, expand, resolved, split_override
from nosepose.training.run_folder import CONFIG_FILE, MACHINE_OPTIONS
from nosepose.training.sweeps import ERROR_FILE

log = logging.getLogger(__name__)

_INTERRUPTED = 130


def run(name: str) -> None:
    """`train` or `evaluate`, with one message for a config that Hydra cannot put together."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # it then raises, instead of printing a traceback
    try:
        {"train": train, "evaluate": evaluate}[name]()
    except yaml.YAMLError as error:
        sys.exit(f"Error: not valid YAML: {' '.join(str(error).split())}")
    except UnicodeDecodeError as error:
        sys.exit(f"Error: a config file is not saved as UTF-8: {error}")
    except CompactHydraException as error:
        sys.exit(f"Error: {error}" + f"\n{HEADER_HINT}" * ("@experiment" in str(error)))


@contextmanager
def _job(config: DictConfig, resumable: Path | None = None) -> Iterator[None]:
    """Turn bad input, a full disk and Ctrl-C into one message instead of a traceback."""
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    sweep = HydraConfig.get().mode == RunMode.MULTIRUN
    (_folder() / ERROR_FILE).unlink(missing_ok=True)
    if not (_folder() / CONFIG_FILE).exists():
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
    files = {"config": config, "hydra": {"hydra": own}, "overrides": own.overrides.task}
    for name, content in files.items():
        OmegaConf.save(OmegaConf.create(content), folder / f"{name}.yaml")


def _folder() -> Path:
    return Path(HydraConfig.get().runtime.output_dir)


@hydra.main(str(CONF), "train", version_base="1.3")
def train(config: DictConfig) -> None:
    from nosepose.training import experiment  # here, so that --help need not wait for torch

    overrides = HydraConfig.get().overrides.task
    run = Path(str(config.resume)).expanduser() if config.resume else _folder()
    with _job(config, run):
        if config.resume:
            experiment.resume(run, machine_options(config, overrides))
        else:
            experiment.train(expand(config, overrides), run)


def machine_options(config: DictConfig, overrides: Sequence[str]) -> Config:
    """The values of the options typed beside resume=."""
    typed = OmegaConf.create()
    for key in {key for key, _ in map(split_override, overrides)} - {"resume"}:
        option = "logger" if key.startswith("logger.") else key
        if option not in MACHINE_OPTIONS:
            raise InputError(
                f"{key}: resume= continues a run with its own settings; "
                f"only {', '.join(MACHINE_OPTIONS)} may change"
            )
        value = resolved(config.logger) if option == "logger" else OmegaConf.select(config, option)
        OmegaConf.update(typed, option, value)
    return resolved(typed)


@hydra.main(str(CONF), "eval", version_base="1.3")
def evaluate(config: DictConfig) -> None:
    from nosepose.training.tasks import assessment

    with _job(config):
        assessment.evaluate(resolved(config), _folder())
