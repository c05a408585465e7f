"""What an experiment needs from each kind of model."""

from abc import ABC, abstractmethod
from pathlib import Path

from lightning.pytorch.loggers import Logger

from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.errors import InputError
from nosepose.inference.description import Description
from nosepose.training.checkpoints import Checkpoint
from nosepose.training.data import NoseDataModule
from nosepose.training.settings import TrainSettings


class Method(ABC):
    """One stage, with its data read and checked, ready to be fitted."""

    data: NoseDataModule
    description: Description

    @abstractmethod
    def __init__(
        self,
        settings: TrainSettings,
        fold: int | None,
        start: Description | None,
        met: SplitProvenance,
    ) -> None:
        """`start` describes the model to be fine-tuned, and `met` what it has been shown."""

    @abstractmethod
    def fit(self, start: Checkpoint | None, folder: Path, loggers: list[Logger]) -> Checkpoint: ...


def check_start(start: Description, new: Description, source: str) -> None:
    """Refuse to fine-tune a model as one with another architecture."""
    if start.model["name"] != new.model["name"]:
        raise InputError(
            f"{source}: holds model={start.model['name']}, which model={new.model['name']} "
            "cannot start from; choose that model or another checkpoint"
        )
    needed = {"model.backbone": (start.model["backbone"], new.model["backbone"])}
    if start.crop and new.crop:
        needed["crop.size"] = (start.crop.size, new.crop.size)
    if fixes := [f"{key}={old}" for key, (old, now) in needed.items() if old != now]:
        raise InputError(f"{source}: holds another network; add {' '.join(fixes)}")


def training_data(start: Description | None, data: NoseDataModule) -> list[str]:
    return list(dict.fromkeys([*(start.training_data if start else []), *data.titles]))
