"""A run's folder: the config stored in it, and keeping other runs out of it."""

import re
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

CONFIG_FILE = "config.yaml"
MACHINE_OPTIONS = ("threads", "logger", "trainer.accelerator", "trainer.devices", "fit.workers")
"""These say where a run works, not what it learns, so they may change when it resumes."""
_DIGEST_FILE = "data.digest"
_LARGEST_CONFIG = 1_000_000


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


def _essentials(value: object, path: str = "") -> object:
    if not isinstance(value, dict):
        return value
    prefix = re.sub(r"^stages\.[^.]+\.", "", path)
    kept = (key for key in value if f"{prefix}{key}" not in MACHINE_OPTIONS)
    return {key: _essentials(value[key], f"{path}{key}.") for key in kept}
