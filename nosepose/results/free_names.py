"""Names for a run's drawings, plots and tables that clash on no file system."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from nosepose.files import numbered
from nosepose.media.signature import is_drawing


class FreeNames:
    """Hands out each name once, and none of a file that is not `replaceable`.

    `tag` follows each name's stem, before any number.
    """

    def __init__(self, replaceable: Callable[[Path], bool] = is_drawing, tag: str = "") -> None:
        self._replaceable, self._tag = replaceable, tag
        self._taken: set[str] = set()
        self._untried: dict[str, Iterator[Path]] = {}  # so that many namesakes take linear time
        self._real = cache(os.path.realpath)

    def like(self, path: Path) -> Path:
        for name in self._untried.setdefault(str(path), numbered(path, self._tag)):
            folded = self.folded(name)
            if folded not in self._taken and (not os.path.lexists(name) or self._replaceable(name)):
                break
        self._taken.add(folded)
        return name

    def folded(self, path: Path) -> str:
        """Some file systems ignore case, and how an accent is encoded."""
        return unicodedata.normalize("NFD", f"{self._real(path.parent)}/{path.name}").casefold()
