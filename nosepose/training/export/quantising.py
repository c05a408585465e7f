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
from onnx import helper, numpy_helper

from nosepose.datasets import table
from nosepose.datasets.labelling.detected import with_nose_boxes
from nosepose.datasets.records import Record
from nosepose.errors import InputError
from nosepose.inference.runtime import INPUT_NAME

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
    _pack_first_convolution(model.graph)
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
                extra_options={"CalibPercentile": 99.99},
            )
            return onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)


def _pack_first_convolution(graph: onnx.GraphProto) -> None:
    """ONNX Runtime's fast 8-bit kernel needs four input channels, and a grey image has one.

    Where the stride is four, four neighbouring pixels serve as the channels, at no cost.
    """
    if not (convolutions := [pair for pair in enumerate(graph.node) if pair[1].op_type == "Conv"]):
        return
    index, node = convolutions[0]
    options = {attribute.name: attribute.ints for attribute in node.attribute}
    stored = next(tensor for tensor in graph.initializer if tensor.name == node.input[1])
    weights = numpy_helper.to_array(stored)
    if options["strides"] != [4, 4] or weights.shape[1] != 1:
        return
    before = -options["pads"][1] % 4
    weights = np.pad(weights[:, 0], [(0, 0), (0, 0), (before, -(before + weights.shape[3]) % 4)])
    weights = weights.reshape(*weights.shape[:2], -1, 4).transpose(0, 3, 1, 2)
    stored.CopyFrom(numpy_helper.from_array(weights, stored.name))
    options["pads"][1] = (options["pads"][1] + before) // 4
    options["pads"][3] = weights.shape[3] - 1 - options["pads"][1]
    options["kernel_shape"][1], options["strides"][1] = weights.shape[3], 1
    steps = [
        helper.make_node("Constant", [], ["fours_shape"], value_ints=[0, 0, -1, 4]),
        helper.make_node("Constant", [], ["channel_axis"], value_ints=[1]),
        helper.make_node("Squeeze", [node.input[0], "channel_axis"], ["rows"]),
        helper.make_node("Reshape", ["rows", "fours_shape"], ["fours"]),
        helper.make_node("Transpose", ["fours"], ["packed"], perm=[0, 3, 1, 2]),
    ]
    node.input[0] = "packed"
    for step in reversed(steps):
        graph.node.insert(index, step)
