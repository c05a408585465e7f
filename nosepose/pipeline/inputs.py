"""The files that a run is given, and where their drawings and tables go."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from nosepose.errors import InputError
from nosepose.files import identity, refuse_address
from nosepose.media.photos import PHOTO_SUFFIXES, find_files
from nosepose.media.sequences import PictureSequence, is_numbered
from nosepose.media.signature import is_drawing
from nosepose.media.video import VIDEO_SUFFIXES, Video, is_video
from nosepose.results.free_names import FreeNames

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
    sequence: PictureSequence | None = None
    """If this is no file, but numbered pictures in the folder `path`."""

    @cached_property
    def is_video(self) -> bool:
        return bool(self.sequence) or is_video(self.path)

    @property
    def is_named_a_video(self) -> bool:
        return bool(self.sequence) or self.path.suffix.lower() in VIDEO_SUFFIXES

    @cached_property
    def name(self) -> str:
        """For the result table. A spreadsheet would take a bare 0012 or 3-4 for a number."""
        path = self.original or self.path
        bare = path.suffix.lower() not in _SUFFIXES and bool(path.name) and not path.anchor
        return "./" * bare + path.as_posix()

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.drawing, self.plot) if path]


def gather(
    arguments: Sequence[Path], draw: Path | None, videos: bool = False, fps: float | None = None
) -> list[InputFile]:
    """Each file once, in order. A drawing replaces nothing but an earlier run's drawing.

    With `fps`, each folder's numbered pictures are one video.
    """
    names: dict[tuple[object, str], tuple[Path, Path]] = {}
    folder_identity = cache(identity)
    for argument in arguments:
        refuse_address(argument)
        if os.path.isdir(argument):  # noqa: PTH112 (Path.is_dir raises if it may not look)
            paths = _files_in(argument, videos)
            found = [(path, Path(*path.parts[len(argument.parts) :])) for path in paths]
        else:
            found = [(argument, Path(argument.name or "unnamed"))]
        for path, name in found:
            # Two links to one photo are two entries of a dataset, and each gets its rows.
            names.setdefault((folder_identity(path.parent), path.name), (path, name))
    named = [(InputFile(path), name) for path, name in names.values()]
    if fps is not None:
        named = list(_with_sequences(named, fps))
        if not any(file.sequence for file, _ in named):
            where = f"{arguments[0]}: " if len(arguments) == 1 else ""
            raise InputError(f"{where}no numbered pictures, such as 1.jpg, to read at {fps} fps")
    if draw is None:
        return [file for file, _ in named]
    if draw.is_file():
        raise InputError(f"--draw {draw} is a file; name a folder")
    free = FreeNames()
    files = [_with_drawings(file, draw / name, free) for file, name in named]
    inputs = {identity(path) for path, _ in names.values()}
    for written in (path for file in files for path in file.outputs):
        if identity(written) in inputs:
            raise InputError(f"--draw {draw} would replace {written}; name another folder")
    return files


def one_video(path: Path, fps: float) -> Video:
    """A file, or the numbered pictures of a folder or of the only one below it that has any."""
    if not os.path.isdir(path):  # noqa: PTH112
        return Video(path)
    found = {file.path: file.sequence for file in gather([path], None, True, fps) if file.sequence}
    if path not in found and len(found) > 1:
        raise InputError(f"{path}: {len(found)} folders in it have numbered pictures; name one")
    return Video(found.get(path) or found.popitem()[1])


def table_names(files: Sequence[InputFile], folder: Path) -> list[Path]:
    """A CSV file for each, laid out as they are below the folder that they share."""
    paths = [Path(os.path.abspath(file.path)) for file in files]  # noqa: PTH100 (links keep names)
    try:
        shared = os.path.commonpath([path.parent for path in paths])
    except ValueError:
        raise InputError(f"--out {folder}: give one drive's files at a time") from None
    whole = [folder / (path.relative_to(shared) if path.name else "unnamed") for path in paths]
    short = [p if f.sequence else p.with_suffix("") for p, f in zip(whole, files, strict=True)]
    free = FreeNames(replaceable=lambda _: True)
    uses = Counter(map(free.folded, short))
    chosen = (s if uses[free.folded(s)] == 1 else w for s, w in zip(short, whole, strict=True))
    return [free.like(path.with_name(f"{path.name}.csv")) for path in chosen]


def _with_sequences(
    named: Iterable[tuple[InputFile, Path]], fps: float
) -> Iterator[tuple[InputFile, Path]]:
    """Each sequence takes its first picture's place, and its folder's name."""
    groups: dict[object, list[tuple[InputFile, Path]]] = {}
    for file, name in named:
        is_frame = is_numbered(file.path) and not file.is_video
        groups.setdefault(file.path.parent if is_frame else file, []).append((file, name))
    for folder, members in groups.items():
        file, name = members[0]
        if isinstance(folder, Path):
            sequence = PictureSequence.of(folder, (member.path for member, _ in members), fps)
            file = InputFile(folder, sequence=sequence)
            name = name.parent if name.parent.name else Path(folder.resolve().name or "unnamed")
        yield file, name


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


def _with_drawings(file: InputFile, copy: Path, free: FreeNames) -> InputFile:
    kept, otherwise = ({".mp4"}, ".mp4") if file.is_video else (_DRAWN_AS_THEY_ARE, ".jpg")
    if copy.suffix.lower() not in kept:
        copy = copy.with_name(copy.name + otherwise)
    drawing = free.like(copy)
    plot = free.like(drawing.with_suffix(".angles.png")) if file.is_video else None
    return replace(file, drawing=drawing, plot=plot)
