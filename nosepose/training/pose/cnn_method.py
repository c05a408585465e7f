"""Training a pose network, from scratch or from an earlier one."""

import dataclasses
import logging
from pathlib import Path

import numpy as np
import torch
from lightning.pytorch.loggers import Logger

from nosepose.datasets.labels import Labels
from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.geometry.rotations import AXES, geodesic_degrees
from nosepose.inference.description import Description
from nosepose.networks.pose import PoseNetwork
from nosepose.training.checkpoints import Checkpoint
from nosepose.training.fitting import fit
from nosepose.training.method import Method, training_data
from nosepose.training.pose.data import PoseDataModule
from nosepose.training.pose.module import PoseModule
from nosepose.training.restoring import network_of
from nosepose.training.settings import TrainSettings

log = logging.getLogger(__name__)

_COVERAGE = 0.9
_FEWEST_TO_CALIBRATE = 20


class CnnMethod(Method):
    data: PoseDataModule

    def __init__(
        self,
        settings: TrainSettings,
        fold: int | None,
        start: Description | None,
        met: SplitProvenance,
    ) -> None:
        self.settings = settings
        self.data = PoseDataModule(settings, fold, met)
        classes = self.data.classes
        labels = Labels.of(self.data.splits["train"])
        inherited = start.axes if start and not start.classes else []
        taught = [a for a in AXES if a in inherited or np.isfinite(labels.axis(a)).any()]
        unlabelled = [axis for axis in AXES if np.isnan(labels.axis(axis)).all()]
        if unlabelled and not classes:
            log.warning(f"No face has a {' or '.join(unlabelled)} label, so none is learnt here")
        model = settings.model.model_dump()
        if start and any(record.model_labelled for record in self.data.splits["val"]):
            # Such labels are most likely the earlier model's own answers, with its errors.
            model["label_error"] = max(model["label_error"], start.model.get("label_error", 0))
        self.description = Description(
            model,
            training_data(start, self.data),
            crop=settings.crop.rule,
            axes=list(classes) or taught,
            classes=classes,
        )
        torch.manual_seed(settings.seed)
        pretrained = self.description.model["pretrained"] and start is None
        self.network = PoseNetwork(self.description, pretrained)

    def fit(self, start: Checkpoint | None, folder: Path, loggers: list[Logger]) -> Checkpoint:
        if start:
            same_head = start.description.classes == self.description.classes
            if not same_head:
                log.info("The classes differ from the earlier model's: training a new head")
            kept = {
                name: torch.tensor(array)
                for name, array in start.arrays.items()
                if same_head or not name.startswith("head.")
            }
            self.network.load_state_dict(kept, strict=same_head)
        module = PoseModule(self.network, self.description, self.data.exposure, self.settings)
        trained = fit(module, self.data, folder, loggers, "val/mae")
        return trained if self.description.classes else self._calibrated(trained)

    def _calibrated(self, trained: Checkpoint) -> Checkpoint:
        """Scale the expected error so that it covers nine validation faces in ten."""
        complete = self.data.val_labels.complete
        if complete.sum() < _FEWEST_TO_CALIBRATE:
            log.warning(
                f"This model will give no uncertainty: that takes {_FEWEST_TO_CALIBRATE} "
                "validation faces with yaw, pitch and roll"
            )
            return trained
        network = network_of(trained)
        ratios = []
        for batch in self.data.val_batches:
            outputs = network(batch["crops"])
            errors = geodesic_degrees(outputs["rotation"], batch["rotations"])
            ratios.append(errors / outputs["error"])
        # The (n + 1) makes the coverage hold for new faces, not only for these.
        level = _COVERAGE * (complete.sum() + 1) / complete.sum()
        scale = np.quantile(np.concatenate(ratios)[complete], level, method="inverted_cdf")
        calibration = {
            "head.error_scale": np.array(scale, np.float32),
            "head.label_error": np.array(self.description.model["label_error"], np.float32),
        }
        description = dataclasses.replace(trained.description, calibrated=True)
        return Checkpoint(description, trained.exposure, trained.arrays | calibration)
