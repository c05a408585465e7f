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
from nosepose.inference.runtime import INPUT_NAME, OnnxNetwork
from nosepose.modules import NetworkModule
from nosepose.modules.onnx_graphs import Graph
from nosepose.training.export.differences import differences
from nosepose.training.export.quantising import quantised, typical_faces
from nosepose.training.restoring import load_model

TOLERANCE = 2e-3
"""The largest difference from PyTorch: absolute for outputs up to 1, relative beyond."""
INT8_TOLERANCE = 0.1
"""The same after quantising, as a mean over real faces."""


def export(source: str | Path, out: Path, int8: Path | None = None, trust: bool = False) -> float:
    """Write `out` if ONNX Runtime agrees with PyTorch, and return their difference.

    With `int8`, a label table, the network is then quantised on that table's faces.
    """
    module = load_model(source, trust)
    if not isinstance(module, NetworkModule):
        raise InputError(f"{source}: model={module.name} has no network to export; eval.py runs it")
    typical = module.typical_inputs(typical_faces(int8)) if int8 else []
    reference, parts = module.predictor(), module.graphs(synthetic.read(count=8))
    graphs = [_traced(module.network, part) for part in parts]
    with replacing(out) as scratch:

        def written(inputs: list[list[np.ndarray]]) -> np.ndarray:
            model = module.joined(graphs)
            onnx.helper.set_model_props(model, module.checkpoint().metadata)
            scratch.write_bytes(model.SerializeToString())
            return differences(reference, OnnxNetwork(scratch), [*itertools.chain(*inputs)])

        difference = written([part.examples for part in parts]).max()
        if not difference <= TOLERANCE:
            raise InputError(f"{source}: not exported, as ONNX is {difference:.2g} from PyTorch")
        if int8:
            graphs = list(map(quantised, graphs, typical))
            difference = written(typical).mean()
            if not difference <= INT8_TOLERANCE:
                raise InputError(
                    f"{source}: in 8 bits it is {difference:.2g} from PyTorch; leave out --int8"
                )
    return float(difference)


def _traced(module: torch.nn.Module, graph: Graph) -> onnx.ModelProto:
    example, stream, free = torch.tensor(graph.examples[0]), io.BytesIO(), graph.free_axes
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
