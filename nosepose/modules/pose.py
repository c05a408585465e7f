"""The LightningModule for pose networks."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics import MetricCollection

from nosepose.datamodules import NoseDataModule
from nosepose.datamodules.crops import NoseCrops
from nosepose.datamodules.samples import Batch, Samples
from nosepose.datasets.io import cache
from nosepose.datasets.labels import Labels
from nosepose.datasets.records import Record
from nosepose.errors import InputError
from nosepose.evaluation.metrics.pose import angle_metrics, in_label_terms
from nosepose.geometry.crops import CropRule
from nosepose.geometry.rotations import AXES, geodesic_degrees
from nosepose.inference.description import Description
from nosepose.inference.pose_model import BATCH_SIZE, Estimates, PoseModel
from nosepose.modules.base import Loss, NetworkModule, arrays_of, objects_among
from nosepose.modules.classes import TARGET_AXES, USUAL_CLASSES, classes_for
from nosepose.modules.model import Checkpoint
from nosepose.modules.onnx_graphs import Graph, graph_of_crops, single_crops
from nosepose.modules.optimizers import MakeOptimizer, MakeScheduler, OptimizerName
from nosepose.modules.pose_losses import angle_loss, class_loss, criterion_loss, rotation_loss
from nosepose.networks.backbones import OWN_BACKBONES, build_backbone
from nosepose.networks.head import HeadNetwork
from nosepose.networks.pose import ClassHead, PoseNetwork
from nosepose.settings import checked

log = logging.getLogger(__name__)

COVERAGE = 0.9
_FEWEST_TO_CALIBRATE = 20
_FIRST_LAYER = "backbone.0.0.weight"


class PoseModule(NetworkModule):
    """Validating, testing, calibrating and exporting any network from a crop to a pose."""

    monitor = "val/mae"
    network: PoseNetwork | HeadNetwork

    @property
    def crop(self) -> CropRule:
        assert self.description.crop is not None
        return self.description.crop

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if not (data := self.data):
            return
        if data.crop != self.crop:
            raise InputError(f"the model sees other crops; give the DataModule crop={self.crop}")
        angles = Labels.of(data.records)
        axes = [axis for axis in self.description.axes if np.isfinite(angles.axis(axis)).any()]
        self.val_metrics = angle_metrics(axes, data.classes, "val/")
        self.test_metrics = self.val_metrics.clone("test/")

    def start_from(self, earlier: Checkpoint) -> None:
        """Networks that descend from `compact` take its first kernels at their own stride."""
        if earlier.description.model.get("backbone") == "compact":
            kernels = torch.tensor(earlier.arrays[_FIRST_LAYER]).float()
            size = self.network.get_parameter(_FIRST_LAYER).shape[2:]
            resized = functional.interpolate(kernels, size, mode="bilinear")
            first = {_FIRST_LAYER: resized.numpy() * (kernels.numel() / resized.numel())}
            earlier = dataclasses.replace(earlier, arrays=earlier.arrays | first)
        super().start_from(earlier)

    def outputs(self, batch: Batch) -> dict[str, Tensor]:
        return self(batch["crops"])

    def compute_loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        if type(self.loss).__module__ == nn.NLLLoss.__module__:
            return criterion_loss(self.loss, outputs, batch, self.description.classes)  # type: ignore[arg-type]
        return self.loss(outputs, batch)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        self._score(batch, self.val_metrics)

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self._score(batch, self.test_metrics)

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        """`angles`, `rotations` and `uncertainty`, with NaN for what the model does not give."""
        estimates = self._estimates(self.outputs(batch), len(batch["crops"]))
        return {name: torch.from_numpy(values) for name, values in estimates._asdict().items()}

    def _score(self, batch: Batch, metrics: MetricCollection) -> None:
        outputs, count = self.outputs(batch), len(batch["crops"])
        labels = Labels(**arrays_of({k: batch[k] for k in ("angles", "rotations", "pan_tilt")}))
        metrics.update(in_label_terms(self._estimates(outputs, count), labels), batch["angles"])
        self.log_dict(metrics, batch_size=count)
        loss = self.compute_loss(outputs, batch)
        self.log(f"{metrics.prefix}loss", loss, prog_bar=True, batch_size=count, sync_dist=True)

    def _estimates(self, outputs: dict[str, Tensor], count: int) -> Estimates:
        """Outputs read by the tool's own code, which here looks rows up instead of running them."""
        arrays = arrays_of(outputs)
        model = PoseModel(lambda rows: {k: v[rows] for k, v in arrays.items()}, self.description)
        return model.on_crops(np.arange(count))

    def calibrate(self, data: NoseDataModule) -> None:
        """Scale a rotation's expected error so that it covers nine validation faces in ten."""
        if self.description.classes:
            return
        labels = Labels.of(data.splits["val"])
        if (count := labels.complete.sum()) < _FEWEST_TO_CALIBRATE:
            log.warning(
                f"This model will give no uncertainty: that takes {_FEWEST_TO_CALIBRATE} "
                "validation faces with yaw, pitch and roll"
            )
            return
        crops, network, ratios = cache.crops(data.splits["val"], self.crop), self.predictor(), []
        for rows in (slice(at, at + BATCH_SIZE) for at in range(0, len(crops), BATCH_SIZE)):
            outputs = network(crops[rows])
            errors = geodesic_degrees(outputs["rotation"], labels.rotations[rows])
            ratios.append(errors / outputs["error"])
        # The (n + 1) makes the coverage hold for new faces, not only for these.
        level = COVERAGE * (count + 1) / count
        scale = np.quantile(np.concatenate(ratios)[labels.complete], level, method="inverted_cdf")
        self.network.head.get_buffer("error_scale").fill_(float(scale))
        self.network.head.get_buffer("label_error").fill_(self.hparams["label_error"])
        self.describe(calibrated=True)

    def graphs(self, faces: Sequence[Record]) -> list[Graph]:
        return [graph_of_crops(faces, self.crop)]

    def typical_inputs(self, faces: Sequence[Record]) -> list[list[np.ndarray]]:
        return [single_crops(faces, self.crop)]


