"""Exported networks in ONNX Runtime."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from nosepose.errors import InputError
from nosepose.inference.description import Description

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
import onnxruntime as ort

WEIGHTS = Path(__file__).parent / "weights"
INPUT_NAME = "pixels"
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}

Network = Callable[[np.ndarray], dict[str, np.ndarray]]
"""From N×H×W grey uint8 pixels to named outputs, whatever runs it."""


class OnnxNetwork:
    def __init__(self, path: Path, threads: int = 1, device: str = "cpu") -> None:
        providers = [_provider(device)]
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # Idle threads of one network would otherwise spin while the other one works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if not path.is_file():
            raise InputError(f"{path}: no such file; `nosepose export` writes one from a run")
        try:
            self._session = ort.InferenceSession(path.read_bytes(), options, providers)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(
                f"{path}: damaged, or not an ONNX file; `nosepose export` writes one from a run"
            ) from error
        self.metadata = self._session.get_modelmeta().custom_metadata_map
        self.description = Description.from_metadata(self.metadata, path)
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        values = self._session.run(self._outputs, {INPUT_NAME: pixels})
        return dict(zip(self._outputs, values, strict=True))


def _provider(device: str) -> str:
    if device not in _PROVIDERS:
        raise InputError(f"device is {device!r}; choose {' or '.join(_PROVIDERS)}")
    if _PROVIDERS[device] not in ort.get_available_providers():
        raise InputError(f"device={device!r} needs onnxruntime-gpu in place of onnxruntime")
    return _PROVIDERS[device]
