"""From a saved model of any kind to something that predicts."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from nosepose.errors import InputError
from nosepose.inference.description import Description
from nosepose.inference.runtime import Network, OnnxNetwork
from nosepose.networks.detector import NoseDetector
from nosepose.networks.faster_rcnn import NoseRcnn
from nosepose.networks.pose import PoseNetwork
from nosepose.svm.classifier import SvmClassifier
from nosepose.training.checkpoints import Checkpoint, arrays_of, load_checkpoint, locate


def build_module(description: Description, pretrained: bool = False) -> nn.Module:
    kinds = {"cnn": PoseNetwork, "detector": NoseDetector, "faster_rcnn": NoseRcnn}
    return kinds[description.model["name"]](description, pretrained)


def module_of(checkpoint: Checkpoint) -> nn.Module:
    module = build_module(checkpoint.description)
    try:
        module.load_state_dict({k: torch.tensor(v) for k, v in checkpoint.arrays.items()})
    except RuntimeError as error:
        raise InputError("the checkpoint's weights do not fit the model it describes") from error
    return module.eval()


def network_of(checkpoint: Checkpoint) -> Network:
    description = checkpoint.description
    if description.model["name"] == "svm":
        svm = SvmClassifier.restore(description.model["chosen"], checkpoint.arrays)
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
