"""The files that a run is given, and where their drawings go."""

import os
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from nosepose.errors import InputError
from nosepose.files import identity, numbered
from nosepose.media.photos import PHOTO_SUFFIXES, find_files
from nosepose.media.signature import is_drawing
from nosepose.media.video import VIDEO_SUFFIXES, is_video

_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES
_DRAWN_AS_THEY_ARE = {".jpg", ".jpeg", ".png"}


@dataclass(frozen=True)
class InputFile:
    path: Path
    drawing: Path | None = None
    plot: Path | None = None
    """A video's angles over time."""
    original: Path | None = None
    """What the user calls it, if `path` is our own copy."""

    @cached_property
    def is_video(self) -> bool:
        return is_video(self.path)

    @cached_property
    def name(self) -> str:
        """For the result table. A spreadsheet would take a bare 0012 or 3-4 for a number."""
        path = self.original or self.path
        bare = path.suffix.lower() not in _SUFFIXES and not path.anchor
        return "./" * bare + path.as_posix()

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.drawing, self.plot) if path]


def gather(arguments: Sequence[Path], draw: Path | None, videos: bool = False) -> list[InputFile]:
    """Each file once, in order. A drawing replaces nothing but an earlier run's drawing."""
    names: dict[tuple[object, str], tuple[Path, Path]] = {}
    folder_identity = cache(identity)
    for argument in arguments:
        if os.path.isdir(argument):  # noqa: PTH112 (Path.is_dir raises if it may not look)
            paths = _files_in(argument, videos)
            found = [(path, Path(*path.parts[len(argument.parts) :])) for path in paths]
        else:
            found = [(argument, Path(argument.name or "unnamed"))]
        for path, name in found:
            # Two links to one photo are two entries of a dataset, and each gets its rows.
            names.setdefault((folder_identity(path.parent), path.name), (path, name))
    if draw is None:
        return [InputFile(path) for path, _ in names.values()]
    if draw.is_file():
        raise InputError(f"--draw {draw} is a file; name a folder")
    free = _FreeNames()
    files = [_with_drawings(path, draw / name, free) for path, name in names.values()]
    inputs = {identity(file.path) for file in files}
    for written in (path for file in files for path in file.outputs):
        if identity(written) in inputs:
            raise InputError(f"--draw {draw} would replace {written}; name another folder")
    return files


def _files_in(folder: Path, videos: bool) -> list[Path]:
    def unreadable(error: OSError) -> None:
        print(f"Warning: {error.filename}: not searched: {error.strerror}", file=sys.stderr)

    files = find_files(folder, _SUFFIXES if videos else PHOTO_SUFFIXES, unreadable)
    files = [path for path in files if videos or not is_video(path)]  # a GIF may be either
    originals = [path for path in files if not is_drawing(path)]
    if not originals:
        kinds = f"photos{' or videos' * videos}{' but our own drawings' * bool(files)}"
        raise InputError(f"{folder}: no {kinds} in this folder or below it")
    return originals


class _FreeNames:
    """Hands out each name once, and none of a file that is not our own drawing."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._untried: dict[str, Iterator[Path]] = {}  # so that many namesakes take linear time
        self._real = cache(os.path.realpath)

    def like(self, path: Path) -> Path:
        for name in self._untried.setdefault(str(path), numbered(path)):
            folded = self._folded(name)
            if folded not in self._taken and (not os.path.lexists(name) or is_drawing(name)):
                break
        self._taken.add(folded)
        return name

    def _folded(self, path: Path) -> str:
        """Some file systems ignore case, and how an accent is encoded."""
        return unicodedata.normalize("NFD", f"{self._real(path.parent)}/{path.name}").casefold()


def _with_drawings(path: Path, copy: Path, free: _FreeNames) -> InputFile:
    video = is_video(path)
    kept, otherwise = ({".mp4"}, ".mp4") if video else (_DRAWN_AS_THEY_ARE, ".jpg")
    if copy.suffix.lower() not in kept:
        copy = copy.with_name(copy.name + otherwise)
    drawing = free.like(copy)
    if not video:
        return InputFile(path, drawing)
    return InputFile(path, drawing, free.like(drawing.with_suffix(".angles.png")))
