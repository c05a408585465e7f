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
from nosepose.training.quantising import quantise, typical_inputs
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
        reference = network_of(checkpoint)
        difference = differences(reference, OnnxNetwork(scratch), samples).max()
        if not difference <= TOLERANCE:
            raise InputError(f"{source}: not exported, as ONNX is {difference:.2g} from PyTorch")
        if int8:
            samples = typical_inputs(description, int8)
            quantise(scratch, samples)
            difference = differences(reference, OnnxNetwork(scratch), samples).mean()
            if not difference <= INT8_TOLERANCE:
                raise InputError(
                    f"{source}: in 8 bits it is {difference:.2g} from PyTorch; leave out --int8"
                )
    return float(difference)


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
