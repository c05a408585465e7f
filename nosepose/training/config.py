"""From the config that Hydra composed to the settings of each stage."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hydra
import xxhash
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
_DIGEST_FILE = "data.digest"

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
    stages = config["stages"]
    return {name: validate(TrainSettings, root | changes) for name, changes in stages.items()}


def read_config(folder: Path) -> Config:
    if not (folder / CONFIG_FILE).is_file():
        raise InputError(f"{folder}: no {CONFIG_FILE}; give the folder that a training wrote to")
    return resolved(DictConfig(OmegaConf.load(folder / CONFIG_FILE)))


def claim_folder(folder: Path, config: Config, contents: object = None) -> None:
    """Record the config and a digest of the data's `contents`, unless another run is there."""
    digest, stored = xxhash.xxh3_128_hexdigest(repr(contents).encode()), folder / _DIGEST_FILE
    if (folder / CONFIG_FILE).exists() and read_config(folder) != config:
        raise InputError(
            f"{folder}: holds a run with other settings; choose a new hydra.run.dir, "
            f"or continue that run with resume={folder}"
        )
    if stored.exists() and stored.read_text() != digest:
        raise InputError(
            f"{folder}: the photos, labels or starting model have changed since this run began; "
            "train again with a new hydra.run.dir"
        )
    with replacing(stored) as scratch:
        scratch.write_text(digest)
    with replacing(folder / CONFIG_FILE) as scratch:
        OmegaConf.save(OmegaConf.create(config), scratch)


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
