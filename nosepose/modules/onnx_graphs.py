"""What the modules need to say how they are exported."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from nosepose.datasets.io import cache
from nosepose.datasets.records import Record
from nosepose.geometry.crops import CropRule, crop
from nosepose.inference.detectors import REFINEMENT_CROP
from nosepose.inference.runtime import INPUT_NAME


@dataclass(frozen=True)
class Graph:
    """One way through a network, which ONNX needs to trace apart."""

    examples: list[np.ndarray]
    """Inputs of several sizes. The first is traced, and all are checked."""
    free_axes: dict[int, str]


def graph_of_crops(faces: Sequence[Record], rule: CropRule) -> Graph:
    """For a network that takes any number of crops."""
    crops = np.stack([crop(face.picture.pixels(), face.box, rule) for face in faces if face.box])
    return Graph([crops[:2], crops[2:3], crops], {0: "crops"})


def single_crops(faces: Sequence[Record], *rules: CropRule) -> list[np.ndarray]:
    return [np.array(view[None]) for rule in rules for view in cache.crops(faces, rule)]


def chosen_by_width(proposal: onnx.ModelProto, refinement: onnx.ModelProto) -> onnx.ModelProto:
    """One file for a detector's two networks. Joined last, as only flat graphs quantise."""

    def branch(model: onnx.ModelProto, name: str) -> onnx.GraphProto:
        graph = onnx.compose.add_prefix_graph(model.graph, f"{name}/", rename_inputs=False)
        del graph.input[:]  # it reads the outer graph's
        return graph

    make, outputs = onnx.helper, list(proposal.graph.output)
    nodes = [
        make.make_node("Shape", [INPUT_NAME], ["input_width"], start=2),
        make.make_node("Constant", [], ["refinement_width"], value_ints=[REFINEMENT_CROP.size]),
        make.make_node("Equal", ["input_width", "refinement_width"], ["is_refinement"]),
        make.make_node(
            "If",
            ["is_refinement"],
            [output.name for output in outputs],
            then_branch=branch(refinement, "refinement"),
            else_branch=branch(proposal, "proposal"),
        ),
    ]
    pixels = make.make_tensor_value_info(INPUT_NAME, onnx.TensorProto.UINT8, [None] * 3)
    graph = make.make_graph(nodes, "detector", [pixels], outputs)
    return make.make_model(
        graph, opset_imports=proposal.opset_import, ir_version=proposal.ir_version
    )
