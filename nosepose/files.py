"""Checking files before they are read, and writing them so that an interruption loses nothing."""

import errno
import hashlib
import itertools
import os
import re
import shutil
import stat
import threading
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from nosepose.errors import InputError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
ONLY_CAMERAS = (
    "only `nosepose camera` and `track` read cameras, as in rtsp://USER:PASSWORD@HOST/PATH"
)
_SCRATCH_NAME = re.compile(r"(\.[0-9a-f]{8}-)[0-9a-f]{32}(\..*)?")
# Also as it is mistyped: a scheme, a login that is no drive letter, or a password as a parameter.
_ADDRESS = re.compile(r"(?i)\s*([a-z][a-z0-9+.-]+:[/\\]|[^:]{2,}:.*@|.*[?&_](pwd|pass\w*)=)")
_LONGEST_STEM = 230  # bytes, which leaves room for a number and a suffix within 255
_SYNC_EVERY = 0.5  # seconds

Check = Callable[[], object] | None
"""Raises InputError if a file may no longer be replaced."""


def checked_size(path: Path, kind: str = "file") -> int:
    """The bytes in a regular file that is not empty. Reading a pipe or a device might never end."""
    refuse_address(path, kind)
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


def refuse_address(path: Path, kind: str = "file") -> None:
    """For one that is given in a file's place. It is not repeated if it might hold a password."""
    if _ADDRESS.match(text := str(path)) and not os.path.lexists(path):
        name = "the address" if may_hold_secret(text) else text
        raise InputError(f"{name}: no such {kind}; {ONLY_CAMERAS}")


def may_hold_secret(address: str) -> bool:
    return bool(re.search("[@?=;]", address))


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


def numbered(path: Path, tag: str = "") -> Iterator[Path]:
    """The name with `tag` after its stem, then with -2, -3 and so on. None is too long."""
    stem = path.stem
    while len(os.fsencode(stem)) > _LONGEST_STEM:
        stem = stem[:-1]
    yield path.with_stem(stem + tag)
    yield from (path.with_stem(f"{stem}{tag}-{number}") for number in itertools.count(2))


def beside(path: Path) -> Path:
    """A free name for what is to replace `path`, as in poses-new.csv."""
    return next(name for name in numbered(path, "-new") if not os.path.lexists(name))


@contextmanager
def replacing(path: Path, check: Check = None) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{_scratch_prefix(path)}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as stream:
            os.fsync(stream.fileno())  # or a power cut could keep the new name but not the bytes
    except BaseException as error:
        with suppress(OSError):
            scratch.unlink()
        if isinstance(error, OSError):
            unnamed = error.errno in NO_ROOM and not error.filename
            if unnamed or scratch.name in str(error.filename):
                raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    put_in_place(scratch, path, check)


def put_in_place(finished: Path, path: Path, check: Check = None) -> None:
    """If that fails, as while Excel has `path` open, the error says where the file is kept."""
    with suppress(OSError):  # a private file stays private
        shutil.copymode(path, finished)
    try:
        if check:
            check()
        finished.replace(path)
    except (InputError, OSError) as error:
        if _SCRATCH_NAME.fullmatch(finished.name):
            with suppress(OSError):
                finished = finished.rename(beside(path))
        kept = f"The new file is kept as {finished}"
        if isinstance(error, InputError):
            raise InputError(f"{error}. {kept}") from None
        raise OSError(f"{path}: cannot be replaced: {error.strerror}. {kept}") from error


@contextmanager
def growing(
    path: Path, ending: bytes = b"", like: Path | None = None
) -> Iterator[Callable[[bytes], None]]:
    """Yield `append(data)` for a new file, which outlasts a kill, a power cut or a full disk.

    Each piece is there whole or not at all, and `ending` follows the last. The file has the
    permissions of `like`, and is deleted if it stays empty.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    size, closed = 0, threading.Event()

    def append(data: bytes) -> None:
        nonlocal size
        try:
            stream.seek(size)
            left = data + ending
            while left:
                left = left[stream.write(left) :]
            size += len(data)
        except OSError as error:
            with suppress(OSError):
                stream.truncate(stream.seek(size))
                stream.write(ending)
            kept = "what came before is kept in it" if size else "nothing could be written"
            raise OSError(f"{path}: {error.strerror}; {kept}") from error

    def keep_synced() -> None:
        last = False
        while not last:
            last = closed.wait(_SYNC_EVERY)
            with suppress(OSError):  # not every file system can
                os.fsync(stream.fileno())

    with path.open("xb", buffering=0) as stream:
        with suppress(OSError):
            shutil.copymode(like or path, path)
        syncing = threading.Thread(target=keep_synced, daemon=True)  # a slow disk holds up no frame
        syncing.start()
        try:
            yield append
        finally:
            closed.set()
            syncing.join()
            stream.close()
            if not size:
                path.unlink(missing_ok=True)


def remove_scratch(paths: Iterable[Path]) -> None:
    """Delete what a killed process left of its attempts at `replacing` these files."""
    prefixes = {(path.parent, _scratch_prefix(path)) for path in paths}
    for folder in {folder for folder, _ in prefixes}:
        with suppress(OSError):
            for left in folder.glob(".*"):
                if (match := _SCRATCH_NAME.fullmatch(left.name)) and (folder, match[1]) in prefixes:
                    left.unlink()


@contextmanager
def writing_text(path: Path, check: Check = None) -> Iterator[TextIO]:
    """`replacing` for UTF-8 text; surrogateescape lets file names in other encodings through."""
    with (
        replacing(path, check) as scratch,
        scratch.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream,
    ):
        yield stream


def _scratch_prefix(path: Path) -> str:
    """Stands for the name, which may itself be as long as a name can be."""
    return f".{zlib.crc32(os.fsencode(path.name)):08x}-"