class CNNNosePose(PoseModule):
    """CNN-NosePose, or any other network from a grey nose crop to a pose.

    Its outputs are log-probabilities named after their axes, or for `target="rotation"` a
    `rotation` matrix with its `error` and `uncertainty`. conf/model/cnn.yaml explains the
    arguments, apart from these:

    Args:
        backbone: A name, or a module that turns N×1×S×S pixels into N×F features.
        classes: The class angles by axis; by default, those of the data that it first trains on.
        crop_size: S, which the DataModule's `crop` must share.
        loss: In place of the default, one of torch.nn's or a function of the outputs and batch.
        optimizer: The name of one of timm's, or a class or partial to call with the parameters.
        scheduler: Called with the optimiser. By default the rate rises briefly and falls to 0.
    """

    name = "cnn"
    network: PoseNetwork

    @checked
    def __init__(
        self,
        target: Literal["yaw", "pitch", "both", "rotation"] = "yaw",
        backbone: str | nn.Module = "alexnet",
        pretrained: bool = True,
        dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2,
        label_spread: NonNegativeFloat = 0.5,
        label_error: NonNegativeFloat = 0,
        angle_weight: NonNegativeFloat = 0,
        mirror_average: bool = True,
        classes: dict[str, list[float]] | None = None,
        crop_size: int = 48,
        loss: Loss | None = None,
        optimizer: OptimizerName | MakeOptimizer = "muon",
        scheduler: MakeScheduler | None = None,
        lr: PositiveFloat = 0.002,
        weight_decay: NonNegativeFloat = 0.1,
    ) -> None:
        super().__init__(loss or self.default_loss, optimizer, scheduler)
        self.save_hyperparameters(ignore=objects_among(locals()))
        own = classes_for(target, classes or USUAL_CLASSES)
        self.description = Description(
            self.options(backbone=backbone),
            crop=CropRule(crop_size),
            axes=list(own or AXES),
            classes=own,
        )
        if isinstance(backbone, str):
            backbone = build_backbone(backbone, crop_size, dropout, pretrained)
        self.network = PoseNetwork(backbone, crop_size, own, mirror_average)
        self.val_metrics = angle_metrics(self.description.axes, own, "val/")
        self.test_metrics = self.val_metrics.clone("test/")
        self._earlier_label_error = 0.0

    def samples(self) -> Samples:
        return NoseCrops(TARGET_AXES[self.hparams["target"]])

    def adapt(self, data: NoseDataModule) -> None:
        if data.crop.size != self.crop.size:
            raise InputError(
                f"the data has crops of {data.crop.size} pixels; give that crop_size, "
                f"or give the DataModule crop=CropRule({self.crop.size})"
            )
        if self.description.classes:
            self._adopt_classes(self.hparams["classes"] or data.classes)
        else:
            self._adopt_axes(Labels.of(data.splits["train"]))
        if any(record.model_labelled for record in data.splits["val"]):
            # Such labels are most likely the earlier model's own answers, with its errors.
            self.settle(label_error=max(self.hparams["label_error"], self._earlier_label_error))
        self.describe(crop=data.crop)
        super().adapt(data)

    def _adopt_classes(self, offered: dict[str, list[float]]) -> None:
        classes = classes_for(self.hparams["target"], offered)
        if classes != self.description.classes:
            self.network.head = ClassHead(self.network.head.linear.in_features, classes)
        self.settle(classes=classes)
        self.describe(classes=classes)

    def _adopt_axes(self, labels: Labels) -> None:
        """A rotation claims only the angles for which it has had labels."""
        known = self.description.axes if self.description.training_data else []
        unlabelled = [axis for axis in AXES if np.isnan(labels.axis(axis)).all()]
        if unlabelled:
            log.warning(f"No face has a {' or '.join(unlabelled)} label, so none is learnt here")
        self.describe(axes=[axis for axis in AXES if axis in known or axis not in unlabelled])

    def inherit(self, earlier: Checkpoint) -> None:
        then = earlier.description
        if (then.model.get("backbone"), self.hparams.get("backbone")) == ("compact", "slim"):
            then = dataclasses.replace(then, model=then.model | {"backbone": "slim"})
        super().inherit(dataclasses.replace(earlier, description=then))
        self._earlier_label_error = then.model.get("label_error", 0)
        if not self.description.classes:
            self.describe(axes=[] if then.classes else then.axes)

    def start_from(self, earlier: Checkpoint) -> None:
        arrays = earlier.arrays
        if earlier.description.classes != self.description.classes:
            log.info("The classes differ from the earlier model's: training a new head")
            arrays = {name: one for name, one in arrays.items() if not name.startswith("head.")}
        super().start_from(Checkpoint(earlier.description, earlier.provenance, arrays))

    def default_loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        if classes := self.description.classes:
            return class_loss(outputs, batch, classes, self.hparams["label_spread"])
        angles = self.hparams["angle_weight"] * angle_loss(outputs["rotation"], batch)
        return rotation_loss(outputs, batch) + angles

    def unused_options(self) -> tuple[str, ...]:
        other = ["angle_weight", "label_error"] if self.description.classes else ["label_spread"]
        if self.loss != self.default_loss:
            other += ["label_spread", "angle_weight"]
        if "backbone" not in self.hparams:
            other += ["dropout", "pretrained"]
        elif str(self.hparams["backbone"]) in OWN_BACKBONES:
            other += ["pretrained"]
        scenes = (f"dataset.{name}" for name in ("occluders", "masked"))
        return (*scenes, *(f"model.{name}" for name in other))

    @classmethod
    def arguments_for(cls, description: Description) -> dict[str, Any]:
        assert description.crop is not None
        shapes = {"classes": description.classes or None, "crop_size": description.crop.size}
        return super().arguments_for(description) | shapes
