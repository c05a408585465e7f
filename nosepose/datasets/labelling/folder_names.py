"""People and splits, from the folders in which a user has sorted photos."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from nosepose.datasets.io.group_column import folded
from nosepose.datasets.io.split_column import SPLIT_WORDS

_KIND = r"(images?|imgs?|photos?|pictures?|pics|frames?|faces?|crops?|data|set)"
_SPLIT = re.compile(rf"({'|'.join(SPLIT_WORDS)})([\s_-]*{_KIND})?")
_DIRECTION = r"(left|right|up|down|front|frontal|cent(er|re)|profile|side)"
# Taken for people, these would promise a split by person that puts everyone on both sides.
_NOT_A_PERSON = re.compile(
    rf"({_KIND}|jpe?g|png|raw|rgb|colou?r|depth|misc|others?|unsorted|unknown|new folder"
    r"|session|day|week|visit|take|trial|batch|part|camera|indoors?|outdoors?)[\s_(-]*\d*\)?"
    r"|(cam|view)[\s_-]*\d+"
    rf"|((half|slight|full)[\s_-]*)?{_DIRECTION}([\s_-]*({_DIRECTION}|\d+))?"
    r"|(yaw|pitch|roll|pan|tilt|pose|angle)[\s_]*[+-]?\d+|[+-]\d+"
    r"|(19|20)\d\d[-_.]?(0[1-9]|1[0-2])[-_.]?[0-3]\d|(19|20)\d\d[-_.](0[1-9]|1[0-2])"
    r"|dcim|\d{3}_?(apple|canon|nikon|msdcf|olymp|gopro|media|andro|fuji|pana)"
)
_NEGATIVE = re.compile(r"-\d+")
_NUMBER = re.compile(r"[+-]?\d+")


@dataclass(frozen=True)
class FolderLabels:
    groups: dict[Path, str]
    """For each folder whose photos show a known person."""
    splits: dict[Path, str]
    leaking: bool
    """The folders put a person in two splits, so `splits` is left empty."""

    @classmethod
    def of(cls, photos: Iterable[Path]) -> "FolderLabels":
        """The person is the outermost folder that tells photos apart and may be a name.

        So a person's sessions stay together, and so do their folders under train and test.
        """
        below = _below_common({photo.parent for photo in photos})
        splits = _splits(below)
        names = {
            folder: [name for name in path if not (splits and split_named(name))]
            for folder, path in below.items()
        }
        groups = _people(names)
        sides = {(folded(groups[folder]), splits[folder]) for folder in groups.keys() & splits}
        leaking = len(sides) > len({person for person, _ in sides})
        return cls(groups, {} if leaking else splits, leaking)

    def cells(self, photo: Path) -> dict[str, str | None]:
        return {"group": self.groups.get(photo.parent), "split": self.splits.get(photo.parent)}

    def notes(self) -> list[str]:
        people = sorted({folded(name): name for name in self.groups.values()}.values())
        listed = ", ".join(people[:3]) + ", …" * (len(people) > 3)
        lines = [
            f"Took {len(people)} folders for people ({listed}); correct `group` if they are not"
            if people
            else "No folders tell people apart; fill in `group`, or the split will be by photo"
        ]
        if self.splits:
            lines.append("Took `split` from the folders' names")
        if self.leaking:
            lines.append("Left `split` empty, as the folders put a person in two splits")
        return lines


def split_named(folder: str) -> str | None:
    match = _SPLIT.fullmatch(folder.lower())
    return SPLIT_WORDS[match[1]] if match else None


def _below_common(folders: set[Path]) -> dict[Path, Sequence[str]]:
    # Not resolved: a link's own name is the one that the user chose.
    paths = {folder: Path(os.path.abspath(folder)).parts for folder in folders}  # noqa: PTH100
    levels = zip(*paths.values(), strict=False)
    common = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {folder: path[common:] for folder, path in paths.items()}


def _splits(paths: dict[Path, Sequence[str]]) -> dict[Path, str]:
    """Nothing unless there is a folder to train on and another: Val may be a person."""
    splits = {
        folder: split
        for folder, path in paths.items()
        if (split := next(filter(None, map(split_named, path)), None))
    }
    return splits if set(splits.values()) > {"train"} else {}


def _people(paths: dict[Path, list[str]]) -> dict[Path, str]:
    # Beside -30, a folder named 30 is an angle.
    angles = any(_NEGATIVE.fullmatch(name) for path in paths.values() for name in path)

    def may_be_person(name: str) -> bool:
        return not (_NOT_A_PERSON.fullmatch(name.lower()) or (angles and _NUMBER.fullmatch(name)))

    left = {f: names for f, path in paths.items() if (names := list(filter(may_be_person, path)))}
    while len({folded(names[0]) for names in left.values()}) == 1:  # a wrapping folder
        left = {folder: names[1:] for folder, names in left.items() if names[1:]}
    return {folder: names[0] for folder, names in left.items()}
