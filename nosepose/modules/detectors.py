"""The LightningModules of the nose detectors."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import onnx
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from nosepose.datamodules import NoseDataModule
from nosepose.datamodules.detection.hard_negatives import HardNegative, mine_hard_negatives
from nosepose.datamodules.detection.samples import DetectionSamples, training_scenes
from nosepose.datamodules.samples import Batch, Samples
from nosepose.datasets.records import Record
from nosepose.datasets.scenes import Scene, cached_scenes
from nosepose.errors import InputError
from nosepose.evaluation.metrics.detection import (
    LOWEST_SCORE,
    DetectionMetrics,
    best_threshold,
    match,
)
from nosepose.evaluation.reports.detection import detect
from nosepose.geometry.crops import CropRule, to_grey
from nosepose.inference.description import Description, SearchRule
from nosepose.inference.detectors import (
    FACE,
    NOSE,
    REFINEMENT_CROP,
    Detections,
    Detector,
    SingleStageDetector,
    build_detector,
)
from nosepose.modules.base import Loss, NetworkModule, objects_among
from nosepose.modules.detector_losses import proposal_loss, refinement_loss
from nosepose.modules.model import Checkpoint
from nosepose.modules.onnx_graphs import Graph, chosen_by_width, graph_of_crops, single_crops
from nosepose.modules.optimizers import MakeOptimizer, MakeScheduler, OptimizerName
from nosepose.networks.detector import NoseDetector
from nosepose.networks.faster_rcnn import NoseRcnn, Target
from nosepose.settings import Several, Share, checked

log = logging.getLogger(__name__)

Patch = Annotated[int, Field(ge=96, multiple_of=32)]
Part = Literal["proposal", "refinement", "scan", "close_up"]
"""The last two are the documented names of the first two."""

_THRESHOLD_SCENES = 300
# Proposals miss covered faces that are seen small. Pyramid levels 3× apart show them larger, and
# a refinement network can afford the extra candidates.
_LARGEST_WITH_REFINEMENT = 72


class DetectorModule(NetworkModule):
    """Subclasses take `patch`, `hard_negatives`, `hidden_noses` and `recall_weight`."""

    augment: ClassVar[dict[str, float]] = {
        "folds": 2,
        "turn": 16,
        "photometric": 0.8,
        "occlusion": 0.35,
        "balance": 0.4,
    }
    _mined: Sequence[HardNegative] = ()

    @property
    def search(self) -> SearchRule:
        assert self.description.search is not None
        return self.description.search

    def samples(self) -> Samples:
        options = {k: self.hparams[k] for k in ("patch", "hard_negatives", "hidden_noses")}
        return DetectionSamples(**options, augmentation=self.augment, mined=self._mined)

    def detector(self) -> Detector:
        """Finds the noses in a whole picture."""
        return build_detector(self.predictor(), self.search)

    def setup(self, stage: str) -> None:
        self.test_metrics = DetectionMetrics(self.search.threshold)
        if stage == "fit" and self.trained and self.hparams["hard_negatives"] and self.data:
            self._mine(self.data)
        super().setup(stage)

    def hard_negatives(self, scenes: list[Scene]) -> list[HardNegative]:
        return mine_hard_negatives(SingleStageDetector(self.predictor(), self.search), scenes)

    def _mine(self, data: NoseDataModule) -> None:
        self._mined = self.hard_negatives(training_scenes(data.splits["train"], data.dataset))
        log.info(f"Found {len(self._mined)} hard negatives")
        data.samples = self.samples()

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        loss = self.compute_loss(self.outputs(batch), batch)
        self.log("val/loss", loss, prog_bar=True, batch_size=1, sync_dist=True)

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        true, ignored = (batch[name].cpu().numpy() for name in ("noses", "ignored"))
        self.test_metrics.update(match(self._detect(batch, LOWEST_SCORE), true, ignored))

    def on_test_epoch_end(self) -> None:
        self.test_metrics.threshold = self.search.threshold  # a checkpoint's, loaded after `setup`
        self.log_dict({f"test/{k}": v for k, v in self.test_metrics.compute().items()})
        self.test_metrics.reset()

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        """One picture's `boxes` and `scores`."""
        return {name: torch.tensor(one) for name, one in self._detect(batch)._asdict().items()}

    def _detect(self, batch: Batch, threshold: float | None = None) -> Detections:
        with torch.autocast(self.device.type, enabled=False):  # bfloat16 is too coarse for boxes
            image = batch["image"].cpu().numpy()
            return detect(self.detector(), image, batch["longest_side"], threshold)

    def calibrate(self, data: NoseDataModule) -> None:
        """Choose the score threshold with the best F-measure on the validation pictures."""
        # The largest scenes have the most background; at half size they have small faces too.
        scenes = sorted(cached_scenes(data.splits["val"]), key=lambda scene: -scene.grey.size)
        if not (scenes := scenes[:_THRESHOLD_SCENES]):
            return
        scenes += [scene.shrunk(0.5) for scene in scenes]
        find, beta = self.detector(), self.hparams["recall_weight"]
        matches = [match(find(s.grey, threshold=LOWEST_SCORE), s.noses, s.ignored) for s in scenes]
        threshold = best_threshold(matches, beta)
        log.info(f"Threshold with the best F{beta:g} on validation: {threshold:.3f}")
        self.describe(search=dataclasses.replace(self.search, threshold=threshold))

    def unused_options(self) -> tuple[str, ...]:
        jitter = (f"augment.{name}" for name in ("shift", "zoom", "stretch", "fabrics", "swing"))
        return ("crop", "dataset.classes", "dataset.occluders", "dataset.masked", *jitter)

    @classmethod
    def arguments_for(cls, description: Description) -> dict[str, Any]:
        assert description.search is not None
        parts = {"faces": description.search.faces, "refinement": description.search.close_up}
        return super().arguments_for(description) | parts

    def graphs(self, faces: Sequence[Record]) -> list[Graph]:
        greys = [to_grey(face.picture.pixels()) for face in faces]
        images = [greys[0], np.hstack(greys[1:4]), np.vstack(greys[4:6])[:, :96]]
        return [Graph([image[None] for image in images], {1: "height", 2: "width"})]


