"""Trained models on disk. Opening one never runs pickled code."""

from pathlib import Path

import safetensors

from nosepose.errors import InputError
from nosepose.inference.runtime import WEIGHTS
from nosepose.modules.base import arrays_of
from nosepose.modules.model import Checkpoint
from nosepose.training.fitting.state_files import read_state

MODEL_FILE = Path("checkpoints/model.safetensors")
SHIPPED = {"shipped": "pose"} | {f"shipped_{n}": n for n in ("detector", "head", "proposal")}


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
            named = stored["state_dict"].items()
            state = {k.removeprefix("network."): v for k, v in named if k.startswith("network.")}
            metadata, arrays = stored, arrays_of(state)
        else:
            with safetensors.safe_open(path, "numpy") as file:
                metadata, arrays = file.metadata() or {}, file.get_tensors()
    except Exception as error:  # a damaged archive or pickle can raise nearly anything
        raise InputError(
            f"{path}: damaged, or not a NosePose checkpoint; give a run or its {MODEL_FILE}"
        ) from error
    return Checkpoint.from_parts(metadata, arrays, path)
