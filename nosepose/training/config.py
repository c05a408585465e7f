"""From the config that Hydra composed to the settings of each stage."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
import xxhash
import yaml
from filelock import FileLock, Timeout
from hydra.errors import MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from nosepose.errors import InputError
from nosepose.files import replacing
from nosepose.training.settings import TrainSettings, validate

_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
"""Inside the package once installed, beside it in a checkout."""
CONFIG_FILE = "config.yaml"
MACHINE_OPTIONS = ("threads", "logger", "trainer.accelerator", "trainer.devices", "fit.workers")
"""These say where a run works, not what it learns, so they may change when it resumes."""
HEADER_HINT = "An experiment's very first line must be: # @package _global_"
_DIGEST_FILE = "data.digest"
_LARGEST_CONFIG = 1_000_000

Config = dict[str, Any]


def resolved(config: DictConfig) -> Config:
    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)  # type: ignore[return-value]
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is required: add {error.full_key}=…") from None
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None


def expand(config: DictConfig, overrides: Sequence[str] = ()) -> Config:
    """The training config as plain values, each stage holding the sections that it changes.

    An option among the command line's `overrides` holds for every stage, as its user expects.
    """
    if "experiment" in config:
        raise InputError(f"the experiment's file is empty, or lacks its header. {HEADER_HINT}")
    typed = {override.lstrip("+").partition("=")[0] for override in overrides}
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


def stage_settings(config: Config) -> dict[str, TrainSettings]:
    root = {key: value for key, value in config.items() if key != "stages"}
    if not (stages := config["stages"]):
        raise InputError("stages: there is none; stages=single is the default")
    for name in stages:  # each is a folder's name
        if not re.fullmatch(r"\w[\w -]*", str(name)):
            raise InputError(f"stages: {name!r} is no name for a stage; use letters, digits and _")
    return {str(name): validate(TrainSettings, root | own) for name, own in stages.items()}


def read_config(folder: Path) -> Config:
    """A run's config as plain values. Nothing in it is resolved, imported or expanded."""
    path = folder / CONFIG_FILE
    if not path.is_file():
        raise InputError(f"{folder}: no {CONFIG_FILE}; give the folder that a training wrote to")
    if path.stat().st_size > _LARGEST_CONFIG:
        raise InputError(f"{path}: over {_LARGEST_CONFIG:,} bytes, which no run's config is")
    try:
        text = path.read_text(encoding="utf-8")
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise ValueError("it has a YAML alias")
        if not isinstance(yaml.safe_load(text), dict):
            raise ValueError("it has no options")
        return OmegaConf.to_container(OmegaConf.create(text))  # type: ignore[return-value]
    except (OmegaConfBaseException, RecursionError, ValueError, yaml.YAMLError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: damaged, or not a run's config: {reason}") from None


def claim_folder(folder: Path, config: Config, contents: object = None) -> None:
    """Record the config and a digest of the data's `contents`, unless another run is there."""
    digest, stored = xxhash.xxh3_128_hexdigest(repr(contents).encode()), folder / _DIGEST_FILE
    begun = (folder / CONFIG_FILE).exists()
    if begun and _essentials(read_config(folder)) != _essentials(config):
        raise InputError(
            f"{folder}: holds a run with other settings; choose a new hydra.run.dir, "
            f"or continue that run with resume={folder}"
        )
    if stored.exists() and stored.read_bytes() != digest.encode():
        raise InputError(
            f"{folder}: the photos, labels or starting model have changed since this run began; "
            "train again with a new hydra.run.dir"
        )
    with replacing(stored) as scratch:
        scratch.write_text(digest)
    if not begun:
        with replacing(folder / CONFIG_FILE) as scratch:
            OmegaConf.save(OmegaConf.create(config), scratch)


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another process is training here") from None
    with held:
        yield


def _essentials(value: object, path: str = "") -> object:
    if not isinstance(value, dict):
        return value
    prefix = re.sub(r"^stages\.[^.]+\.", "", path)
    kept = (key for key in value if f"{prefix}{key}" not in MACHINE_OPTIONS)
    return {key: _essentials(value[key], f"{path}{key}.") for key in kept}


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
    del merged["stages"], merged["resume"]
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
        names = ", ".join(sorted(path.stem for path in (CONF / "dataset").glob("*.yaml")))
        raise InputError(f"no dataset {name!r}; choose {names}, or a .csv label table") from None