class TwoStageNoseDetector(DetectorModule):
    """Our small detector: one network proposes noses, and a second refines each.

    conf/model/detector.yaml explains the arguments, and `CNNNosePose` the last five. The loss's
    outputs are `proposal` and `refinement`, each of score logits, tips and box sides.

    Args:
        refinement: Have a refinement network even if it is not trained here.
    """

    name = "detector"
    network: NoseDetector

    @checked
    def __init__(
        self,
        trains: Several[Part] = ("scan", "close_up"),
        patch: Patch = 128,
        second_look: Share | None = 0.2,
        hard_negatives: Share = 0.3,
        hidden_noses: Share = 0.05,
        recall_weight: PositiveFloat = 1,
        box_slack: NonNegativeFloat = 0.167,
        refinement: bool = False,
        loss: Loss | None = None,
        optimizer: OptimizerName | MakeOptimizer = "muon",
        scheduler: MakeScheduler | None = None,
        lr: PositiveFloat = 0.003,
        weight_decay: NonNegativeFloat = 0.03,
    ) -> None:
        super().__init__(loss or self.default_loss, optimizer, scheduler)
        self.save_hyperparameters(ignore=objects_among(locals()))
        self.trains_proposal = not {"proposal", "scan"}.isdisjoint(trains)
        self.trains_refinement = not {"refinement", "close_up"}.isdisjoint(trains)
        if self.trains_refinement and second_look is None:
            raise InputError("model.second_look=null leaves no refinement network to train")
        self.description = Description(self.options())
        self._build(refinement or self.trains_refinement)

    def _build(self, refinement: bool) -> None:
        search = SearchRule(
            largest_face=_LARGEST_WITH_REFINEMENT if refinement else SearchRule.largest_face,
            second_look=self.hparams["second_look"],
            close_up=refinement,
        )
        self.settle(refinement=refinement)
        self.describe(search=search)
        self.network = NoseDetector(self.description)
        for name, weights in self.network.named_parameters():
            refines = name.startswith("close_up.")
            weights.requires_grad_(self.trains_refinement if refines else self.trains_proposal)

    def samples(self) -> Samples:
        parts = {"mosaics": self.trains_proposal, "refinement": self.trains_refinement}
        return dataclasses.replace(super().samples(), **parts)  # type: ignore[type-var]

    def inherit(self, earlier: Checkpoint) -> None:
        super().inherit(earlier)
        search = earlier.description.search
        if search and search.close_up and not self.search.close_up:
            self._build(refinement=True)

    def adapt(self, data: NoseDataModule) -> None:
        if not (self.trains_proposal or self.description.training_data):
            raise InputError("model.trains leaves out the scan, so give a trained one with init=")
        super().adapt(data)

    def outputs(self, batch: Batch) -> dict[str, Any]:
        outputs = {}
        if "pixels" in batch:
            outputs["proposal"] = self.network.cells(batch["pixels"])
        if "refinement_crops" in batch:
            outputs["refinement"] = self.network.close_up(batch["refinement_crops"].flatten(0, 1))
        return outputs

    def default_loss(self, outputs: dict[str, Any], batch: Batch) -> Tensor:
        losses = []
        if "proposal" in outputs:
            losses.append(proposal_loss(outputs["proposal"], batch, self.hparams["box_slack"]))
        if "refinement" in outputs:
            losses.append(refinement_loss(outputs["refinement"], batch))
        return torch.stack(losses).sum()

    def graphs(self, faces: Sequence[Record]) -> list[Graph]:
        refinement = [graph_of_crops(faces, REFINEMENT_CROP)] if self.search.close_up else []
        return super().graphs(faces) + refinement

    def joined(self, graphs: list[onnx.ModelProto]) -> onnx.ModelProto:
        return chosen_by_width(*graphs) if self.search.close_up else graphs[0]

    def typical_inputs(self, faces: Sequence[Record]) -> list[list[np.ndarray]]:
        inputs = [single_crops(faces, CropRule(128, 1.4, 0), CropRule(128, 4, 0))]
        if self.search.close_up:
            beside = dataclasses.replace(REFINEMENT_CROP, region=0.9, lift=0.6)  # a false proposal
            inputs.append(single_crops(faces, REFINEMENT_CROP, beside))
        return inputs


