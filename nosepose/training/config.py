"""From the config that Hydra composed to plain values for each stage."""

from collections.abc import Sequence
from typing import Any

import hydra
from hydra.errors import MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from nosepose.errors import InputError
from nosepose.settings import group_files

HEADER_HINT = "An experiment's very first line must be: # @package _global_"
_WHOLE_JOB = ("init", "threads", "logger", "optimized_metric")

Config = dict[str, Any]


def resolved(config: DictConfig) -> Config:
    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)  # type: ignore[return-value]
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is required: add {error.full_key}=…") from None
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None


def split_override(override: str) -> tuple[str, str]:
    """The option and the value of a command line's KEY=VALUE or +KEY=VALUE."""
    key, _, value = override.lstrip("+").partition("=")
    return key, value


def unknown_dataset(name: object) -> InputError:
    names = ", ".join(group_files("dataset"))
    return InputError(f"no dataset {name!r}; choose {names}, or a .csv label table")


def expand(config: DictConfig, overrides: Sequence[str] = ()) -> Config:
    """The training config as plain values, each stage holding the sections that it changes.

    An option among the command line's `overrides` holds for every stage, as its user expects.
    """
    if "experiment" in config:
        raise InputError(f"the experiment's file is empty, or lacks its header. {HEADER_HINT}")
    typed = {key for key, _ in map(split_override, overrides)}
    for key in ("max_steps", "max_epochs"):
        if "fit.steps" in typed and config.trainer.get(key) is not None:
            raise InputError(f"fit.steps and trainer.{key} both set the length; give only one")
    _check_stages(config.stages)
    root = _overridden(config, {})
    stages = {
        name: _overridden(config, _yielding(resolved(stage), typed, f"stages.{name}"))
        for name, stage in config.stages.items()
    }
    changes = {
        name: {key: value for key, value in stage.items() if value != root.get(key)}
        for name, stage in stages.items()
    }
    return root | {"stages": changes}


def _check_stages(stages: DictConfig) -> None:
    for later, (name, stage) in enumerate(reversed(list(stages.items()))):
        if not isinstance(stage, DictConfig):
            raise InputError(f"stages.{name!s}: give the options that it changes, or {{}}")
        if later and stage.get("folds"):
            raise InputError(f"stages.{name!s}.folds: only the last stage has folds; give folds=")
        if keys := [key for key in _WHOLE_JOB if key in stage]:
            raise InputError(f"stages.{name!s}.{keys[0]}: a job has only one; give {keys[0]}=")


def _yielding(stage: Config, typed: set[str], prefix: str) -> Config:
    """The stage without its file's values for options that were typed."""
    for section, options in stage.items():
        for key in list(options) if isinstance(options, dict) else ():
            if f"{section}.{key}" in typed and f"{prefix}.{section}.{key}" not in typed:
                del options[key]
    return stage


def _overridden(config: DictConfig, changes: Config) -> Config:
    merged = config.copy()
    OmegaConf.set_struct(merged, False)
    del merged["stages"], merged["resume"], merged["trust"]
    if isinstance(changes.get("dataset"), str):
        merged.dataset = _dataset(changes.pop("dataset"))
    merged.merge_with(changes)
    mix = [merged.mix] if isinstance(merged.mix, str) else merged.mix or []
    merged.mix = [_dataset(name) for name in mix]
    merged.test_on = merged.test_on and _dataset(merged.test_on)
    return resolved(merged)


def _dataset(name: object) -> Config:
    """The section for a dataset's name, or for the path of a label table."""
    if str(name).lower().endswith(".csv"):
        return _dataset("csv") | {"table": name}
    try:
        return OmegaConf.to_container(hydra.compose(f"dataset/{name}").dataset)  # type: ignore[return-value]
    except MissingConfigException:
        raise unknown_dataset(name) from None
