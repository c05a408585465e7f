"""From a saved model of any kind to something that predicts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from nosepose.errors import InputError
from nosepose.inference.description import Description
from nosepose.inference.runtime import Network, OnnxNetwork
from nosepose.networks.detector import NoseDetector
from nosepose.networks.faster_rcnn import NoseRcnn
from nosepose.networks.pose import PoseNetwork
from nosepose.svm.classifier import SvmClassifier
from nosepose.training.checkpoints import Checkpoint, arrays_of, load_checkpoint, locate

_MISFIT = "the checkpoint's weights do not fit the model it describes"


def build_module(description: Description, pretrained: bool = False) -> nn.Module:
    kinds = {"cnn": PoseNetwork, "detector": NoseDetector, "faster_rcnn": NoseRcnn}
    return kinds[description.model["name"]](description, pretrained)


def module_of(checkpoint: Checkpoint) -> nn.Module:
    # Building a backbone makes more weights than are kept, but not many times more.
    stored = sum(array.size for array in checkpoint.arrays.values())
    try:
        with _at_most(50_000_000 + 8 * stored):
            module = build_module(checkpoint.description)
        module.load_state_dict({k: torch.tensor(v) for k, v in checkpoint.arrays.items()})
    except InputError:
        raise
    except Exception as error:  # a description with parts missing can raise nearly anything
        raise InputError(_MISFIT) from error
    return module.eval()


@contextmanager
def _at_most(weights: int) -> Iterator[None]:
    """Stop a small file from describing a huge network. Layers register before they fill."""

    def count(_: nn.Module, __: str, parameter: nn.Parameter) -> None:
        nonlocal weights
        weights -= parameter.numel()
        if weights < 0:
            raise InputError(_MISFIT)

    with register_module_parameter_registration_hook(count):
        yield


def _svm_of(checkpoint: Checkpoint) -> SvmClassifier:
    classes = checkpoint.description.classes
    try:
        svm = SvmClassifier.restore(checkpoint.description.model["chosen"], checkpoint.arrays)
        fits = set(svm.axes) == set(classes) and all(
            np.array_equal(np.intersect1d(one.classes, range(len(classes[axis]))), one.classes)
            for axis, one in svm.axes.items()
        )
    except (KeyError, TypeError) as error:
        raise InputError(_MISFIT) from error
    if not fits:
        raise InputError(_MISFIT)
    return svm


def network_of(checkpoint: Checkpoint) -> Network:
    description = checkpoint.description
    if description.model.get("name") == "svm":
        svm = _svm_of(checkpoint)
        one_hot = {axis: np.eye(len(angles)) for axis, angles in description.classes.items()}
        return lambda crops: {axis: one_hot[axis][i] for axis, i in svm.predict(crops).items()}
    module = module_of(checkpoint)
    return torch.no_grad()(lambda pixels: arrays_of(module(torch.tensor(pixels))))


def open_model(name: str | Path) -> tuple[Checkpoint, Network]:
    """A run, a checkpoint or an exported file. A shipped model is opened as the tool runs it."""
    path = locate(name, shipped_as=".onnx")
    if path.suffix == ".onnx":
        network = OnnxNetwork(path)
        return Checkpoint.from_parts(network.metadata, {}, path), network
    return open_checkpoint(path)


def open_checkpoint(name: str | Path) -> tuple[Checkpoint, Network]:
    path = locate(name)
    checkpoint = load_checkpoint(path)
    try:
        return checkpoint, network_of(checkpoint)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def open_as(kind: str, name: str) -> tuple[Checkpoint, Network]:
    """`kind` is "pose model" or "detector", and says which of the two `shipped` means."""
    if (kind, name) == ("detector", "shipped"):
        name = "shipped_detector"
    checkpoint, network = open_model(name)
    checkpoint.description.require(kind, name)
    return checkpoint, network
