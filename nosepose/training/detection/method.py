"""Training a detector, and choosing its threshold on the validation pictures."""

import dataclasses
import logging
from pathlib import Path

import numpy as np
import torch
from lightning.pytorch.loggers import Logger

from nosepose.datamodules.augment.photometric import Photometric
from nosepose.datasets.records import Record
from nosepose.datasets.scenes import Scene, faceless
from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.errors import InputError
from nosepose.evaluation.metrics.detection import LOWEST_SCORE, best_threshold, match
from nosepose.inference.description import Description, SearchRule
from nosepose.inference.detectors import build_detector
from nosepose.training.checkpoints import Checkpoint
from nosepose.training.data import NoseDataModule
from nosepose.training.detection.close_ups import CloseUps
from nosepose.training.detection.collages import Collages
from nosepose.training.detection.decoys import find_decoys
from nosepose.training.detection.modules import DetectorModule, FasterRcnnModule
from nosepose.training.detection.subjects import Subjects
from nosepose.training.feeding import Batch
from nosepose.training.fitting import fit
from nosepose.training.method import Method, training_data
from nosepose.training.restoring import build_module, network_of
from nosepose.training.settings import DetectorSettings, TrainSettings

log = logging.getLogger(__name__)

_VAL_BATCHES = 16
_THRESHOLD_SCENES = 300
_CLOSE_UPS_A_PATCH = 4
# The scan misses covered faces that it sees small. Pyramid levels 3× apart show them larger, and
# a close-up network can afford the extra candidates.
_LARGEST_WITH_CLOSE_UP = 72


class SceneBatches:
    """Collages, close-ups or both: whatever the networks in `model.trains` learn from."""

    def __init__(self, records: list[Record], empty: list[Record], settings: TrainSettings) -> None:
        assert isinstance(settings.model, DetectorSettings)
        self.model, self.seed, self.size = settings.model, settings.seed, settings.fit.batch_size
        self.subjects = Subjects(records, empty, settings.augment.balance)
        self.collages = Collages(self.subjects, self.model, settings.augment)
        self.close_ups = CloseUps(self.subjects, self.model, settings.augment)
        self.photometric = Photometric(settings.augment.photometric, lowest_resolution=0.45)

    def __getitem__(self, step: int) -> Batch:
        rng, batch = np.random.default_rng([self.seed, step]), {}
        if "scan" in self.model.trains:
            batch = self.collages.draw(self.size, rng)
            self.photometric(batch["pixels"], rng)
        if "close_up" in self.model.trains:
            count = _CLOSE_UPS_A_PATCH * self.size
            batch["close_ups"], batch["close_up_noses"] = self.close_ups.draw(count, rng)
            self.photometric(batch["close_ups"], rng)
        return batch


class SceneDataModule(NoseDataModule):
    train_batches: SceneBatches

    def __init__(self, settings: TrainSettings, fold: int | None, earlier: SplitProvenance) -> None:
        super().__init__(settings, fold, earlier)
        folder = settings.dataset.negatives
        empty = faceless(Path(folder)) if folder else {"train": [], "val": []}
        self.train_batches = SceneBatches(self.splits["train"], empty["train"], settings)
        self.val_scenes: list[Scene] = []
        if self.splits["val"]:
            # The faceless scenes that are held out stay so, for a fair count of false noses.
            batches = SceneBatches(self.splits["val"], [], settings)
            self.val_batches = [batches[step] for step in range(_VAL_BATCHES)]
            self.val_scenes = batches.subjects.scenes


class DetectorMethod(Method):
    data: SceneDataModule

    def __init__(
        self,
        settings: TrainSettings,
        fold: int | None,
        start: Description | None,
        met: SplitProvenance,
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
        if "scan" not in model.trains and not start:
            raise InputError("model.trains leaves out the scan, so give a trained one with init=")
        inherited = bool(start and start.search and start.search.close_up)
        close_up = inherited or "close_up" in model.trains
        search = SearchRule(
            largest_face=_LARGEST_WITH_CLOSE_UP if close_up else SearchRule.largest_face,
            second_look=model.second_look,
            close_up=close_up,
            faces=faces,
            inside_face=model.inside_face,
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
            batches = self.data.train_batches
            if batches.model.hard_negatives:
                batches.subjects.use_decoys(find_decoys(start, batches.subjects.scenes))
                log.info(f"Found {len(batches.subjects.decoys)} hard negatives")
        kind = DetectorModule if self.settings.model.name == "detector" else FasterRcnnModule
        module = kind(self.network, self.description, self.data.exposure, self.settings)
        return self._with_threshold(fit(module, self.data, folder, loggers, "val/loss"))

    def _with_threshold(self, trained: Checkpoint) -> Checkpoint:
        if not self.data.val_scenes:
            return trained
        # The largest scenes have the most background; at half size they have small faces too.
        scenes = sorted(self.data.val_scenes, key=lambda s: -s.grey.size)[:_THRESHOLD_SCENES]
        scenes += [scene.shrunk(0.5) for scene in scenes]
        detector = build_detector(network_of(trained), trained.description.search)
        matches = [
            match(detector(s.grey, threshold=LOWEST_SCORE), s.noses, s.ignored) for s in scenes
        ]
        beta = trained.description.model["recall_weight"]
        search = dataclasses.replace(detector.rule, threshold=best_threshold(matches, beta))
        log.info(f"Threshold with the best F{beta:g} on validation: {search.threshold:.3f}")
        description = dataclasses.replace(trained.description, search=search)
        return dataclasses.replace(trained, description=description)
