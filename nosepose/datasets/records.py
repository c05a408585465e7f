"""What every reader returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import xxhash

from nosepose.errors import InputError
from nosepose.media.photos import read_photo

Box = tuple[float, float, float, float]
Angles = tuple[float, float, float]
SPLITS = ("train", "val", "test")
BOXES, POSES, TAGS = "nose boxes", "poses", "tags"


def fingerprint(path: Path) -> int:
    try:
        return xxhash.xxh3_64_intdigest(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; restore the file") from error


class Picture(Protocol):
    """A photo on disk or a rendered one. `str()` names it for reports."""

    @property
    def fingerprint(self) -> int:
        """64 bits that follow the content, wherever the picture is stored."""

    def pixels(self) -> np.ndarray:
        """The upright H×W×3 uint8 RGB image."""


@dataclass(frozen=True)
class PhotoFile:
    path: Path

    @cached_property
    def fingerprint(self) -> int:
        return fingerprint(self.path)

    def pixels(self) -> np.ndarray:
        return read_photo(self.path)

    def __str__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Record:
    """One nose, or with `box=None` a picture whose noses are not labelled."""

    picture: Picture
    box: Box | None
    angles: Angles = (math.nan, math.nan, math.nan)
    """The yaw, pitch and roll labels; NaN where there is none."""
    pan_tilt: bool = False
    """The labels describe a head that turns and then nods, not our Euler angles."""
    group: str | None = None
    """The person, where known. Splits never share a group or a picture."""
    split: str | None = None
    """One of SPLITS, where the dataset prescribes it."""
    face_box: Box | None = None
    ignored: tuple[Box, ...] = ()
    """Faces in the picture that have no label: neither positives nor negatives."""
    model_labelled: bool = False
    """A model made the box or the angles, in a dataset whose config does not already say so."""
    origin: str = ""
    """The table and row that the record came from, for error messages."""
    supplied: tuple[str, ...] = ()
    """Which of BOXES, POSES and TAGS the shipped models filled in."""

    def supplied_with(self, what: str, **labels: Any) -> "Record":
        """A copy with labels that a shipped model made."""
        return replace(self, **labels, model_labelled=True, supplied=(*self.supplied, what))


def by_picture(records: Sequence[Record]) -> list[list[int]]:
    """The indices of the records, gathered by picture."""
    gathered: dict[Picture, list[int]] = {}
    for index, record in enumerate(records):
        gathered.setdefault(record.picture, []).append(index)
    return list(gathered.values())


def ungrouped(records: Sequence[Record]) -> list[Record]:
    """The records whose picture names no person, so that they can only be split by photo."""
    if not (nameless := [record for record in records if not record.group]):
        return []
    named = {record.picture for record in records if record.group}
    return [record for record in nameless if record.picture not in named]


def records_by_picture(records: Sequence[Record]) -> list[list[Record]]:
    return [[records[index] for index in indices] for indices in by_picture(records)]
