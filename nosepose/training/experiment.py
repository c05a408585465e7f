"""A training job: its stages in order, the last one once per fold."""

import dataclasses
import gc
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from nosepose.datamodules.sources import reading_once
from nosepose.datasets.records import fingerprint
from nosepose.training.checkpoints import load_checkpoint, locate
from nosepose.training.config import Config
from nosepose.training.fitting.threads import limit_threads
from nosepose.training.fitting.trainer import is_main_process
from nosepose.training.restoring import foreign_code, load_model
from nosepose.training.runs.folder import claim_folder, read_config, sole_writer
from nosepose.training.runs.logs import JobLog, job_log
from nosepose.training.runs.resuming import resumed_stages
from nosepose.training.settings import TrainSettings, stage_settings
from nosepose.training.stage import Stage, Start

log = logging.getLogger(__name__)


def train(config: Config, folder: Path, typed: Sequence[str] = ()) -> dict[str, float]:
    """Run or resume the job in `folder`. All its input is checked before anything is trained.

    `typed` are the options that the user gave, each of which is used or else named in a warning.
    """
    return _carry_out(stage_settings(config), config, folder, typed)


def resume(folder: Path, changes: Config | None = None, trust: bool = False) -> dict[str, float]:
    """Continue the job in `folder` from its own config, with `changes` to its machine options."""
    config = read_config(folder)
    return _carry_out(resumed_stages(folder, config, changes or {}, trust), config, folder)


@reading_once()
def _carry_out(
    settings: dict[str, TrainSettings], config: Config, folder: Path, typed: Sequence[str] = ()
) -> dict[str, float]:
    *_, last = settings.values()
    limit_threads(last.threads)
    stages = _stages(settings, folder)
    _name_unused(typed, dict(zip(settings, stages, strict=False)))  # folds are alike in this
    with ExitStack() as held:
        job = JobLog(folder)
        if is_main_process():
            held.enter_context(sole_writer(folder))
            start = last.init and fingerprint(locate(last.init))
            claim_folder(folder, config, [start, *(stage.contents for stage in stages)])
            job = held.enter_context(job_log(last.logger, folder, config))
        evaluator, reports = stages[-1].evaluator, []
        while stages:
            reports.append(stages.pop(0).run(job))
            if stages:
                gc.collect()  # a trainer and its module hold each other
        if not (last.folds and is_main_process()):
            return reports[-1].metrics
        summary = evaluator.pooled(reports[-last.folds :])
        job.publish(summary, folder)
        return summary.metrics


def _stages(settings: dict[str, TrainSettings], folder: Path) -> list[Stage]:
    *earlier, (_, last) = settings.items()
    stages, start = [], _initial(last.init) if last.init else None
    for name, own in earlier:
        stages.append(
            Stage(own.model_copy(update={"folds": None}), folder / "stages" / name, start)
        )
        start = stages[-1].result
    folders = [folder / f"fold_{fold}" for fold in range(last.folds or 0)] or [folder]
    return stages + [Stage(last, own, start, fold) for fold, own in enumerate(folders)]


def _initial(source: str) -> Start:
    checkpoint = load_checkpoint(source)
    if not foreign_code(checkpoint.description):
        load_model(source)  # which shows whether it is whole
    return Start(source, dataclasses.replace(checkpoint, arrays={}))


def _name_unused(typed: Sequence[str], stages: dict[str, Stage]) -> None:
    for key in typed:
        own = [
            stage.why_unused(key.removeprefix(f"stages.{name}."))
            for name, stage in stages.items()
            if key.startswith(f"stages.{name}.") or not key.startswith("stages.")
        ]
        if own and all(own):
            log.warning(f"{key} has no effect {own[-1]}")
