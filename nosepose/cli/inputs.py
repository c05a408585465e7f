"""The files that a command line names, and where their drawings go."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nosepose.errors import InputError
from nosepose.media.photos import PHOTO_SUFFIXES, find_files
from nosepose.media.signature import is_drawing
from nosepose.media.video import VIDEO_SUFFIXES, is_video

_DRAWN_AS_THEY_ARE = {".jpg", ".jpeg", ".png"}


@dataclass(frozen=True)
class Source:
    path: Path
    drawing: Path | None = None
    plot: Path | None = None
    """A video's angles over time."""

    @property
    def is_video(self) -> bool:
        return is_video(self.path)


def gather(arguments: Sequence[Path], draw: Path | None, videos: bool = False) -> list[Source]:
    """Each file once, in order. A drawing replaces nothing but an earlier run's drawing."""
    names: dict[Path, tuple[Path, Path]] = {}
    for argument in arguments:
        if argument.is_dir():
            files = _files_in(argument, videos)
            found = [(path, path.relative_to(argument)) for path in files]
        else:
            found = [(argument, Path(argument.name))]
        for path, name in found:
            names.setdefault(path.resolve(), (path, name))
    if draw is None:
        return [Source(path) for path, _ in names.values()]
    if draw.is_file():
        raise InputError(f"--draw {draw} is a file; name a folder")
    taken: set[str] = set()
    sources = [_with_drawings(path, draw / name, taken) for path, name in names.values()]
    for source in sources:
        for written in source.drawing, source.plot:
            if written and written.resolve() in names:
                raise InputError(f"--draw {draw} would replace {written}; name another folder")
    return sources


def _files_in(folder: Path, videos: bool) -> list[Path]:
    files = find_files(folder, PHOTO_SUFFIXES | VIDEO_SUFFIXES if videos else PHOTO_SUFFIXES)
    originals = [path for path in files if not is_drawing(path)]
    if not originals:
        kinds = f"photos{' or videos' * videos}{' but our own drawings' * bool(files)}"
        raise InputError(f"{folder}: no {kinds} in this folder or below it")
    return originals


def _with_drawings(path: Path, copy: Path, taken: set[str]) -> Source:
    kept, otherwise = ({".mp4"}, ".mp4") if is_video(path) else (_DRAWN_AS_THEY_ARE, ".jpg")
    if copy.suffix.lower() not in kept:
        copy = copy.with_name(copy.name + otherwise)
    drawing = _unique(copy, taken)
    if not is_video(path):
        return Source(path, drawing)
    return Source(path, drawing, _unique(drawing.with_suffix(".angles.png"), taken))


def _unique(path: Path, taken: set[str]) -> Path:
    candidate, number = path, 1
    # Names are folded because some file systems ignore case.
    while str(candidate).casefold() in taken or (candidate.exists() and not is_drawing(candidate)):
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    taken.add(str(candidate).casefold())
    return candidate
