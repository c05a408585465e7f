"""A training job: its stages in order, the last one once per fold."""

import logging
from dataclasses import dataclass
from pathlib import Path

from nosepose.datasets.exposure import Exposure
from nosepose.datasets.records import fingerprint
from nosepose.errors import InputError
from nosepose.evaluation.report import Report, mean_and_spread
from nosepose.inference.description import Description
from nosepose.training.checkpoints import MODEL_FILE, load_checkpoint, locate
from nosepose.training.config import Config, claim_folder, stage_settings
from nosepose.training.detection.method import DetectorMethod
from nosepose.training.logs import JobLog, job_log
from nosepose.training.method import Method, check_start
from nosepose.training.pose.cnn_method import CnnMethod
from nosepose.training.pose.svm_method import SvmMethod
from nosepose.training.restoring import network_of
from nosepose.training.scoring import Examination
from nosepose.training.settings import TrainSettings
from nosepose.training.sources import read_records
from nosepose.training.threads import limit_threads

log = logging.getLogger(__name__)

METHODS: dict[str, type[Method]] = {
    "cnn": CnnMethod,
    "svm": SvmMethod,
    "detector": DetectorMethod,
    "faster_rcnn": DetectorMethod,
}


@dataclass(frozen=True)
class Start:
    """A model to fine-tune, which an earlier stage may have yet to write."""

    source: str
    description: Description
    exposure: Exposure


class Stage:
    def __init__(
        self, settings: TrainSettings, folder: Path, start: Start | None, fold: int | None = None
    ) -> None:
        self.folder, self.start = folder, start
        self.method = METHODS[settings.model.name](
            settings,
            fold,
            start.description if start else None,
            start.exposure if start else Exposure(),
        )
        description, data = self.method.description, self.method.data
        if start:
            check_start(start.description, description, start.source)
        other = settings.test_on
        self.examination = Examination(
            description,
            data.exposure,
            other or settings.dataset,
            read_records(other) if other else data.records,
        )
        if other:
            self.examination.require("test")
        elif lost := len(data.splits["test"]) - len(self.examination.faces.get("test", [])):
            log.warning(
                f"Left out {lost} test faces of people or photos that the model learns from"
            )
        self.result = Start(str(folder), description, data.exposure)

    def run(self, job: JobLog) -> Report:
        if (self.folder / MODEL_FILE).exists():
            log.info(f"{self.folder} is already trained")
        else:
            counts = ", ".join(f"{len(v)} {k}" for k, v in self.method.data.splits.items())
            goal = ", ".join(self.method.description.axes) or "a detector"
            log.info(f"Training {goal} on {' + '.join(self.method.data.titles)}: {counts} faces")
            start = load_checkpoint(self.start.source) if self.start else None
            trained = self.method.fit(start, self.folder, job.loggers(self.folder))
            trained.save(self.folder / MODEL_FILE)
        checkpoint = load_checkpoint(self.folder)
        report = self.examination.score(checkpoint.description, network_of(checkpoint))
        job.publish(report, self.folder)
        return report


def train(config: Config, folder: Path) -> dict[str, float]:
    """Run or resume the job in `folder`. All its input is checked before anything is trained."""
    *earlier, (_, last) = stage_settings(config).items()
    if last.model.name == "svm" and (earlier or last.init):
        raise InputError("model=svm cannot be fine-tuned; pool datasets with mix=[…] instead")
    limit_threads(last.threads)
    start = None
    if last.init:
        initial = load_checkpoint(last.init)
        start = Start(last.init, initial.description, initial.exposure)
    stages = []
    for name, settings in earlier:
        stages.append(Stage(settings, folder / "stages" / name, start))
        start = stages[-1].result
    folds = [Stage(last, folder / f"fold_{i}", start, i) for i in range(last.folds or 0)]
    finals = folds or [Stage(last, folder, start)]
    weights = last.init and fingerprint(locate(last.init))
    claim_folder(folder, config, [weights, *(s.method.data.contents() for s in stages + finals)])
    with job_log(last.logger, folder, config) as job:
        for stage in stages:
            stage.run(job)
        reports = [stage.run(job) for stage in finals]
        if not folds:
            return reports[0].metrics
        summary = Report(
            mean_and_spread([report.metrics for report in reports]),
            [row | {"fold": i} for i, report in enumerate(reports) for row in report.predictions],
        )
        job.publish(summary, folder)
        return summary.metrics
