"""The cache's folder: arrays by name, shared between jobs, checked when read, and pruned."""

import hashlib
import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pooch
import xxhash
from filelock import FileLock

from nosepose.errors import InputError
from nosepose.files import replacing

log = logging.getLogger(__name__)

KEEP_DAYS = 30
MAX_BYTES = 20 * 2**30
SAFE_DAYS = 7
"""What was used this recently stays even over MAX_BYTES: a job may be running on it."""
# The user may have chosen a folder that holds other things. A dot starts a killed job's scratch.
_OURS = re.compile(r"(\.[0-9a-f]{8}-)?[0-9a-f]{32}\.(npy|sum|lock)")


def fetch(name: str, build: Callable[[], np.ndarray]) -> np.ndarray:
    """The array stored under `name`, which is built first if it is absent or damaged."""
    folder = Path(os.environ.get("NOSEPOSE_CACHE") or pooch.os_cache("nosepose")).expanduser()
    path = folder / f"{name}.npy"
    with _writing(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds faces
        lock = FileLock(path.with_suffix(".lock")).acquire()
    with lock:
        if (stored := _read(path)) is not None:
            return stored
        array = build()
        with _writing(folder):
            _prune(folder, array.nbytes)
            with replacing(path) as scratch:
                np.save(scratch, array, allow_pickle=False)
                path.with_suffix(".sum").write_bytes(_checksum(scratch))
        return _mapped(path)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write to the cache ({error.strerror or error}); "
            "make room, or set NOSEPOSE_CACHE to another folder"
        ) from error


def _read(path: Path) -> np.ndarray | None:
    if not path.exists():
        return None
    with suppress(OSError):  # another user's file can be read, but not marked as used
        os.utime(path)
    expected = path.with_suffix(".sum")
    with suppress(Exception):  # a damaged header can raise nearly anything
        if not expected.exists() or expected.read_bytes() == _checksum(path):
            return _mapped(path)
    log.warning(f"{path} is damaged; making it again")
    return None


def _mapped(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))


def _checksum(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_64).digest()


def _prune(folder: Path, incoming: int) -> None:
    """Remove what is long unused and then, to make room, what was used longest ago."""
    entries: dict[str, dict[Path, os.stat_result]] = {}
    for path in folder.iterdir():
        if _OURS.fullmatch(path.name):
            with suppress(OSError):  # another job is pruning too
                status = path.stat()
                entries.setdefault(path.stem, {})[path] = status
    total = incoming
    for files in sorted(entries.values(), key=_idle_days):
        total += sum(status.st_size for status in files.values())
        if _idle_days(files) > (SAFE_DAYS if total > MAX_BYTES else KEEP_DAYS):
            with suppress(OSError):  # Windows keeps a file that is in use
                for path in files:
                    path.unlink()


def _idle_days(files: dict[Path, os.stat_result]) -> float:
    return (time.time() - max(status.st_mtime for status in files.values())) / 86400
