"""An evaluation job: a saved model scored on a dataset, or in one of the thesis's applications."""

from collections.abc import Callable
from pathlib import Path

from nosepose.datamodules.sources import read_records
from nosepose.datasets.records import BOXES, POSES, TAGS, Record
from nosepose.errors import InputError
from nosepose.evaluation.reports.report import Report
from nosepose.inference.detectors import build_detector
from nosepose.inference.runtime import WEIGHTS
from nosepose.settings import validate
from nosepose.training.checkpoints import locate
from nosepose.training.config import Config
from nosepose.training.fitting.threads import limit_threads
from nosepose.training.restoring import open_as, open_model
from nosepose.training.runs.folder import claim_folder
from nosepose.training.runs.logs import job_log
from nosepose.training.scoring import Evaluator
from nosepose.training.targets import reach
from nosepose.training.tasks.alignment import prepare_alignment
from nosepose.training.tasks.settings import (
    AlignmentSettings,
    EvalSettings,
    TaskSettings,
    TrackingSettings,
)
from nosepose.training.tasks.tracking import prepare_tracking

Scoring = Callable[[Path], Report]
"""The work that is left once a task's input has been checked. It is given the run's folder."""


def _prepare_model(settings: EvalSettings) -> Scoring:
    checkpoint, network = open_model(settings.checkpoint, settings.trust)
    provenance, detector = checkpoint.provenance, None
    if settings.detector:
        checkpoint.description.require("pose model", settings.checkpoint)
        finder, finder_network = open_as("detector", settings.detector, settings.trust)
        detector = build_detector(finder_network, finder.description.search)
        provenance = provenance.with_learning_of(finder.provenance)
    evaluator = Evaluator(
        checkpoint.description,
        provenance,
        settings.dataset,
        read_records(settings.dataset),
        ("val", "test") if settings.split == "test" else ("val",),
    )
    evaluator.require(settings.split)
    if locate(settings.checkpoint).resolve().parent == WEIGHTS.resolve():
        own = {BOXES} if checkpoint.description.search else {POSES, TAGS}
        _refuse_own_labels(evaluator.faces[settings.split], own, settings)
    return lambda _: evaluator.score(checkpoint.description, network, detector)


def _refuse_own_labels(faces: list[Record], own: set[str], settings: EvalSettings) -> None:
    made = [what for face in faces for what in face.supplied if what in own]
    if 2 * len(made) > len(faces):
        raise InputError(
            f"checkpoint={settings.checkpoint} itself made the {made[0]} of dataset="
            f"{settings.dataset.name}, so its score would mean nothing; give a table of your own"
        )


_TASKS: dict[str, tuple[type[TaskSettings], Callable[..., Scoring]]] = {
    "model": (EvalSettings, _prepare_model),
    "alignment": (AlignmentSettings, prepare_alignment),
    "tracking": (TrackingSettings, prepare_tracking),
}


def evaluate(config: Config, folder: Path) -> dict[str, float]:
    kind, prepare = _TASKS[config["task"]]
    settings = validate(kind, config)
    limit_threads(settings.threads)
    if dataset := getattr(settings, "dataset", None):
        reach(dataset.reader)
    score = prepare(settings)
    claim_folder(folder, config)
    with job_log(settings.logger, folder, config) as job:
        report = score(folder)
        job.publish(report, folder)
    return report.metrics
