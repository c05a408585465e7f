"""A training job: its stages in order, the last one once per fold."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nosepose.datasets.records import fingerprint
from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.errors import InputError
from nosepose.evaluation.reports.report import Report, mean_and_spread
from nosepose.inference.description import Description
from nosepose.training.checkpoints import MODEL_FILE, load_checkpoint, locate
from nosepose.training.config import Config, stage_settings
from nosepose.training.detection.method import DetectorMethod
from nosepose.training.logs import JobLog, job_log
from nosepose.training.method import Method, check_start
from nosepose.training.pose.cnn_method import CnnMethod
from nosepose.training.pose.svm_method import SvmMethod
from nosepose.training.restoring import open_checkpoint
from nosepose.training.resuming import resumed_stages
from nosepose.training.run_folder import claim_folder, read_config, sole_writer
from nosepose.training.scoring import Evaluator
from nosepose.training.settings import TrainSettings
from nosepose.training.sources import reading_once, records_of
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
    exposure: SplitProvenance


class Stage:
    def __init__(
        self, settings: TrainSettings, folder: Path, start: Start | None, fold: int | None = None
    ) -> None:
        self.folder, self.start = folder, start
        self.method = METHODS[settings.model.name](
            settings,
            fold,
            start.description if start else None,
            start.exposure if start else SplitProvenance(),
        )
        description, data = self.method.description, self.method.data
        if start:
            check_start(start.description, description, start.source)
        other = settings.test_on
        self.examination = Evaluator(
            description,
            data.exposure,
            other or settings.dataset,
            records_of(other) if other else data.records,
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
        checkpoint, network = open_checkpoint(self.folder)
        report = self.examination.score(checkpoint.description, network)
        job.publish(report, self.folder)
        return report


class Plan:
    """Stages that have been checked. Only one at a time holds its network and batches."""

    def __init__(self) -> None:
        self.builders: list[Callable[[], Stage]] = []
        self.contents: list[object] = []
        self._latest: Stage | None = None

    def add(
        self, settings: TrainSettings, folder: Path, start: Start | None, fold: int | None = None
    ) -> Start:
        self._latest = None
        self.builders.append(partial(Stage, settings, folder, start, fold))
        self._latest = self.builders[-1]()
        self.contents.append(self._latest.method.data.contents())
        return self._latest.result

    def run(self, job: JobLog) -> Iterator[Report]:
        if self._latest and len(self.builders) == 1:
            yield self._latest.run(job)
            return
        self._latest = None
        for build in self.builders:
            gc.collect()  # a trainer and its module hold each other
            with _warnings_given():
                stage = build()
            yield stage.run(job)
            del stage


@contextmanager
def _warnings_given() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def train(config: Config, folder: Path) -> dict[str, float]:
    """Run or resume the job in `folder`. All its input is checked before anything is trained."""
    return _carry_out(stage_settings(config), config, folder)


def resume(folder: Path, typed: Config | None = None) -> dict[str, float]:
    """Continue the job in `folder` from its own config, with the `typed` machine options."""
    config = read_config(folder)
    return _carry_out(resumed_stages(folder, config, typed or {}), config, folder)


@reading_once()
def _carry_out(stages: dict[str, TrainSettings], config: Config, folder: Path) -> dict[str, float]:
    *earlier, (_, last) = stages.items()
    if last.model.name == "svm" and (earlier or last.init):
        raise InputError("model=svm cannot be fine-tuned; pool datasets with mix=[…] instead")
    limit_threads(last.threads)
    start, plan = None, Plan()
    if last.init:
        initial, _network = open_checkpoint(last.init)
        start = Start(last.init, initial.description, initial.exposure)
    for name, settings in earlier:
        start = plan.add(settings, folder / "stages" / name, start)
    for fold in range(last.folds or 0):
        plan.add(last, folder / f"fold_{fold}", start, fold)
    if not last.folds:
        plan.add(last, folder, start)
    with sole_writer(folder):
        claim_folder(folder, config, [last.init and fingerprint(locate(last.init)), *plan.contents])
        with job_log(last.logger, folder, config) as job:
            reports = list(plan.run(job))[len(earlier) :]
            if not last.folds:
                return reports[0].metrics
            summary = Report(
                mean_and_spread([report.metrics for report in reports]),
                [row | {"fold": i} for i, one in enumerate(reports) for row in one.predictions],
            )
            job.publish(summary, folder)
            return summary.metrics
