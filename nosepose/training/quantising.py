"""Turning an exported network's layers into 8-bit integers, which a CPU runs twice as fast."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from nosepose.datasets import cache, table
from nosepose.datasets.detected import with_nose_boxes
from nosepose.errors import InputError
from nosepose.geometry.crops import CropRule
from nosepose.inference.description import Description
from nosepose.inference.runtime import INPUT_NAME

# isort: split
# After nosepose.inference.runtime, which turns ONNX Runtime's telemetry off.
from onnxruntime import quantization

_FACES = 512
_DETECTOR_VIEWS = CropRule(128, 1.4, 0), CropRule(128, 4, 0)


class _Feed(quantization.CalibrationDataReader):
    def __init__(self, samples: Sequence[np.ndarray]) -> None:
        self._inputs = ({INPUT_NAME: sample} for sample in samples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def typical_inputs(description: Description, labels: Path) -> list[np.ndarray]:
    """Network inputs cut from faces spread over a label table, its test rows aside."""
    records = [record for record in table.read(labels) if record.split != "test"]
    if not records:
        raise InputError(f"{labels}: has only test rows, which must not shape a model")
    chosen = with_nose_boxes(records[:: len(records) // _FACES + 1])
    rules = [description.crop] if description.crop else _DETECTOR_VIEWS
    return [np.array(view[None]) for rule in rules for view in cache.crops(chosen, rule)]


def quantise(path: Path, samples: Sequence[np.ndarray]) -> None:
    """Rewrite an ONNX file, with value ranges taken from `samples`. Its head stays float."""
    model = onnx.load(path)
    # Layers are named after their modules; the arithmetic around them has no such prefix.
    layers = [n.name for n in model.graph.node if n.name.count("/") > 1 and "/head" not in n.name]
    logging.disable(logging.WARNING)  # its advice on preprocessing does not apply to these graphs
    try:
        quantization.quantize_static(
            model,
            path,
            _Feed(samples),
            per_channel=True,
            reduce_range=True,  # full-range weights overflow on x86 processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=layers,
        )
    finally:
        logging.disable(logging.NOTSET)
