"""The LightningModule of the head view."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from nosepose.datamodules import NoseDataModule
from nosepose.datamodules.detection.hard_negatives import HardNegative, mine_for_head
from nosepose.datamodules.detection.samples import training_scenes
from nosepose.datamodules.head.samples import (
    HARDSHIPS,
    UNUSED_AUGMENT,
    HeadSamples,
)
from nosepose.datamodules.head.validation import Validation
from nosepose.datamodules.samples import Batch
from nosepose.datasets.records import Record
from nosepose.errors import InputError
from nosepose.evaluation.metrics.pose import angle_metrics
from nosepose.geometry.crops import CropRule
from nosepose.geometry.rotations import AXES
from nosepose.inference.description import Description, Fusion
from nosepose.inference.detectors import shipped_head
from nosepose.inference.detectors.head_refined import HeadRefinedDetector
from nosepose.inference.pose_model import PoseModel
from nosepose.inference.runtime import WEIGHTS
from nosepose.inference.shipped import Models
from nosepose.inference.views import FusedViews
from nosepose.modules.base import Loss, objects_among
from nosepose.modules.head.calibration import fitted_fusion
from nosepose.modules.head.losses import head_loss
from nosepose.modules.model import Checkpoint
from nosepose.modules.onnx_graphs import single_crops
from nosepose.modules.optimizers import MakeOptimizer, MakeScheduler, OptimizerName
from nosepose.modules.pose import PoseModule
from nosepose.modules.pose_losses import rotation_loss
from nosepose.networks.head import HeadNetwork
from nosepose.settings import Share, checked

log = logging.getLogger(__name__)

HEAD_CROP = CropRule(size=64, region=1.4, lift=0)


class HeadView(PoseModule):
    """From a coarse crop of a whole head: its pose, its nose box, whether it is a head at all,
    and whether its nose shows. conf/model/head.yaml explains the arguments.
    """

    name = "head"
    network: HeadNetwork
    _mined: Sequence[HardNegative] = ()

    @checked
    def __init__(
        self,
        hard_negatives: Share = 0.33,
        any_roll: Share = 0.16,
        close: Share = 0.03,
        poor_light: Share = 0.07,
        head_weight: NonNegativeFloat = 1.2,
        angle_weight: NonNegativeFloat = 0.5,
        label_error: NonNegativeFloat = 0,
        loss: Loss | None = None,
        optimizer: OptimizerName | MakeOptimizer = "muon",
        scheduler: MakeScheduler | None = None,
        lr: PositiveFloat = 0.0015,
        weight_decay: NonNegativeFloat = 0.03,
    ) -> None:
        super().__init__(loss or self.default_loss, optimizer, scheduler)
        self.save_hyperparameters(ignore=objects_among(locals()))
        self.description = Description(self.options(), [], HEAD_CROP, [*AXES], fusion=Fusion())
        self.network = HeadNetwork(HEAD_CROP)
        self.val_metrics = angle_metrics(AXES, {}, "val/")
        self.test_metrics = self.val_metrics.clone("test/")

    def samples(self) -> HeadSamples:
        return HeadSamples(**{name: self.hparams[name] for name in HARDSHIPS}, mined=self._mined)

    def adapt(self, data: NoseDataModule) -> None:
        if data.crop != HEAD_CROP:
            raise InputError(f"model=head sees only {HEAD_CROP}; leave crop as it is")
        super().adapt(data)

    def inherit(self, earlier: Checkpoint) -> None:
        """The shipped nose model will do too: it differs in its first and last layers alone."""
        if earlier.description.model.get("backbone") == "compact":
            titles = earlier.description.training_data
            own = dataclasses.replace(self.description, training_data=titles)
            earlier = dataclasses.replace(earlier, description=own)
        super().inherit(earlier)

    def start_from(self, earlier: Checkpoint) -> None:
        super().start_from(earlier)
        self.trained = earlier.description.fusion is not None

    def setup(self, stage: str) -> None:
        if stage == "fit" and self.hparams["hard_negatives"] and (data := self.data):
            network, description = Models().open(WEIGHTS / "proposal.onnx", "detector")
            head = self._pose_model() if self.trained else shipped_head()
            assert description.search is not None
            detector = HeadRefinedDetector(network, description.search, head)
            self._mined = mine_for_head(
                detector, training_scenes(data.splits["train"], data.dataset)
            )
            log.info(f"Found {len(self._mined)} hard negatives")
            data.samples = self.samples()
        super().setup(stage)

    def default_loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        if "noses" not in batch:  # true boxes, in validation
            return rotation_loss(outputs, batch)
        return head_loss(outputs, batch, self.hparams["head_weight"], self.hparams["angle_weight"])

    def calibrate(self, data: NoseDataModule) -> None:
        """Choose how to join it with the shipped nose view, and scale both uncertainties."""
        super().calibrate(data)
        if self.description.calibrated:
            faces = Validation.of(data.splits["val"], data.sample_options).portraits
            views = FusedViews(self._pose_model(), Models().noses)
            self.describe(fusion=fitted_fusion(views, faces, self.hparams["label_error"]))

    def _pose_model(self) -> PoseModel:
        return PoseModel(self.predictor(), self.description)

    def unused_options(self) -> tuple[str, ...]:
        return UNUSED_AUGMENT

    def typical_inputs(self, faces: Sequence[Record]) -> list[list[np.ndarray]]:
        beside = dataclasses.replace(HEAD_CROP, region=0.9, lift=0.6)  # a false proposal
        return [single_crops(faces, HEAD_CROP) + single_crops(faces[::4], beside)]