class FasterRCNNNoseDetector(DetectorModule):
    """The thesis's Faster R-CNN.

    conf/model/faster_rcnn.yaml explains the arguments, and `CNNNosePose` the last five. The
    loss's outputs are torchvision's four losses, which by default are summed.

    Args:
        backbone: A timm name, or a module that turns grey pixels into maps at strides 8 and 16.
        faces: Find faces too; by default, if each nose that it first trains on has a face box.
    """

    name = "faster_rcnn"
    augment = DetectorModule.augment | {"turn": 10, "occlusion": 0.1}
    network: NoseRcnn

    @checked
    def __init__(
        self,
        backbone: str | nn.Module = "resnet18.a1_in1k",
        pretrained: bool = True,
        inside_face: bool = False,
        patch: Patch = 128,
        second_look: Share | None = None,
        hard_negatives: Share = 0.3,
        hidden_noses: Share = 0.05,
        recall_weight: PositiveFloat = 1,
        faces: bool | None = None,
        loss: Loss | None = None,
        optimizer: OptimizerName | MakeOptimizer = "muon",
        scheduler: MakeScheduler | None = None,
        lr: PositiveFloat = 0.0015,
        weight_decay: NonNegativeFloat = 0.03,
    ) -> None:
        super().__init__(loss or self.default_loss, optimizer, scheduler)
        self.save_hyperparameters(ignore=objects_among(locals()))
        faces = faces is not False
        search = SearchRule(second_look=second_look, faces=faces, inside_face=inside_face)
        self.description = Description(self.options(backbone=backbone), search=search)
        self.network = NoseRcnn(backbone, pretrained, faces)

    def adapt(self, data: NoseDataModule) -> None:
        boxed = all(record.face_box for record in data.splits["train"])
        if (self.search.inside_face or self.hparams["faces"]) and not boxed:
            raise InputError(
                f"model.{'inside_face' if self.search.inside_face else 'faces'} needs a face box "
                "for every nose; add face_x1, face_y1, face_x2 and face_y2 to the label table"
            )
        if self.search.faces and not boxed:
            self.network.make_heads(faces=False)
            self.describe(search=dataclasses.replace(self.search, faces=False))
        self.settle(faces=self.search.faces)
        super().adapt(data)

    def outputs(self, batch: Batch) -> dict[str, Tensor]:
        parts = zip(batch["noses"], batch["faces"], batch["ignored"], strict=True)
        return self.network.losses(batch["pixels"], [self._target(*part) for part in parts])

    def default_loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        return torch.stack(list(outputs.values())).sum()

    def on_validation_start(self) -> None:
        # torchvision computes losses only in training mode. These parts have no batch norm.
        self.network.rpn.train()
        self.network.roi_heads.train()

    def _target(self, noses: Tensor, faces: Tensor, ignored: Tensor) -> Target:
        real = ~noses[:, 0].isnan()
        kinds = {NOSE: noses[real]} | ({FACE: faces[real]} if self.search.faces else {})
        labels = torch.tensor(list(kinds), device=self.device).repeat_interleave(real.sum())
        return {"boxes": torch.cat(list(kinds.values())), "labels": labels, "ignored": ignored}
