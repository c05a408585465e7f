"""One model trained and scored on one split: a job has one for each of its stages and folds."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from nosepose.datamodules import NoseDataModule
from nosepose.datamodules.sources import DatasetSettings, records_of
from nosepose.errors import InputError
from nosepose.evaluation.reports.report import Report
from nosepose.modules import NetworkModule, SVMNosePose
from nosepose.modules.model import Checkpoint, Model
from nosepose.results.tables import save_csv
from nosepose.settings import parameters
from nosepose.training.checkpoints import MODEL_FILE, load_checkpoint
from nosepose.training.fitting.trainer import Fit, is_main_process, wait_for_all
from nosepose.training.restoring import build_model
from nosepose.training.runs.logs import JobLog
from nosepose.training.scoring import Evaluator
from nosepose.training.settings import TrainSettings
from nosepose.training.targets import class_named, reach

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Start:
    """A model to fine-tune. It has no arrays here, as an earlier stage may have yet to train it."""

    source: str
    checkpoint: Checkpoint


class Stage:
    """Making one reads and checks its data and options, so that bad input shows before training."""

    def __init__(
        self, settings: TrainSettings, folder: Path, start: Start | None, fold: int = 0
    ) -> None:
        self.settings, self.folder, self.start = settings, folder, start
        self.model = model = _model(settings, fine_tunes=start is not None)
        if start:
            try:
                model.inherit(start.checkpoint)
            except InputError as error:
                raise InputError(f"{start.source}: {error}") from None
        self.data = data = _datamodule(settings, fold)
        data.serve(model.samples(), model.provenance)
        data.require_training_faces()
        dataset, other = settings.dataset, settings.test_on
        held_out = data.splits["val"] or data.splits["test"] or other
        if (dataset.val or dataset.test) and not held_out:
            raise InputError(
                f"dataset={dataset.name} is all one person or photo, so nothing can be "
                "held out; give each sitting its own group, or add dataset.val=0 dataset.test=0"
            )
        model.adapt(data)
        self.fit = Fit(settings, model, data, folder) if isinstance(model, NetworkModule) else None
        if self.fit:  # this fills the pixel cache, and so shows a damaged photo
            data.samples.training(data.splits["train"], data.sample_options)
        records = records_of(other) if other else data.records
        self.evaluator = Evaluator(model.description, model.provenance, other or dataset, records)
        if other:
            self.evaluator.require("test")
        elif lost := len(data.splits["test"]) - len(self.evaluator.faces.get("test", [])):
            log.warning(
                f"Left out {lost} test faces of people or photos that the model learns from"
            )

    @property
    def result(self) -> Start:
        return Start(
            str(self.folder), Checkpoint(self.model.description, self.model.provenance, {})
        )

    @property
    def contents(self) -> list[object]:
        """All that is learnt from or scored, to tell whether the data has changed."""
        return [
            (split, record.picture.fingerprint, record.box, record.angles)
            for split, records in self.data.splits.items()
            for record in records
        ]

    def why_unused(self, option: str) -> str | None:
        if any(f"{option}.".startswith(f"{name}.") for name in self.model.unused_options()):
            return f"on this model={self.model.name}"
        other = self.settings.overruled.get(option)
        return other and f"beside {other}"

    def run(self, job: JobLog) -> Report:
        if (self.folder / MODEL_FILE).exists():
            log.info(f"{self.folder} is already trained")
        else:
            self._train(job)
        if not is_main_process():
            return Report()
        self.model.load(load_checkpoint(self.folder))
        report = self.evaluator.score(self.model.description, self.model.predictor())
        job.publish(report, self.folder)
        return report

    def _train(self, job: JobLog) -> None:
        model, data = self.model, self.data
        counts = ", ".join(f"{len(faces)} {split}" for split, faces in data.splits.items())
        goal = ", ".join(model.description.axes) or "a detector"
        if is_main_process():
            log.info(f"Training {goal} on {' + '.join(data.titles)}: {counts} faces")
        if self.fit:
            if self.start:
                self.fit.module.start_from(load_checkpoint(self.start.source))
            self.fit.run(job.loggers(self.folder))
        else:
            assert isinstance(model, SVMNosePose)
            save_csv(self.folder / "search.csv", model.fit(data))
        if is_main_process():
            if self.fit:
                self.fit.module.calibrate(data)
            model.checkpoint().save(self.folder / MODEL_FILE)
        wait_for_all()  # the next stage starts from that file


def _model(settings: TrainSettings, fine_tunes: bool) -> Model:
    kind, options = settings.model_class, settings.model_options
    shared = settings.shared_options.items()
    options |= {name: value for name, (_, value) in shared if name in parameters(kind)}
    if fine_tunes and "pretrained" in options:
        options["pretrained"] = False
    torch.manual_seed(settings.seed)
    return build_model(kind, options)


def _datamodule(settings: TrainSettings, fold: int) -> NoseDataModule:
    def build(dataset: DatasetSettings, **options: Any) -> NoseDataModule:
        reach(dataset.reader)
        kind = class_named(dataset.datamodule, NoseDataModule, "dataset")
        return kind(dataset=dataset, split_seed=settings.split_seed, **options)

    return build(
        settings.dataset,
        batch_size=settings.fit.batch_size,
        num_workers=settings.fit.workers,
        crop=settings.crop.rule,
        augment=settings.augment.model_dump(),
        augment_seed=settings.seed,
        folds=settings.folds,
        fold=fold,
        mix=[build(dataset) for dataset in settings.mix],
    )
