"""Turning an exported network's layers into 8-bit integers, which a CPU runs twice as fast."""

import io
import logging
import re
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx

from nosepose.datasets import table
from nosepose.datasets.labelling.detected import with_nose_boxes
from nosepose.datasets.records import Record
from nosepose.errors import InputError
from nosepose.inference.runtime import INPUT_NAME
from nosepose.training.export.packing import pack_first_convolution

# isort: split
# After nosepose.inference.runtime, which turns ONNX Runtime's telemetry off.
from onnxruntime import quantization

_FACES = 512
_HEAD = re.compile("/head|^/linear/")


class _Feed(quantization.CalibrationDataReader):
    def __init__(self, samples: Sequence[np.ndarray]) -> None:
        self._inputs = ({INPUT_NAME: sample} for sample in samples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def typical_faces(labels: Path) -> list[Record]:
    """Faces spread over a label table, its test rows aside."""
    records = [
        record for record in table.read(labels, check_groups=False) if record.split != "test"
    ]
    if not records:
        raise InputError(f"{labels}: has only test rows, which must not shape a model")
    return with_nose_boxes(records[:: len(records) // _FACES + 1])


def quantised(model: onnx.ModelProto, samples: Sequence[np.ndarray]) -> onnx.ModelProto:
    """With value ranges taken from `samples`. The head stays float."""
    overrides = pack_first_convolution(model.graph)
    # Layers are named after their modules; the arithmetic around them has no such prefix.
    names = [node.name for node in model.graph.node if not _HEAD.search(node.name)]
    layers = [name for name in names if name.removeprefix("/close_up").count("/") > 1]
    logging.disable(logging.WARNING)  # its advice on preprocessing does not apply to these graphs
    try:
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
            path = Path(folder, "int8.onnx")
            quantization.quantize_static(
                model,
                path,
                _Feed(samples),
                per_channel=True,
                reduce_range=True,  # full-range weights overflow on x86 processors without VNNI
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_quantize=layers,
                # Ranges that spare rare peaks have finer steps, and poses that jump less.
                calibrate_method=quantization.CalibrationMethod.Percentile,
                extra_options={"CalibPercentile": 99.99, "TensorQuantOverrides": overrides},
            )
            return onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
