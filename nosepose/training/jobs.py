"""Hydra's entry points for training and evaluation."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from nosepose.errors import InputError
from nosepose.training.config import CONF, expand, read_config, resolved
from nosepose.training.sweeps import ERROR_FILE


@contextmanager
def _job() -> Iterator[Path]:
    """Yield the job's folder, and turn bad input into one message instead of a traceback."""
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    job = HydraConfig.get()
    folder = Path(job.runtime.output_dir)
    (folder / ERROR_FILE).unlink(missing_ok=True)
    try:
        yield folder
    except InputError as error:
        if job.mode != RunMode.MULTIRUN:
            sys.exit(f"Error: {error}")
        print(f"Error: {error}", file=sys.stderr)  # the sweep's other jobs still run
        (folder / ERROR_FILE).write_text(f"{error}\n", encoding="utf-8")


@hydra.main(str(CONF), "train", version_base="1.3")
def train(config: DictConfig) -> None:
    from nosepose.training import experiment  # here, so that --help need not wait for torch

    with _job() as folder:
        if not config.resume:
            experiment.train(expand(config, HydraConfig.get().overrides.task), folder)
        elif len(HydraConfig.get().overrides.task) > 1:
            raise InputError("resume= continues a run with its own settings; give nothing else")
        else:
            run = Path(str(config.resume)).expanduser()
            experiment.train(read_config(run), run)


@hydra.main(str(CONF), "eval", version_base="1.3")
def evaluate(config: DictConfig) -> None:
    from nosepose.training.tasks import assessment

    with _job() as folder:
        assessment.evaluate(resolved(config), folder)
