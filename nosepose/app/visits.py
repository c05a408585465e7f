"""What the server holds for each open tab, and its deletion."""

import secrets
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from nosepose.errors import InputError

MOST_FILES = 100
MOST_GIGABYTES = 2


class Upload(NamedTuple):
    name: str
    """As on the visitor's disk. It is only ever shown, never used as a path."""
    path: Path


class Storage:
    """The parts of the server's private folder."""

    def __init__(self, root: Path) -> None:
        self.arrivals = root / "arrivals"
        """Where Gradio puts uploads."""
        self.originals = root / "originals"
        self.results = root / "results"
        """The only part that is served, each run under a name that cannot be guessed."""
        for folder in self.arrivals, self.originals, self.results:
            folder.mkdir()


def new_folder(parent: Path) -> Path:
    folder = parent / secrets.token_hex(16)
    folder.mkdir()
    return folder


class Visit:
    """One tab's latest files and their results."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.uploads: list[Upload] = []
        self._results: Path | None = None
        self._stop = threading.Event()
        self._busy = threading.RLock()  # so that nothing is written after it has been deleted

    def interrupt(self) -> None:
        self._stop.set()

    def clear(self) -> None:
        self.interrupt()
        with self._busy:
            self._delete_results()
            for upload in self.uploads:
                shutil.rmtree(upload.path.parent)
            self.uploads = []

    def keep(self, arrived: Sequence[Upload]) -> None:
        """Take these files out of Gradio's folder, in place of the earlier ones."""
        uploads = {upload.path.resolve(): upload.name for upload in arrived}
        self.interrupt()
        with self._busy:
            self.clear()
            for path, name in uploads.items():
                if not (path.is_relative_to(self._storage.arrivals) and path.is_file()):
                    self.clear()
                    raise InputError(f"{name} did not arrive; drop it again")
                kept = path.rename(new_folder(self._storage.originals) / path.name)
                self.uploads.append(Upload(name, kept))
            if len(uploads) > MOST_FILES:
                self.clear()
                raise InputError(
                    f"{len(uploads)} files are over the limit of {MOST_FILES} at a time; "
                    "use `nosepose predict` for more"
                )

    @contextmanager
    def running(self) -> Iterator[tuple[Path, threading.Event]]:
        """Yield a folder that replaces the earlier results, and the signal to give up."""
        with self._busy:
            self._stop = threading.Event()
            self._delete_results()
            self._results = new_folder(self._storage.results)
            yield self._results, self._stop

    def _delete_results(self) -> None:
        if self._results:
            shutil.rmtree(self._results)
        self._results = None
