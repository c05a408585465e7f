"""The classes and functions that a config names with `_target_`."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import hydra
from hydra.errors import InstantiationException
from omegaconf import OmegaConf

from nosepose.errors import InputError
from nosepose.settings import group_files

TARGET = "_target_"
Kind = TypeVar("Kind")


def is_target(value: object) -> bool:
    return isinstance(value, dict) and TARGET in value


def targets_in(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each `_target_` at any depth, after the option that holds it."""
    if isinstance(value, dict) and TARGET in value:
        yield path, str(value[TARGET])
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from targets_in(inner, f"{path}.{key}".lstrip("."))


def own_targets(group: str) -> dict[str, str]:
    """The outermost `_target_` in each of our own config files in `group`."""
    files = {name: OmegaConf.load(path) for name, path in group_files(group).items()}
    found = {name: [*targets_in(OmegaConf.to_container(file))] for name, file in files.items()}
    return {name: targets[0][1] for name, targets in found.items() if targets}


def class_named(target: str, base: type[Kind], option: str) -> type[Kind]:
    reach(target)
    try:
        found = hydra.utils.get_object(target)
    except (ImportError, ValueError) as error:
        raise InputError(f"{option}: cannot import {target}: {_cause(error)}") from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{option}: {target} is not a {base.__name__}")
    return found


def instantiate(config: dict[str, Any], option: str, **arguments: Any) -> Any:
    for _, target in targets_in(config):
        reach(target)
    try:
        return hydra.utils.instantiate(config, _convert_="all", **arguments)
    except InstantiationException as error:
        raise InputError(f"{option}: cannot make {config[TARGET]}: {_cause(error)}") from None


def reach(target: str) -> None:
    """Let `nosepose train` find a file in the working directory, as `python train.py` does."""
    if (module := target.partition(".")[0]).isidentifier() and not find_spec(module):
        sys.path.append(str(Path.cwd()))


def _cause(error: BaseException) -> str:
    return str(_cause(error.__cause__) if error.__cause__ else error)
