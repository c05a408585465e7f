"""Exported networks in ONNX Runtime."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from nosepose.errors import InputError
from nosepose.inference.description import Description

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
import onnxruntime as ort

ort.disable_telemetry_events()  # for a program that imported it before us, and for Windows

WEIGHTS = Path(__file__).parent / "weights"
INPUT_NAME = "pixels"
_MAX_BYTES = 2**31
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
# ONNX Runtime has no class for this error: the words are its arena's, C++'s and CUDA's.
_NO_MEMORY = re.compile("Failed to allocate memory|bad.alloc|out of memory|ALLOC_FAILED")

Network = Callable[[np.ndarray], dict[str, np.ndarray]]
"""From N×H×W grey uint8 pixels to named outputs, whatever runs it."""


class OnnxNetwork:
    def __init__(self, path: Path, threads: int = 1, device: str = "cpu") -> None:
        self._path = path
        self._arguments = path.absolute(), threads, device
        self._session = _open(path, threads, device)
        try:
            self.metadata = self._session.get_modelmeta().custom_metadata_map
            self._outputs = [output.name for output in self._session.get_outputs()]
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: damaged; export it again") from error
        self.description = Description.from_metadata(self.metadata, path)
        self._shapes = self.description.outputs
        if missing := self._shapes.keys() - self._outputs:
            raise self._misfit(f"it has no output named {min(missing)}")

    def __call__(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        try:
            values = self._session.run(self._outputs, {INPUT_NAME: pixels})
        except Exception as error:  # ONNX Runtime's errors share no base class
            if _lacks_memory(error):
                self._release_memory(pixels)
                raise MemoryError(f"too little memory for {pixels.shape} pixels") from None
            raise InputError(f"{self._path}: failed on {pixels.shape} pixels: {error}") from error
        outputs = dict(zip(self._outputs, values, strict=True))
        count = len(pixels) if self.description.crop else np.size(outputs["scores"])
        for name, shape in self._shapes.items():
            if getattr(outputs[name], "shape", None) != (count, *shape):
                raise self._misfit(f"{name} has the shape {np.shape(outputs[name])}")
        return outputs

    def __reduce__(self) -> tuple[type, tuple[Path, int, str]]:
        """A session cannot be pickled, so another process opens the file again."""
        return OnnxNetwork, self._arguments

    def _release_memory(self, pixels: np.ndarray) -> None:
        """A session keeps what it has allocated. It shrinks only after a run, even one cut off."""
        options = ort.RunOptions()
        options.terminate = True
        arenas = "cpu:0" if self._arguments[2] == "cpu" else "cpu:0;gpu:0"
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", arenas)
        with suppress(Exception):
            self._session.run(self._outputs, {INPUT_NAME: pixels}, options)

    def _misfit(self, problem: str) -> InputError:
        return InputError(f"{self._path}: not the {self.description.kind} it describes: {problem}")


def _open(path: Path, threads: int, device: str) -> ort.InferenceSession:
    provider = _provider(device)
    if path.is_dir():
        raise InputError(
            f"{path}: a folder, not an ONNX file; `nosepose export` writes one from a run"
        )
    if not path.is_file():
        raise InputError(f"{path}: no such file; `nosepose export` writes one from a run")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: over the 2 GB that an ONNX file can hold")
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle threads of one network would otherwise spin while the other one works.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.load_model_format", "ONNX")
    if device == "cuda":
        # CUDA has no 8-bit convolution, and cannot expand a 32-bit bias, so each layer would
        # wait for the CPU. This turns the weights into floats once, as the model loads.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    # A model can name other files as its weights, by default any under the working folder.
    # Its own path is no folder, so none can be found there.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(path.resolve())
    )
    try:
        session = ort.InferenceSession(
            path.read_bytes(),
            options,
            [provider],
            enable_fallback=False,  # it would print among the results, and go on with the CPU
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except Exception as error:
        if _lacks_memory(error):
            raise MemoryError(f"too little memory to load {path}") from None
        raise InputError(
            f"{path}: damaged, or not a self-contained ONNX file with standard operators; "
            "`nosepose export` writes one from a run"
        ) from error
    if provider not in session.get_providers():  # ONNX Runtime only logs this
        raise InputError(f"device={device!r} did not start; check the CUDA and cuDNN libraries")
    return session


def _lacks_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


def _provider(device: str) -> str:
    if device not in _PROVIDERS:
        raise InputError(f"device is {device!r}; choose {' or '.join(_PROVIDERS)}")
    if _PROVIDERS[device] not in ort.get_available_providers():
        raise InputError(f"device={device!r} needs onnxruntime-gpu in place of onnxruntime")
    return _PROVIDERS[device]
