"""Trained models on disk. Opening one never runs pickled code."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import torch

from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.errors import InputError
from nosepose.files import replacing
from nosepose.inference.description import METADATA_KEY, Description
from nosepose.inference.runtime import WEIGHTS
from nosepose.training.state_files import read_state

MODEL_FILE = Path("checkpoints/model.safetensors")
EXPOSURE_KEY = "nosepose_splits"
SHIPPED = {"shipped": "pose", "shipped_detector": "detector"}
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Checkpoint:
    description: Description
    exposure: SplitProvenance
    arrays: dict[str, np.ndarray]

    @property
    def metadata(self) -> dict[str, str]:
        return {METADATA_KEY: self.description.to_json(), EXPOSURE_KEY: self.exposure.to_json()}

    @classmethod
    def from_parts(
        cls, metadata: dict[str, Any], arrays: dict[str, np.ndarray], source: Path
    ) -> "Checkpoint":
        description = Description.from_metadata(metadata, source)
        try:
            exposure = SplitProvenance.from_json(metadata[EXPOSURE_KEY])
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"{source}: damaged, as it does not state its splits") from error
        if any(len(angles) > _MOST_CLASSES for angles in description.classes.values()):
            raise InputError(f"{source}: has over {_MOST_CLASSES} classes on one axis")
        return cls(description, exposure, arrays)

    def save(self, path: Path) -> None:
        arrays = {name: np.array(array, order="C") for name, array in self.arrays.items()}
        with replacing(path) as scratch:
            scratch.write_bytes(safetensors.numpy.save(arrays, self.metadata))


def arrays_of(state: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in state.items()}


def locate(name: str | Path, shipped_as: str = ".safetensors") -> Path:
    """The model file for a run's folder, a file or the name of a shipped model."""
    if name in SHIPPED:
        return WEIGHTS / f"{SHIPPED[str(name)]}{shipped_as}"
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if (path / MODEL_FILE).is_file():
        return path / MODEL_FILE
    if not path.is_dir():
        raise InputError(f"{path}: no such run or checkpoint; give a run's folder or a model file")
    if runs := sorted(model.parents[1] for model in path.glob(f"*/{MODEL_FILE}")):
        raise InputError(f"{path}: holds {len(runs)} runs; choose one, such as {runs[0]}")
    raise InputError(f"{path}: no {MODEL_FILE}; if its training was cut short, use resume={path}")


def load_checkpoint(name: str | Path) -> Checkpoint:
    path = locate(name)
    if path.suffix == ".onnx":
        raise InputError(f"{path}: already exported; give the run or checkpoint that it came from")
    try:
        if path.suffix == ".ckpt":
            stored = read_state(path)
            state = {k.removeprefix("network."): v for k, v in stored["state_dict"].items()}
            metadata, arrays = stored, arrays_of(state)
        else:
            with safetensors.safe_open(path, "numpy") as file:
                metadata, arrays = file.metadata() or {}, file.get_tensors()
    except Exception as error:  # a damaged archive or pickle can raise nearly anything
        raise InputError(
            f"{path}: damaged, or not a NosePose checkpoint; give a run or its {MODEL_FILE}"
        ) from error
    return Checkpoint.from_parts(metadata, arrays, path)
