"""A run's folder: the config stored in it, and keeping other runs out of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash
import yaml
from filelock import FileLock, Timeout
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from nosepose.errors import InputError
from nosepose.files import replacing
from nosepose.training.config import Config
from nosepose.training.runs.upgrading import upgraded

CONFIG_FILE = "config.yaml"
MACHINE_OPTIONS = (
    "threads",
    "trust",
    "logger",
    "optimized_metric",
    "trainer.accelerator",
    "trainer.devices",
    "fit.workers",
)
"""These say where a run works, not what it learns, so they may change when it resumes."""
_DIGEST_FILE = "data.digest"


def read_config(folder: Path) -> Config:
    """A run's config as plain values. Nothing in it is resolved, imported or expanded."""
    path = folder / CONFIG_FILE
    if not path.is_file():
        raise InputError(f"{folder}: no {CONFIG_FILE}; give the folder that a training wrote to")
    try:
        text = path.read_text(encoding="utf-8")
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise ValueError("it has a YAML alias")
        if not isinstance(yaml.safe_load(text), dict):
            raise ValueError("it has no options")
        return upgraded(OmegaConf.to_container(OmegaConf.create(text)))  # type: ignore[arg-type]
    except (OmegaConfBaseException, RecursionError, ValueError, yaml.YAMLError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: damaged, or not a run's config: {reason}") from None


def claim_folder(folder: Path, config: Config, contents: object = None) -> None:
    """Record the config and a digest of the data's `contents`, unless another run is there."""
    digest, stored = xxhash.xxh3_128_hexdigest(repr(contents).encode()), folder / _DIGEST_FILE
    begun = (folder / CONFIG_FILE).exists()
    if begun and _essentials(read_config(folder)) != _essentials(upgraded(config)):
        raise InputError(
            f"{folder}: holds a run with other settings; choose a new hydra.run.dir, "
            f"or continue that run with resume={folder}"
        )
    if stored.exists() and stored.read_bytes() != digest.encode():
        raise InputError(
            f"{folder}: the photos, labels or starting model have changed since this run began; "
            "train again with a new hydra.run.dir"
        )
    if not stored.exists():
        with replacing(stored) as scratch:
            scratch.write_text(digest)
    if not begun:
        with replacing(folder / CONFIG_FILE) as scratch:
            OmegaConf.save(OmegaConf.create(config), scratch)


@contextmanager
def sole_writer(folder: Path, lock_name: str = ".lock") -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / lock_name).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another process is training here") from None
    with held:
        yield


def _essentials(config: Config) -> object:
    """Each stage's options, without the machine's and those that are not set."""

    def kept(value: object, path: str) -> object:
        if not isinstance(value, dict):
            return value
        keys = (
            k for k in value if f"{path}{k}" not in MACHINE_OPTIONS and value[k] not in (None, {})
        )
        return {key: kept(value[key], f"{path}{key}.") for key in keys}

    root = {key: value for key, value in config.items() if key != "stages"}
    stages = config.get("stages") or {"": {}}
    return [(name, kept(root | own, "")) for name, own in stages.items()]
