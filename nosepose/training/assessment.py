"""An evaluation job: a saved model scored on a dataset."""

from pathlib import Path

from nosepose.inference.detector import Detector
from nosepose.training.config import Config, claim_folder
from nosepose.training.logs import job_log
from nosepose.training.restoring import open_model
from nosepose.training.scoring import Examination
from nosepose.training.settings import EvalSettings, validate
from nosepose.training.sources import read_records
from nosepose.training.threads import limit_threads


def evaluate(config: Config, folder: Path) -> dict[str, float]:
    settings = validate(EvalSettings, config)
    limit_threads(settings.threads)
    checkpoint, network = open_model(settings.checkpoint)
    exposure, detector = checkpoint.exposure, None
    if settings.detector:
        checkpoint.description.require("pose model", settings.checkpoint)
        name = "shipped_detector" if settings.detector == "shipped" else settings.detector
        finder, finder_network = open_model(name)
        finder.description.require("detector", name)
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
    claim_folder(folder, config)
    with job_log(settings.logger, folder, config) as job:
        report = examination.score(checkpoint.description, network, detector)
        job.publish(report, folder)
    return report.metrics
