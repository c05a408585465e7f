"""SVM-NosePose, on the same records, splits and crops as the networks."""

import logging
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from nosepose.datamodules import NoseDataModule
from nosepose.datamodules.crops import NoseCrops
from nosepose.datamodules.samples import Samples
from nosepose.datasets.io import cache
from nosepose.datasets.labels import Labels, nearest_classes, paper_views
from nosepose.datasets.splits.splitting import group_ids
from nosepose.errors import InputError
from nosepose.inference.description import Description
from nosepose.inference.runtime import Network
from nosepose.modules.classes import TARGET_AXES, classes_for
from nosepose.modules.model import MISFIT, Checkpoint, Model
from nosepose.settings import Several, checked
from nosepose.svm.classifier import SvmClassifier
from nosepose.svm.search import fit_svm

log = logging.getLogger(__name__)

Descriptor = Literal["lgip", "lgip37", "lbp", "lgp", "gradient"]


class SVMNosePose(Model):
    """It needs no Trainer: call `fit`. conf/model/svm.yaml explains the arguments."""

    name = "svm"
    classifier: SvmClassifier

    @checked
    def __init__(
        self,
        target: Literal["yaw", "pitch", "both"] = "yaw",
        descriptors: Several[Descriptor] = ("lgip", "lgip37", "lbp", "lgp"),
        grids: Several[Annotated[int, Field(ge=1, le=10)]] = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10),
        costs: Several[PositiveFloat] = (0.5, 2, 8, 32, 128, 512, 2048),
        gammas: Several[PositiveFloat] = (0.0625, 0.125, 0.25, 0.5, 1, 2, 4, 8),
        search_folds: Annotated[int, Field(ge=2)] = 10,
        max_crops: PositiveInt = 6000,
        seed: int = 0,
    ) -> None:
        self.target, self.max_crops = target, max_crops
        self.search: dict[str, Any] = {
            "descriptors": descriptors,
            "grids": grids,
            "costs": costs,
            "gammas": gammas,
            "seed": seed,
        }
        self.search_folds = search_folds
        options = {"target": target, "search_folds": search_folds, "max_crops": max_crops}
        self.description = Description({"name": self.name, **options, **self.search})

    def samples(self) -> Samples:
        return NoseCrops(TARGET_AXES[self.target])

    def adapt(self, data: NoseDataModule) -> None:
        super().adapt(data)
        classes = classes_for(self.target, data.classes)
        self.describe(crop=data.crop, axes=list(classes), classes=classes)
        # The search cross-validates, so the validation faces are free to train on.
        self.provenance = self.provenance.after(data.splits | {"train": data.splits["val"]})

    def fit(self, data: NoseDataModule) -> list[dict[str, Any]]:
        """Search and train. Returns a row for each candidate of the search."""
        if not self.description.crop:
            data.prepare_data()
            data.serve(self.samples(), self.provenance)
            data.require_training_faces()
            self.adapt(data)
        faces = data.splits["train"] + data.splits["val"]
        if len(faces) > self.max_crops:
            log.warning(f"Using {self.max_crops} of {len(faces)} faces (max_crops)")
            order = np.random.default_rng(self.search["seed"]).permutation(len(faces))
            faces = [faces[i] for i in order[: self.max_crops]]
        fitting = [n for n in (1, 2, 6, 10, 14) if n * len(faces) <= self.max_crops]
        views = paper_views(data.sample_options.augment.folds)[: fitting[-1]]
        labels, classes = Labels.of(faces).in_views(views), self.description.classes
        log.info(f"Searching on {len(faces)} faces × {len(views)} views")
        self.classifier, candidates = fit_svm(
            cache.crops(faces, data.crop, views),
            {axis: nearest_classes(labels.axis(axis), classes[axis]) for axis in classes},
            np.tile(group_ids(faces), len(views)),
            np.repeat(np.arange(len(views)), len(faces)),
            folds=self.search_folds,
            **self.search,
        )
        log.info(f"Chosen: {self.classifier.settings()}")
        self.describe(model=self.description.model | {"chosen": self.classifier.settings()})
        return candidates

    def unused_options(self) -> tuple[str, ...]:
        jitter = ("turn", "shift", "zoom", "stretch", "swing", "balance")
        looks = ("photometric", "occlusion", "keyhole", "fabrics")
        augment = (f"augment.{name}" for name in jitter + looks)
        return ("fit", "trainer", "callbacks", "debug", "dataset.negatives", *augment)

    def load(self, checkpoint: Checkpoint) -> None:
        classes = checkpoint.description.classes
        try:
            svm = SvmClassifier.restore(checkpoint.description.model["chosen"], checkpoint.arrays)
            fits = set(svm.axes) == set(classes) and all(
                np.array_equal(np.intersect1d(one.classes, range(len(classes[axis]))), one.classes)
                for axis, one in svm.axes.items()
            )
        except (KeyError, TypeError) as error:
            raise InputError(MISFIT) from error
        if not fits:
            raise InputError(MISFIT)
        super().load(checkpoint)
        self.classifier = svm

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.description, self.provenance, self.classifier.arrays())

    def predictor(self) -> Network:
        one_hot = {axis: np.eye(len(angles)) for axis, angles in self.description.classes.items()}
        predict = self.classifier.predict
        return lambda crops: {axis: one_hot[axis][i] for axis, i in predict(crops).items()}
