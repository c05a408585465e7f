"""Numbered pictures as the frames of one video."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np

from nosepose.errors import InputError
from nosepose.media.photos import PHOTO_SUFFIXES, read_photo

_NUMBER = re.compile(r"\d+")
_SLOWEST, _FASTEST = 0.001, 50_000  # frames a second that a drawn video's clock can hold
_MOST_NAMED = 5


def is_numbered(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES and bool(_NUMBER.search(path.stem))


@dataclass(frozen=True)
class PictureSequence:
    """Some of one folder's pictures, evenly spaced in time."""

    folder: Path
    paths: tuple[Path, ...]
    fps: float

    @classmethod
    def of(cls, folder: Path, paths: Iterable[Path], fps: float) -> "PictureSequence":
        """In natural order: 2 comes before 10."""
        if not isinstance(fps, Real) or not _SLOWEST <= float(fps) <= _FASTEST:
            raise InputError(f"fps is {fps!r}; give {_SLOWEST} to {_FASTEST:,} frames a second")
        return cls(folder, tuple(sorted(paths, key=lambda p: (_numbers(p), p.name))), float(fps))

    def check(self) -> None:
        """Two series, such as colour and depth, or two copies of a frame, make no one video."""
        for one, other in pairwise(self.paths):
            if _pattern(one) != _pattern(other) or _numbers(one) == _numbers(other):
                raise InputError(
                    f"{self.folder}: {one.name} and {other.name} are not frames of one series; "
                    "give each series a folder of its own, or name the pictures of one"
                )
        if gap := self._gap():
            print(f"Warning: {gap}", file=sys.stderr)

    def _gap(self) -> str | None:
        """Words for the first break in a count that mostly runs evenly."""
        counts = [c for c in zip(*map(_numbers, self.paths), strict=True) if len(set(c)) > 1]
        if len(counts) != 1:  # as in times of day
            return None
        steps = [later - earlier for earlier, later in pairwise(counts[0])]
        usual = median_low(steps)
        odd = [index for index, step in enumerate(steps) if step != usual]
        if not 0 < len(odd) <= len(steps) // 2:
            return None
        one, other = self.paths[odd[0] : odd[0] + 2]
        return (
            f"{self.folder}: the numbers jump from {one.name} to {other.name}; "
            "the pictures are taken as evenly spaced all the same"
        )


class Picture(NamedTuple):
    position: int
    rgb: np.ndarray
    key_frame: bool = True
    is_corrupt: bool = False


class _Unread:
    """A sequence's `Damage`."""

    def __init__(self) -> None:
        self.faults: list[str] = []

    def note_picture(self, *_: object) -> None:
        pass

    @property
    def spans(self) -> list[str]:
        more = len(self.faults) - _MOST_NAMED
        return [f"at {fault}" for fault in self.faults[:_MOST_NAMED]] + [f"{more} more"] * (
            more > 0
        )


class SequenceReader:
    """A `Decoder` for a sequence. A picture that cannot be read is left out, and keeps its time."""

    NO_MARK = -1
    origin = 0.0
    decoding_times = False

    def __init__(self, sequence: PictureSequence) -> None:
        self._paths, self._start = sequence.paths, 0
        self.rate, self.duration = sequence.fps, len(sequence.paths) / sequence.fps
        self.damage = _Unread()

    def close(self) -> None:
        pass

    def pictures(self) -> Iterator[Picture]:
        for position in range(self._start, len(self._paths)):
            try:
                rgb = read_photo(self._paths[position])
            except InputError as fault:
                self.damage.faults.append(str(fault))
            else:
                yield Picture(position, rgb)

    def seconds(self, picture: Picture) -> float:
        return picture.position / self.rate

    def mark(self, picture: Picture) -> int:
        return picture.position

    def seek(self, mark: int) -> bool:
        self._start = mark
        return True

    def rgb(self, picture: Picture) -> np.ndarray:
        return picture.rgb


def _numbers(path: Path) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(path.stem)]


def _pattern(path: Path) -> list[str]:
    return _NUMBER.split(path.stem.casefold())
