"""The files that a command line names, and where their drawings go."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nosepose.errors import InputError
from nosepose.media.photos import find_photos

_DRAWN_AS_THEY_ARE = {".jpg", ".jpeg", ".png"}


@dataclass(frozen=True)
class Source:
    path: Path
    drawing: Path | None


def gather(arguments: Sequence[Path], draw: Path | None) -> list[Source]:
    """Each file once, in order. No drawing lands on an input or on another drawing."""
    names: dict[Path, tuple[Path, Path]] = {}
    for argument in arguments:
        if argument.is_dir():
            files = _files_in(argument, draw)
            found = [(path, path.relative_to(argument)) for path in files]
        else:
            found = [(argument, Path(argument.name))]
        for path, name in found:
            names.setdefault(path.resolve(), (path, name))
    if draw is None:
        return [Source(path, None) for path, _ in names.values()]
    taken: set[str] = set()
    sources = [Source(path, _unique(draw / name, taken)) for path, name in names.values()]
    for source in sources:
        if source.drawing and source.drawing.resolve() in names:
            raise InputError(f"--draw {draw} would replace {source.drawing}; name another folder")
    return sources


def _files_in(folder: Path, draw: Path | None) -> list[Path]:
    files = find_photos(folder)
    if draw and folder.resolve() in draw.resolve().parents:  # leave out an earlier run's drawings
        files = [path for path in files if draw.resolve() not in path.resolve().parents]
    if not files:
        raise InputError(f"{folder}: no photos in this folder or below it")
    return files


def _unique(path: Path, taken: set[str]) -> Path:
    if path.suffix.lower() not in _DRAWN_AS_THEY_ARE:
        path = path.with_name(f"{path.name}.jpg")
    candidate, number = path, 1
    while str(candidate).casefold() in taken:  # some file systems ignore case
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    taken.add(str(candidate).casefold())
    return candidate
