"""Checking files before they are read, and writing them so that an interruption loses nothing."""

import errno
import hashlib
import os
import re
import shutil
import stat
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from nosepose.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SCRATCH_NAME = re.compile(r"(\.[0-9a-f]{8}-)[0-9a-f]{32}(\..*)?")


def checked_size(path: Path, kind: str = "file") -> int:
    """The bytes in a regular file that is not empty. Reading a pipe or a device might never end."""
    try:
        status = path.stat()
    except (FileNotFoundError, ValueError):
        raise InputError(f"{path}: no such {kind}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise InputError(f"{path}: is {what}, not a {kind}")
    if not status.st_size:
        raise InputError(f"{path}: the file is empty")
    return status.st_size


def identity(path: Path) -> object:
    """Equal for any two names of one file, whether they differ by links or by case."""
    with suppress(OSError):
        status = path.stat()
        if status.st_ino:  # some network drives do not number their files
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def digest(path: Path) -> str:
    with path.open("rb", buffering=0) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{_scratch_prefix(path)}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as stream:
            os.fsync(stream.fileno())  # or a power cut could keep the new name but not the bytes
        with suppress(OSError):  # a private file stays private
            shutil.copymode(path, scratch)
        scratch.replace(path)
    except OSError as error:
        unnamed = error.errno in _NO_ROOM and not error.filename
        if unnamed or scratch.name in str(error.filename):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def remove_scratch(paths: Iterable[Path]) -> None:
    """Delete what a killed process left of its attempts at `replacing` these files."""
    prefixes = {(path.parent, _scratch_prefix(path)) for path in paths}
    for folder in {folder for folder, _ in prefixes}:
        with suppress(OSError):
            for left in folder.glob(".*"):
                if (match := _SCRATCH_NAME.fullmatch(left.name)) and (folder, match[1]) in prefixes:
                    left.unlink()


@contextmanager
def writing_text(path: Path) -> Iterator[TextIO]:
    """`replacing` for UTF-8 text; surrogateescape lets file names in other encodings through."""
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream,
    ):
        yield stream


def _scratch_prefix(path: Path) -> str:
    """Stands for the name, which may itself be as long as a name can be."""
    return f".{zlib.crc32(os.fsencode(path.name)):08x}-"
