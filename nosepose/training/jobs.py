"""Hydra's entry points for training and evaluation."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from nosepose.errors import InputError
from nosepose.training.config import CONF, expand, read_config, resolved


@contextmanager
def _job() -> Iterator[Path]:
    """Yield the job's folder, and turn bad input into one message instead of a traceback."""
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    try:
        yield Path(HydraConfig.get().runtime.output_dir)
    except InputError as error:
        sys.exit(f"Error: {error}")


@hydra.main(str(CONF), "train", version_base="1.3")
def train(config: DictConfig) -> None:
    from nosepose.training import experiment  # here, so that --help need not wait for torch

    with _job() as folder:
        if not config.resume:
            experiment.train(expand(config), folder)
        elif len(HydraConfig.get().overrides.task) > 1:
            raise InputError("resume= continues a run with its own settings; give nothing else")
        else:
            run = Path(str(config.resume)).expanduser()
            experiment.train(read_config(run), run)


@hydra.main(str(CONF), "eval", version_base="1.3")
def evaluate(config: DictConfig) -> None:
    from nosepose.training import assessment

    with _job() as folder:
        assessment.evaluate(resolved(config), folder)
