"""Training SVM-NosePose on the same records, splits and crops as the networks."""

import dataclasses
import logging
from pathlib import Path

import numpy as np
from lightning.pytorch.loggers import Logger

from nosepose.datasets.io import cache
from nosepose.datasets.labels import Labels, nearest_classes, paper_views
from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.datasets.splits.splitting import group_ids
from nosepose.inference.description import Description
from nosepose.results.tables import save_csv
from nosepose.svm.search import fit_svm
from nosepose.training.checkpoints import Checkpoint
from nosepose.training.method import Method, training_data
from nosepose.training.pose.data import PoseRecords
from nosepose.training.settings import SvmSettings, TrainSettings

log = logging.getLogger(__name__)


class SvmMethod(Method):
    data: PoseRecords

    def __init__(
        self,
        settings: TrainSettings,
        fold: int | None,
        start: Description | None,
        met: SplitProvenance,
    ) -> None:
        assert isinstance(settings.model, SvmSettings)
        self.settings, self.model = settings, settings.model
        self.data = PoseRecords(settings, fold, met)
        # The search cross-validates, so the validation faces are free to train on.
        self.records = self.data.splits["train"] + self.data.splits["val"]
        self.data.exposure = self.data.exposure.after(self.data.splits | {"train": self.records})
        if len(self.records) > self.model.max_crops:
            log.warning(f"Using {self.model.max_crops} of {len(self.records)} faces (max_crops)")
            order = np.random.default_rng(settings.seed).permutation(len(self.records))
            self.records = [self.records[i] for i in order[: self.model.max_crops]]
        views = paper_views(settings.augment.folds)
        fitting = [n for n in (1, 2, 6, 10, 14) if n * len(self.records) <= self.model.max_crops]
        self.views = views[: fitting[-1]]
        self.crops = cache.crops(self.records, settings.crop.rule, self.views)
        classes = self.data.classes
        self.description = Description(
            self.model.model_dump(),
            training_data(None, self.data),
            crop=settings.crop.rule,
            axes=list(classes),
            classes=classes,
        )

    def fit(self, start: Checkpoint | None, folder: Path, loggers: list[Logger]) -> Checkpoint:
        labels = Labels.of(self.records).in_views(self.views)
        classes = self.description.classes
        log.info(f"Searching on {len(self.records)} faces × {len(self.views)} views")
        classifier, candidates = fit_svm(
            self.crops,
            {axis: nearest_classes(labels.axis(axis), classes[axis]) for axis in classes},
            np.tile(group_ids(self.records), len(self.views)),
            np.repeat(np.arange(len(self.views)), len(self.records)),
            descriptors=self.model.descriptors,
            grids=self.model.grids,
            costs=self.model.costs,
            gammas=self.model.gammas,
            folds=self.model.search_folds,
            seed=self.settings.seed,
        )
        save_csv(folder / "search.csv", candidates)
        log.info(f"Chosen: {classifier.settings()}")
        model = self.description.model | {"chosen": classifier.settings()}
        description = dataclasses.replace(self.description, model=model)
        return Checkpoint(description, self.data.exposure, classifier.arrays())
