"""Writing a trained network as one self-describing ONNX file."""

import io
import itertools
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from nosepose.datasets import synthetic
from nosepose.errors import InputError
from nosepose.files import replacing
from nosepose.geometry.crops import CropRule, crop, to_grey
from nosepose.inference.description import Description
from nosepose.inference.detectors import REFINEMENT_CROP
from nosepose.inference.runtime import INPUT_NAME, Network, OnnxNetwork
from nosepose.training.checkpoints import load_checkpoint
from nosepose.training.quantising import quantised, typical_inputs
from nosepose.training.restoring import module_of, network_of

TOLERANCE = 2e-3
"""The largest difference from PyTorch: absolute for outputs up to 1, relative beyond."""
INT8_TOLERANCE = 0.1
"""The same after quantising, as a mean over real faces."""


def export(source: str | Path, out: Path, int8: Path | None = None) -> float:
    """Write `out` if ONNX Runtime agrees with PyTorch, and return their difference.

    With `int8`, a label table, the network is then quantised on that table's faces.
    """
    checkpoint = load_checkpoint(source)
    description = checkpoint.description
    if description.model["name"] == "svm":
        raise InputError(f"{source}: an SVM has no network to export; eval.py runs it as it is")
    if int8 and description.model["name"] == "faster_rcnn":
        raise InputError(f"{source}: Faster R-CNN exports only without --int8")
    module, reference = module_of(checkpoint), network_of(checkpoint)
    samples = _samples(description)
    graphs = [_traced(module, description, part[0]) for part in samples]
    with replacing(out) as scratch:

        def written(inputs: list[list[np.ndarray]]) -> np.ndarray:
            model = graphs[0] if len(graphs) == 1 else _chosen_by_width(*graphs)
            onnx.helper.set_model_props(model, checkpoint.metadata)
            scratch.write_bytes(model.SerializeToString())
            return differences(reference, OnnxNetwork(scratch), [*itertools.chain(*inputs)])

        difference = written(samples).max()
        if not difference <= TOLERANCE:
            raise InputError(f"{source}: not exported, as ONNX is {difference:.2g} from PyTorch")
        if int8:
            samples = typical_inputs(description, int8)
            graphs = list(map(quantised, graphs, samples))
            difference = written(samples).mean()
            if not difference <= INT8_TOLERANCE:
                raise InputError(
                    f"{source}: in 8 bits it is {difference:.2g} from PyTorch; leave out --int8"
                )
    return float(difference)


def _traced(
    module: torch.nn.Module, description: Description, sample: np.ndarray
) -> onnx.ModelProto:
    """The graph that `module` runs on inputs like `sample`."""
    example, stream = torch.tensor(sample), io.BytesIO()
    scans = description.search and sample.shape[2] != REFINEMENT_CROP.size
    free = {1: "height", 2: "width"} if scans else {0: "crops"}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():  # `export` checks the result
        outputs = list(module(example))
        torch.onnx.export(
            module,
            (example,),
            stream,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=outputs,
            dynamic_axes={INPUT_NAME: free} | {name: {0: "results"} for name in outputs},
            opset_version=18,
            dynamo=False,  # the newer exporter cannot follow Faster R-CNN
        )
    return onnx.load_from_string(stream.getvalue())


def _chosen_by_width(scan: onnx.ModelProto, close_up: onnx.ModelProto) -> onnx.ModelProto:
    """One file for a detector's two networks. Joined last, as only flat graphs quantise."""

    def branch(model: onnx.ModelProto, name: str) -> onnx.GraphProto:
        graph = onnx.compose.add_prefix_graph(model.graph, f"{name}/", rename_inputs=False)
        del graph.input[:]  # it reads the outer graph's
        return graph

    make, outputs = onnx.helper, list(scan.graph.output)
    nodes = [
        make.make_node("Shape", [INPUT_NAME], ["input_width"], start=2),
        make.make_node("Constant", [], ["close_up_width"], value_ints=[REFINEMENT_CROP.size]),
        make.make_node("Equal", ["input_width", "close_up_width"], ["is_close_up"]),
        make.make_node(
            "If",
            ["is_close_up"],
            [output.name for output in outputs],
            then_branch=branch(close_up, "close_up"),
            else_branch=branch(scan, "scan"),
        ),
    ]
    pixels = make.make_tensor_value_info(INPUT_NAME, onnx.TensorProto.UINT8, [None] * 3)
    graph = make.make_graph(nodes, "detector", [pixels], outputs)
    return make.make_model(graph, opset_imports=scan.opset_import, ir_version=scan.ir_version)


def differences(reference: Network, other: Network, samples: list[np.ndarray]) -> np.ndarray:
    """For each sample, the largest gap between the two networks' outputs."""
    return np.array([_largest_gap(reference(sample), other(sample)) for sample in samples])


def _largest_gap(expected: dict[str, np.ndarray], actual: dict[str, np.ndarray]) -> float:
    if "boxes" in expected:  # near ties may swap places, and faint boxes do not matter
        expected, actual = _nearest_detections(expected, actual)
    if any(values.shape != actual[name].shape for name, values in expected.items()):
        return np.inf
    gaps = [np.abs(actual[name] - v) / np.maximum(np.abs(v), 1) for name, v in expected.items()]
    return float(np.max([gap.max(initial=0) for gap in gaps]))


def _nearest_detections(
    expected: dict[str, np.ndarray], actual: dict[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The strongest expected detections, each beside the actual one that is nearest."""
    order = np.argsort(-expected["scores"])[:3]
    strongest = {name: values[order] for name, values in expected.items()}
    if not len(actual["boxes"]):
        return strongest, actual
    nearest = np.abs(strongest["boxes"][:, None] - actual["boxes"]).sum(2).argmin(1)
    return strongest, {name: values[nearest] for name, values in actual.items()}


def _samples(description: Description) -> list[list[np.ndarray]]:
    """For each network, rendered noses: in several batch sizes, or for a scan, image sizes."""
    records = synthetic.read(count=8)
    greys = [to_grey(record.picture.pixels()) for record in records]

    def batches(rule: CropRule) -> list[np.ndarray]:
        crops = np.stack(
            [crop(g, r.box, rule) for g, r in zip(greys, records, strict=True) if r.box]
        )
        return [crops[:2], crops[2:3], crops]

    if description.crop:
        return [batches(description.crop)]
    assert description.search is not None
    images = [greys[0][None], np.hstack(greys[1:4])[None], np.vstack(greys[4:6])[None, :, :96]]
    return [images, batches(REFINEMENT_CROP)] if description.search.close_up else [images]
