"""From a config or a saved model of any kind to something that predicts."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from nosepose.errors import InputError
from nosepose.inference.description import Description
from nosepose.inference.runtime import Network, OnnxNetwork
from nosepose.modules.base import TRAINING_ONLY
from nosepose.modules.model import MISFIT, Checkpoint, Model
from nosepose.settings import parameters
from nosepose.training.checkpoints import load_checkpoint, locate
from nosepose.training.targets import (
    TARGET,
    class_named,
    instantiate,
    is_target,
    own_targets,
    targets_in,
)


def build_model(kind: type[Model], options: dict[str, Any]) -> Model:
    """Options with a `_target_` are made first, and described as they were given."""
    named = {name: value for name, value in options.items() if is_target(value)}
    model = kind(**options | {name: _argument(name, value) for name, value in named.items()})
    model.describe(model=model.description.model | named)
    return model


def _argument(name: str, config: dict[str, Any]) -> Any:
    if name in ("optimizer", "scheduler"):  # the module calls these once it has its parameters
        make = instantiate(config, f"fit.{name}", _partial_=True)
        try:
            inspect.signature(make)
        except ValueError as error:
            raise InputError(f"fit.{name}: {config[TARGET]} {error.__cause__}") from None
        return make
    return instantiate(config, f"model.{name}")


def _needed(description: Description) -> dict[str, Any]:
    return {key: value for key, value in description.model.items() if key not in TRAINING_ONLY}


def foreign_code(description: Description) -> list[str]:
    """The user's own classes, without which the model cannot be built."""
    return [target for _, target in targets_in(_needed(description))]


def load_model(name: str | Path, trust: bool = False) -> Model:
    """A run, a checkpoint or a shipped model, as the class that trained it.

    `trust` lets the file name classes other than NosePose's, which are then imported and run.
    """
    path = locate(name)
    checkpoint = load_checkpoint(path)
    if not trust and (foreign := foreign_code(checkpoint.description)):
        raise InputError(
            f"{path}: opening it would run {', '.join(foreign)}; if you trust the file and that "
            "code, add trust=true (for nosepose export, --trust)"
        )
    try:
        return _restored(checkpoint)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _restored(checkpoint: Checkpoint) -> Model:
    description = checkpoint.description
    name = str(description.model.get("name"))
    if not (target := description.model.get(TARGET) or own_targets("model").get(name)):
        raise InputError(f"holds model={name}, which this NosePose does not have")
    kind = class_named(target, Model, "model")  # type: ignore[type-abstract]
    # Building a backbone makes more weights than are kept, but not many times more.
    stored = sum(array.size for array in checkpoint.arrays.values())
    try:
        options, known = kind.arguments_for(description), parameters(kind).keys() - TRAINING_ONLY
        with _at_most(50_000_000 + 8 * stored):
            model = build_model(kind, {k: v for k, v in options.items() if k in known})
    except InputError:
        raise
    except Exception as error:  # a description with parts missing can raise nearly anything
        raise InputError(MISFIT) from error
    model.load(checkpoint)
    return model


@contextmanager
def _at_most(weights: int) -> Iterator[None]:
    """Stop a small file from describing a huge network. Layers register before they fill."""

    def count(_: nn.Module, __: str, parameter: nn.Parameter) -> None:
        nonlocal weights
        weights -= parameter.numel()
        if weights < 0:
            raise InputError(MISFIT)

    with register_module_parameter_registration_hook(count):
        yield


def open_model(name: str | Path, trust: bool = False) -> tuple[Checkpoint, Network]:
    """A run, a checkpoint or an exported file. A shipped model is opened as the tool runs it."""
    path = locate(name, shipped_as=".onnx")
    if path.suffix == ".onnx":
        network = OnnxNetwork(path)
        return Checkpoint.from_parts(network.metadata, {}, path), network
    model = load_model(path, trust)
    return model.checkpoint(), model.predictor()


def open_as(kind: str, name: str, trust: bool = False) -> tuple[Checkpoint, Network]:
    """`kind` is "pose model" or "detector", and says which of the two `shipped` means."""
    if (kind, name) == ("detector", "shipped"):
        name = "shipped_detector"
    checkpoint, network = open_model(name, trust)
    checkpoint.description.require(kind, name)
    return checkpoint, network
