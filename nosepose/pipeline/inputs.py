"""The files that a command line names, and where their drawings go."""

import os
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nosepose.errors import InputError
from nosepose.files import identity
from nosepose.media.photos import PHOTO_SUFFIXES, find_files
from nosepose.media.signature import is_drawing
from nosepose.media.video import VIDEO_SUFFIXES, is_video

_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES
_DRAWN_AS_THEY_ARE = {".jpg", ".jpeg", ".png"}
_LONGEST_STEM = 230  # bytes, which leaves room for a number and a suffix within 255


@dataclass(frozen=True)
class Source:
    path: Path
    drawing: Path | None = None
    plot: Path | None = None
    """A video's angles over time."""

    @property
    def is_video(self) -> bool:
        return is_video(self.path)

    @property
    def name(self) -> str:
        """For the result table. A spreadsheet would take a bare 0012 or 3-4 for a number."""
        bare = self.path.suffix.lower() not in _SUFFIXES and not self.path.anchor
        return "./" * bare + self.path.as_posix()

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.drawing, self.plot) if path]


def gather(arguments: Sequence[Path], draw: Path | None, videos: bool = False) -> list[Source]:
    """Each file once, in order. A drawing replaces nothing but an earlier run's drawing."""
    names: dict[tuple[object, str], tuple[Path, Path]] = {}
    folder_identity = cache(identity)
    for argument in arguments:
        if os.path.isdir(argument):  # noqa: PTH112 (Path.is_dir raises if it may not look)
            files = _files_in(argument, videos)
            found = [(path, Path(*path.parts[len(argument.parts) :])) for path in files]
        else:
            found = [(argument, Path(argument.name or "unnamed"))]
        for path, name in found:
            # Two links to one photo are two entries of a dataset, and each gets its rows.
            names.setdefault((folder_identity(path.parent), path.name), (path, name))
    if draw is None:
        return [Source(path) for path, _ in names.values()]
    if draw.is_file():
        raise InputError(f"--draw {draw} is a file; name a folder")
    free = _FreeNames()
    sources = [_with_drawings(path, draw / name, free) for path, name in names.values()]
    inputs = {identity(source.path) for source in sources}
    for written in (path for source in sources for path in source.outputs):
        if identity(written) in inputs:
            raise InputError(f"--draw {draw} would replace {written}; name another folder")
    return sources


def _files_in(folder: Path, videos: bool) -> list[Path]:
    def unreadable(error: OSError) -> None:
        print(f"Warning: {error.filename}: not searched: {error.strerror}", file=sys.stderr)

    files = find_files(folder, _SUFFIXES if videos else PHOTO_SUFFIXES, unreadable)
    originals = [path for path in files if not is_drawing(path)]
    if not originals:
        kinds = f"photos{' or videos' * videos}{' but our own drawings' * bool(files)}"
        raise InputError(f"{folder}: no {kinds} in this folder or below it")
    return originals


class _FreeNames:
    """Hands out each name once, and none of a file that is not our own drawing."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}  # the last that was put after each name
        self._real = cache(os.path.realpath)

    def like(self, path: Path) -> Path:
        stem = path.stem
        while len(os.fsencode(stem)) > _LONGEST_STEM:
            stem = stem[:-1]
        candidate = path = path.with_stem(stem)
        wanted = self._folded(path)
        while self._folded(candidate) in self._numbers or (
            os.path.lexists(candidate) and not is_drawing(candidate)
        ):
            self._numbers[wanted] = self._numbers.get(wanted, 1) + 1
            candidate = path.with_stem(f"{stem}-{self._numbers[wanted]}")
        self._numbers[self._folded(candidate)] = 1
        return candidate

    def _folded(self, path: Path) -> str:
        """Some file systems ignore case, and how an accent is encoded."""
        return unicodedata.normalize("NFD", f"{self._real(path.parent)}/{path.name}").casefold()


def _with_drawings(path: Path, copy: Path, free: _FreeNames) -> Source:
    kept, otherwise = ({".mp4"}, ".mp4") if is_video(path) else (_DRAWN_AS_THEY_ARE, ".jpg")
    if copy.suffix.lower() not in kept:
        copy = copy.with_name(copy.name + otherwise)
    drawing = free.like(copy)
    if not is_video(path):
        return Source(path, drawing)
    return Source(path, drawing, free.like(drawing.with_suffix(".angles.png")))
