"""What the server holds for each open tab, and its deletion."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

Kind = Literal["uploads", "results", "webcam"]
KINDS: tuple[Kind, ...] = ("uploads", "results", "webcam")


class Upload(NamedTuple):
    name: str
    """As on the visitor's disk. It is only ever shown, never used as a path."""
    path: Path


class Storage:
    """The parts of the server's private folder."""

    def __init__(self, root: Path) -> None:
        self.root, self.uploads = root, root / "uploads"
        self.results = root / "results"
        """The only part that is served, each run under a name that cannot be guessed."""
        for folder in self.uploads, self.results:
            folder.mkdir()


class Job:
    """A folder, and what the page is told of the work that fills it."""

    def __init__(self, parent: Path, number: int = 0) -> None:
        self.number, self.folder = number, parent / secrets.token_hex(16)
        self.started = self.stopped = self.discarded = False
        self.progress: tuple[float, str] | None = None
        """The share that is done, and what is being done."""
        self.html = ""

    def discard(self) -> None:
        self.discarded = True
        shutil.rmtree(self.folder, ignore_errors=True)

    def without_paths(self, fault: object) -> str:
        """The paths of our copies would mean nothing to the visitor."""
        return str(fault).replace(f"{self.folder}{os.sep}", "")

    @contextmanager
    def working(self) -> Iterator[Path]:
        """Discarding waits for no work, so whatever that wrote or held open is deleted after it."""
        try:
            self.folder.mkdir(exist_ok=True)
            yield self.folder
        finally:
            if self.discarded:
                self.discard()


class Visit:
    """One tab's latest job of each kind. The page numbers them, so a late message does no harm."""

    def __init__(self, storage: Storage) -> None:
        self._parents = {k: storage.uploads if k == "uploads" else storage.results for k in KINDS}
        self._jobs = {kind: Job(parent) for kind, parent in self._parents.items()}
        self.uploads: dict[int, Upload] = {}
        """By their place in the drop."""
        self.connection: object = None

    def job(self, kind: Kind, number: int) -> Job | None:
        """A new number discards the job before it. One that has been overtaken has no job."""
        if number > self._jobs[kind].number:
            self._jobs[kind].discard()
            self._jobs[kind] = Job(self._parents[kind], number)
            if kind == "uploads":
                self.uploads = {}
        return self._jobs[kind] if number == self._jobs[kind].number else None

    def discard(self) -> None:
        for job in self._jobs.values():
            job.discard()

    @property
    def state(self) -> dict[Kind, dict[str, Any]]:
        return {
            kind: {"number": job.number, "progress": job.progress, "html": job.html}
            for kind, job in self._jobs.items()
        }
