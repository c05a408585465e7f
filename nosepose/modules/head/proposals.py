"""The LightningModule of the network that proposes faces to the head view."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from nosepose.datamodules import NoseDataModule
from nosepose.datamodules.detection.hard_negatives import HardNegative, mine_for_head
from nosepose.datamodules.head.samples import (
    HARDSHIPS,
    UNUSED_AUGMENT,
    ProposalSamples,
)
from nosepose.datamodules.head.validation import Validation
from nosepose.datamodules.samples import Batch
from nosepose.datasets.records import Record
from nosepose.datasets.scenes import Scene
from nosepose.geometry.crops import CropRule
from nosepose.inference.description import Description, SearchRule
from nosepose.inference.detectors import shipped_head
from nosepose.inference.detectors.head_refined import HeadRefinedDetector
from nosepose.modules.base import Loss, objects_among
from nosepose.modules.detector_losses import proposal_loss
from nosepose.modules.detectors import DetectorModule, Patch
from nosepose.modules.head.calibration import fitted_rule
from nosepose.modules.model import Checkpoint
from nosepose.modules.onnx_graphs import single_crops
from nosepose.modules.optimizers import MakeOptimizer, MakeScheduler, OptimizerName
from nosepose.networks.detector import NoseDetector
from nosepose.settings import Share, checked

_SEARCH = SearchRule(24, 58, second_look=0.2, scoring=[1.2, 0.2, 1, 1.5, 2, -0.7, 0], overfilled=36)


class HeadProposals(DetectorModule):
    """Proposes faces, covered or not, for the shipped head view to judge.

    conf/model/proposal.yaml explains the arguments.
    """

    name = "proposal"
    network: NoseDetector

    @checked
    def __init__(
        self,
        patch: Patch = 128,
        hard_negatives: Share = 0.22,
        any_roll: Share = 0.2,
        close: Share = 0.03,
        poor_light: Share = 0.07,
        box_slack: NonNegativeFloat = 0.55,
        false_faces: NonNegativeFloat = 0.06,
        loss: Loss | None = None,
        optimizer: OptimizerName | MakeOptimizer = "muon",
        scheduler: MakeScheduler | None = None,
        lr: PositiveFloat = 0.001,
        weight_decay: NonNegativeFloat = 0.03,
    ) -> None:
        super().__init__(loss or self.default_loss, optimizer, scheduler)
        self.save_hyperparameters(ignore=objects_among(locals()))
        self.description = Description(self.options(), search=_SEARCH)
        self.network = NoseDetector(self.description)

    def samples(self) -> ProposalSamples:
        options = {name: self.hparams[name] for name in (*HARDSHIPS, "patch")}
        return ProposalSamples(**options, mined=self._mined)

    def detector(self) -> HeadRefinedDetector:
        return HeadRefinedDetector(self.predictor(), self.search, shipped_head())

    def hard_negatives(self, scenes: list[Scene]) -> list[HardNegative]:
        return mine_for_head(self.detector(), scenes)

    def inherit(self, earlier: Checkpoint) -> None:
        """A nose detector will do too, as its first network has the same shape."""
        then = earlier.description
        if then.model.get("name") == "detector":
            then = dataclasses.replace(then, model={"name": self.name})
        super().inherit(dataclasses.replace(earlier, description=then))

    def outputs(self, batch: Batch) -> dict[str, Any]:
        return {"proposal": self.network.cells(batch["pixels"])}

    def default_loss(self, outputs: dict[str, Any], batch: Batch) -> Tensor:
        return proposal_loss(outputs["proposal"], batch, self.hparams["box_slack"])

    def calibrate(self, data: NoseDataModule) -> None:
        """Choose the weights of a score's terms."""
        if data.splits["val"]:
            pictures = Validation.of(data.splits["val"], data.sample_options)
            self.describe(
                search=fitted_rule(self.detector(), pictures, self.hparams["false_faces"])
            )

    def unused_options(self) -> tuple[str, ...]:
        return ("crop", "dataset.classes", *UNUSED_AUGMENT)

    def typical_inputs(self, faces: Sequence[Record]) -> list[list[np.ndarray]]:
        return [single_crops(faces, CropRule(128, 2, 0), CropRule(128, 5, 0))]
