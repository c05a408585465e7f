"""Rewriting the way into a network's first convolution, which is slow in 8 bits."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from nosepose.inference.runtime import INPUT_NAME
from nosepose.networks.detector import GREY_MEAN, GREY_SPREAD

Overrides = dict[str, list[dict[str, np.ndarray]]]
"""By tensor, the scale and zero point with which to quantise it."""

_NORMALISING = ["Cast", "Unsqueeze", "Sub", "Mul"]


def pack_first_convolution(graph: onnx.GraphProto) -> Overrides:
    """ONNX Runtime's fast 8-bit kernel needs four input channels, and a grey image has one.

    Where the stride is four, four neighbouring pixels serve as the channels, at no cost.
    """
    if not (convolutions := [pair for pair in enumerate(graph.node) if pair[1].op_type == "Conv"]):
        return {}
    index, node = convolutions[0]
    options = {attribute.name: attribute.ints for attribute in node.attribute}
    stored = next(tensor for tensor in graph.initializer if tensor.name == node.input[1])
    weights = numpy_helper.to_array(stored)
    if options["strides"] != [4, 4] or weights.shape[1] != 1:
        return {}
    before = -options["pads"][1] % 4
    weights = np.pad(weights[:, 0], [(0, 0), (0, 0), (before, -(before + weights.shape[3]) % 4)])
    weights = weights.reshape(*weights.shape[:2], -1, 4).transpose(0, 3, 1, 2)
    stored.CopyFrom(numpy_helper.from_array(weights, stored.name))
    options["pads"][1] = (options["pads"][1] + before) // 4
    options["pads"][3] = weights.shape[3] - 1 - options["pads"][1]
    options["kernel_shape"][1], options["strides"][1] = weights.shape[3], 1

    source, node.input[0] = node.input[0], "packed"
    overrides: Overrides = {}
    if [step.op_type for step in graph.node[:index] if step.op_type != "Constant"] == _NORMALISING:
        # A fixed normalisation is only a scale and a zero point for the pixels as they are.
        scale, zero = np.array(1 / GREY_SPREAD, np.float32), np.array(GREY_MEAN, np.uint8)
        overrides["packed"] = [{"scale": scale, "zero_point": zero}]
        del graph.node[:index]
        index, steps = 0, [*_in_fours(INPUT_NAME, "bytes"), *_dequantised("bytes", scale, zero)]
    else:
        steps = [
            helper.make_node("Constant", [], ["channel_axis"], value_ints=[1]),
            helper.make_node("Squeeze", [source, "channel_axis"], ["rows"]),
            *_in_fours("rows", "packed"),
        ]
    for step in reversed(steps):
        graph.node.insert(index, step)
    return overrides


def _in_fours(rows: str, result: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Constant", [], ["fours_shape"], value_ints=[0, 0, -1, 4]),
        helper.make_node("Reshape", [rows, "fours_shape"], ["fours"]),
        helper.make_node("Transpose", ["fours"], [result], perm=[0, 3, 1, 2]),
    ]


def _dequantised(source: str, scale: np.ndarray, zero: np.ndarray) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Constant", [], ["grey_scale"], value=numpy_helper.from_array(scale)),
        helper.make_node("Constant", [], ["grey_zero"], value=numpy_helper.from_array(zero)),
        helper.make_node("DequantizeLinear", [source, "grey_scale", "grey_zero"], ["floats"]),
        # The quantiser needs a layer here. ONNX Runtime drops it, and the round trip with it.
        helper.make_node("Identity", ["floats"], ["packed"]),
    ]
