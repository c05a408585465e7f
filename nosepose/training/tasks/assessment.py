"""An evaluation job: a saved model scored on a dataset, or in one of the thesis's applications."""

from collections.abc import Callable
from pathlib import Path

from nosepose.evaluation.report import Report
from nosepose.inference.detector import Detector
from nosepose.training.config import Config, claim_folder
from nosepose.training.logs import job_log
from nosepose.training.restoring import open_as, open_model
from nosepose.training.scoring import Examination
from nosepose.training.settings import validate
from nosepose.training.sources import read_records
from nosepose.training.tasks.alignment import prepare_alignment
from nosepose.training.tasks.settings import (
    AlignmentSettings,
    EvalSettings,
    TaskSettings,
    TrackingSettings,
)
from nosepose.training.tasks.tracking import prepare_tracking
from nosepose.training.threads import limit_threads

Scoring = Callable[[Path], Report]
"""The work that is left once a task's input has been checked. It is given the run's folder."""


def _prepare_model(settings: EvalSettings) -> Scoring:
    checkpoint, network = open_model(settings.checkpoint)
    exposure, detector = checkpoint.exposure, None
    if settings.detector:
        checkpoint.description.require("pose model", settings.checkpoint)
        finder, finder_network = open_as("detector", settings.detector)
        detector = Detector(finder_network, finder.description)
        exposure = exposure.with_learning_of(finder.exposure)
    examination = Examination(
        checkpoint.description,
        exposure,
        settings.dataset,
        read_records(settings.dataset),
        ("val", "test") if settings.split == "test" else ("val",),
    )
    examination.require(settings.split)
    return lambda _: examination.score(checkpoint.description, network, detector)


_TASKS: dict[str, tuple[type[TaskSettings], Callable[..., Scoring]]] = {
    "model": (EvalSettings, _prepare_model),
    "alignment": (AlignmentSettings, prepare_alignment),
    "tracking": (TrackingSettings, prepare_tracking),
}


def evaluate(config: Config, folder: Path) -> dict[str, float]:
    kind, prepare = _TASKS[config["task"]]
    settings = validate(kind, config)
    limit_threads(settings.threads)
    score = prepare(settings)
    claim_folder(folder, config)
    with job_log(settings.logger, folder, config) as job:
        report = score(folder)
        job.publish(report, folder)
    return report.metrics
