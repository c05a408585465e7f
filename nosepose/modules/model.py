"""What training, evaluation and export ask of every kind of model."""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import safetensors.numpy

from nosepose.datamodules import NoseDataModule
from nosepose.datamodules.samples import Samples
from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.errors import InputError
from nosepose.files import replacing
from nosepose.inference.description import METADATA_KEY, Description
from nosepose.inference.runtime import Network

PROVENANCE_KEY = "nosepose_splits"
MISFIT = "the checkpoint's weights do not fit the model it describes"


@dataclass(frozen=True)
class Checkpoint:
    """A trained model, as a file holds it."""

    description: Description
    provenance: SplitProvenance
    arrays: dict[str, np.ndarray]

    @property
    def metadata(self) -> dict[str, str]:
        return {METADATA_KEY: self.description.to_json(), PROVENANCE_KEY: self.provenance.to_json()}

    @classmethod
    def from_parts(
        cls, metadata: dict[str, Any], arrays: dict[str, np.ndarray], source: Path
    ) -> "Checkpoint":
        description = Description.from_metadata(metadata, source)
        try:
            provenance = SplitProvenance.from_json(metadata[PROVENANCE_KEY])
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"{source}: damaged, as it does not state its splits") from error
        return cls(description, provenance, arrays)

    def save(self, path: Path) -> None:
        arrays = {name: np.array(array, order="C") for name, array in self.arrays.items()}
        with replacing(path) as scratch:
            scratch.write_bytes(safetensors.numpy.save(arrays, self.metadata))


class Model(ABC):
    """A new kind of model is a subclass, and a conf/model/NAME.yaml with it as `_target_`.

    The file's other keys are the class's arguments. train.py adds `crop_size`, `seed` and the
    optimiser's options, for a class that takes them.
    """

    name: ClassVar[str]
    """The NAME of its config file, by which its checkpoints find their class again."""
    description: Description
    provenance: SplitProvenance = SplitProvenance()

    @abstractmethod
    def samples(self) -> Samples:
        """What it learns from."""

    def adapt(self, data: NoseDataModule) -> None:
        """Before training on `data`, take from it whatever the arguments left open."""
        titles = dict.fromkeys([*self.description.training_data, *data.titles])
        self.describe(training_data=list(titles), calibrated=False)
        self.provenance = data.provenance

    def inherit(self, earlier: Checkpoint) -> None:
        """Prepare to be fine-tuned from `earlier`, whose arrays may not exist yet."""
        raise InputError(f"model={self.name} cannot be fine-tuned; pool datasets with mix=[…]")

    def unused_options(self) -> tuple[str, ...]:
        """The options and sections of train.py's config that mean nothing to it."""
        return ()

    @classmethod
    def arguments_for(cls, description: Description) -> dict[str, Any]:
        """Those that build the model described. Any that the class does not take are dropped."""
        return description.model | {"pretrained": False}

    def load(self, checkpoint: Checkpoint) -> None:
        """Become the model in `checkpoint`."""
        self.description, self.provenance = checkpoint.description, checkpoint.provenance

    @abstractmethod
    def checkpoint(self) -> Checkpoint: ...

    @abstractmethod
    def predictor(self) -> Network:
        """The model as a function of NumPy arrays, which the tool's own code can run."""

    def describe(self, **changes: Any) -> None:
        self.description = dataclasses.replace(self.description, **changes)
