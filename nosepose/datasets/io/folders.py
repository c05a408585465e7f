"""Finding and reading the files of a dataset that users unpack themselves."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nosepose.datasets.records import fingerprint
from nosepose.errors import InputError
from nosepose.media.photos import find_files


@dataclass(frozen=True)
class UnpackedDataset:
    """A dataset that NosePose may not download."""

    name: str
    expected: str
    """What its folder should hold."""
    obtain: str

    def absent(self, root: Path) -> InputError:
        return InputError(
            f"{root}: no {self.name} here. It cannot be downloaded for you: {self.obtain}, and "
            f"unpack it into that folder, which should then hold {self.expected}"
        )

    @property
    def restore(self) -> str:
        return f"unpack {self.name} again"

    def numbers(self, path: Path, count: int | None = None, skip: int = 0) -> np.ndarray:
        """The numbers in a text file, after `skip` words. Commas and braces count as spaces."""
        words = self.words(path)[skip:]
        try:
            numbers = np.array(words, float)
        except ValueError as error:
            raise self.damaged(path, str(error)) from None
        if not np.isfinite(numbers).all() or (count is not None and count != len(numbers)):
            raise self.damaged(path, f"expected {count or 'only'} finite numbers")
        return numbers

    def words(self, path: Path) -> list[str]:
        try:
            return path.read_text("utf-8-sig").translate(_SEPARATORS).split()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; {self.restore}") from None
        except UnicodeDecodeError:
            raise self.damaged(path, "not text") from None

    def damaged(self, path: Path, problem: str) -> InputError:
        return InputError(f"{path}: {problem}; {self.restore}")


_SEPARATORS = str.maketrans(",{}", "   ")


def files_in(root: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth, since archives unpack into folders of their own."""
    return find_files(root.expanduser(), suffixes)


def by_stem(paths: Iterable[Path]) -> dict[str, Path]:
    """For datasets whose file names are unique. A second copy of a file counts once."""
    found: dict[str, Path] = {}
    for path in paths:
        first = found.setdefault(path.stem, path)
        if first != path and fingerprint(first) != fingerprint(path):
            raise InputError(f"{first} and {path} differ but have the same name; remove one")
    return found
