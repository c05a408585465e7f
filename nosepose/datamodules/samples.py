"""What a kind of model is fed, whichever dataset it comes from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from nosepose.datamodules.augment.settings import AugmentSettings
from nosepose.datamodules.sources import DatasetSettings
from nosepose.datasets.records import Record
from nosepose.geometry.crops import CropRule

Batch = dict[str, Any]
Draw = Callable[[int, np.random.Generator], Batch]
"""Makes so many random samples, as arrays with a row each, using no other source of chance."""


@dataclass(frozen=True)
class SampleOptions:
    dataset: DatasetSettings
    crop: CropRule
    augment: AugmentSettings
    batch_size: int
    seed: int


class Samples(ABC):
    """A model names its `samples()`, and any DataModule then serves those."""

    @property
    def augment(self) -> Mapping[str, float]:
        """Where the best augmentation for these samples differs from the usual one."""
        return {}

    def usable(self, records: list[Record], dataset: DatasetSettings) -> list[Record]:
        """The records that have the labels needed."""
        return records

    def further_titles(self, dataset: DatasetSettings) -> list[str]:
        """Of the faces that it learns from beside the dataset's own."""
        return []

    @abstractmethod
    def training(self, records: list[Record], options: SampleOptions) -> Draw: ...

    def validation(self, records: list[Record], options: SampleOptions) -> DataLoader:
        return self.testing(records, options)

    @abstractmethod
    def testing(self, records: list[Record], options: SampleOptions) -> DataLoader: ...
