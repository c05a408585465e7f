"""Training a detector, and choosing its threshold on the validation pictures."""

import dataclasses
import logging
from pathlib import Path

import torch
from lightning.pytorch.loggers import Logger

from nosepose.datasets.exposure import Exposure
from nosepose.datasets.scenes import Scene, faceless
from nosepose.errors import InputError
from nosepose.evaluation.detection_metrics import LOWEST_SCORE, best_threshold, match
from nosepose.inference.description import Description, SearchRule
from nosepose.inference.detector import Detector
from nosepose.training.checkpoints import Checkpoint
from nosepose.training.data import NoseDataModule
from nosepose.training.detection.collages import Collages
from nosepose.training.detection.decoys import find_decoys
from nosepose.training.detection.modules import DetectorModule, FasterRcnnModule
from nosepose.training.fitting import fit
from nosepose.training.method import Method, training_data
from nosepose.training.restoring import build_module, network_of
from nosepose.training.settings import DetectorSettings, TrainSettings

log = logging.getLogger(__name__)

_VAL_BATCHES = 16
_THRESHOLD_SCENES = 300


class SceneDataModule(NoseDataModule):
    train_batches: Collages

    def __init__(self, settings: TrainSettings, fold: int | None, earlier: Exposure) -> None:
        super().__init__(settings, fold, earlier)
        folder = settings.dataset.negatives
        empty = faceless(Path(folder)) if folder else {"train": [], "val": []}
        self.train_batches = Collages(self.splits["train"], empty["train"], settings)
        self.val_scenes: list[Scene] = []
        if self.splits["val"]:
            collages = Collages(self.splits["val"], empty["val"], settings)
            self.val_batches = [collages[step] for step in range(_VAL_BATCHES)]
            self.val_scenes = collages.scenes


class DetectorMethod(Method):
    data: SceneDataModule

    def __init__(
        self, settings: TrainSettings, fold: int | None, start: Description | None, met: Exposure
    ) -> None:
        model = settings.model
        assert isinstance(model, DetectorSettings)
        self.settings = settings
        self.data = SceneDataModule(settings, fold, met)
        faces = model.name == "faster_rcnn" and all(r.face_box for r in self.data.splits["train"])
        if model.inside_face and not faces:
            raise InputError(
                "model.inside_face needs a face box for every nose; "
                "add face_x1, face_y1, face_x2 and face_y2 to the label table"
            )
        search = SearchRule(
            second_look=model.second_look, faces=faces, inside_face=model.inside_face
        )
        self.description = Description(
            model.model_dump(), training_data(start, self.data), search=search
        )
        torch.manual_seed(settings.seed)
        self.network = build_module(self.description, model.pretrained and start is None)

    def fit(self, start: Checkpoint | None, folder: Path, loggers: list[Logger]) -> Checkpoint:
        if start:  # the layers whose shape follows the classes start afresh if those differ
            own = self.network.state_dict()
            fitting = {
                k: torch.tensor(v) for k, v in start.arrays.items() if v.shape == own[k].shape
            }
            self.network.load_state_dict(fitting, strict=False)
            collages = self.data.train_batches
            if collages.model.hard_negatives:
                collages.use_decoys(find_decoys(start, collages.scenes))
                log.info(f"Found {len(collages.decoys)} hard negatives")
        kind = DetectorModule if self.settings.model.name == "detector" else FasterRcnnModule
        module = kind(self.network, self.description, self.data.exposure, self.settings)
        return self._with_threshold(fit(module, self.data, folder, loggers, "val/loss"))

    def _with_threshold(self, trained: Checkpoint) -> Checkpoint:
        if not self.data.val_scenes:
            return trained
        # The largest scenes have the most background; at half size they have small faces too.
        scenes = sorted(self.data.val_scenes, key=lambda s: -s.grey.size)[:_THRESHOLD_SCENES]
        scenes += [scene.shrunk(0.5) for scene in scenes]
        detector = Detector(network_of(trained), trained.description)
        matches = [
            match(detector(s.grey, threshold=LOWEST_SCORE), s.noses, s.ignored) for s in scenes
        ]
        beta = trained.description.model["recall_weight"]
        search = dataclasses.replace(detector.rule, threshold=best_threshold(matches, beta))
        log.info(f"Threshold with the best F{beta:g} on validation: {search.threshold:.3f}")
        description = dataclasses.replace(trained.description, search=search)
        return dataclasses.replace(trained, description=description)
