"""Writing a trained network as one self-describing ONNX file."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from nosepose.datasets import synthetic
from nosepose.errors import InputError
from nosepose.files import replacing
from nosepose.geometry.crops import crop, to_grey
from nosepose.inference.description import Description
from nosepose.inference.runtime import INPUT_NAME, Network, OnnxNetwork
from nosepose.training.checkpoints import load_checkpoint
from nosepose.training.restoring import module_of, network_of

TOLERANCE = 2e-3
"""The largest difference from PyTorch: absolute for outputs up to 1, relative beyond."""


def export(source: str | Path, out: Path) -> float:
    """Write `out` if ONNX Runtime agrees with PyTorch, and return their largest difference."""
    checkpoint = load_checkpoint(source)
    description = checkpoint.description
    if description.model["name"] == "svm":
        raise InputError(f"{source}: an SVM has no network to export; eval.py runs it as it is")
    module, samples = module_of(checkpoint), _samples(description)
    example = torch.tensor(samples[0])
    free = {0: "crops"} if description.crop else {1: "height", 2: "width"}
    stream = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():  # the check below is the judge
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
    model = onnx.load_from_string(stream.getvalue())
    onnx.helper.set_model_props(model, checkpoint.metadata)
    with replacing(out) as scratch:
        scratch.write_bytes(model.SerializeToString())
        difference = largest_difference(network_of(checkpoint), OnnxNetwork(scratch), samples)
        if not difference <= TOLERANCE:
            raise InputError(f"{source}: not exported, as ONNX is {difference:.2g} from PyTorch")
    return difference


def largest_difference(reference: Network, other: Network, samples: list[np.ndarray]) -> float:
    differences = [0.0]
    for sample in samples:
        expected, actual = reference(sample), other(sample)
        if "labels" in expected:  # Faster R-CNN: near ties may swap places or fall out
            expected, actual = _nearest_detections(expected, actual)
        for name, values in expected.items():
            if values.shape != actual[name].shape:
                return np.inf
            gaps = np.abs(actual[name] - values) / np.maximum(np.abs(values), 1)
            differences.append(gaps.max(initial=0))
    return float(np.max(differences))


def _nearest_detections(
    expected: dict[str, np.ndarray], actual: dict[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The strongest expected detections, each beside the actual one that is nearest."""
    strongest = {name: values[:3] for name, values in expected.items()}
    if not len(actual["boxes"]):
        return strongest, actual
    nearest = np.abs(strongest["boxes"][:, None] - actual["boxes"]).sum(2).argmin(1)
    return strongest, {name: values[nearest] for name, values in actual.items()}


def _samples(description: Description) -> list[np.ndarray]:
    """Rendered noses, in several batch sizes for a pose model and image sizes for a detector."""
    records = synthetic.read(count=8)
    greys = [to_grey(record.picture.pixels()) for record in records]
    if rule := description.crop:
        crops = np.stack(
            [crop(g, r.box, rule) for g, r in zip(greys, records, strict=True) if r.box]
        )
        return [crops[:2], crops[2:3], crops]
    return [greys[0][None], np.hstack(greys[1:4])[None], np.vstack(greys[4:6])[None, :, :96]]
