"""The files that a run has finished, kept beside its table so that the run can be resumed."""

import hashlib
import json
import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import nosepose
from nosepose.api import NosePose
from nosepose.errors import InputError
from nosepose.files import digest, remove_scratch
from nosepose.pipeline.inputs import Source
from nosepose.results.presentation import Row

_SAVE_EVERY = 1.0  # seconds
_LIBRARIES = ("numpy", "cv2", "onnxruntime", "PIL", "pillow_heif", "simplejpeg")
_TABLES = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS finished (key PRIMARY KEY, drawings);
    CREATE TABLE IF NOT EXISTS results (key, row);
    CREATE INDEX IF NOT EXISTS by_key ON results (key);
    COMMIT;
"""


class Journal:
    """Rows are filed under a key that covers all that they depend on, so none is ever stale.

    Any thread may call `key` and `has`; only the one that opened the journal may call the rest.
    """

    def __init__(self, database: sqlite3.Connection, settings: object) -> None:
        self._database, self._settings = database, repr((settings, _program()))
        self._finished = dict(database.execute("SELECT key, drawings FROM finished"))
        self._saved = time.monotonic()
        self.reused = 0

    def key(self, source: Source) -> str:
        """By content, since a file can change and keep its size and its date."""
        try:
            content = digest(source.path)
        except OSError as error:
            raise InputError(f"{source.path}: cannot be read: {error.strerror}") from None
        codecs = sys.modules["av"].__version__ if source.is_video else None
        return _hash(self._settings, source, content, codecs)

    def has(self, key: str, source: Source) -> bool:
        """Whether an earlier run finished this, and its drawings are still as it left them."""
        return key in self._finished and self._finished[key] == _drawings(source)

    def rows(self, key: str) -> Iterator[Row]:
        self.reused += 1
        query = "SELECT row FROM results WHERE key = ? ORDER BY rowid"
        return (json.loads(row) for (row,) in self._database.execute(query, [key]))

    def noting(self, key: str, source: Source, rows: Iterable[Row]) -> Iterator[Row]:
        """Pass the rows on. They count as finished only once the last has come."""
        if source.is_video:
            self.save()  # a video may take hours
        self._database.execute("DELETE FROM finished WHERE key = ?", [key])
        self._database.execute("DELETE FROM results WHERE key = ?", [key])
        for row in rows:
            self._database.execute("INSERT INTO results VALUES (?, ?)", [key, json.dumps(row)])
            yield row
        self._database.execute("INSERT INTO finished VALUES (?, ?)", [key, _drawings(source)])
        if source.is_video or time.monotonic() - self._saved >= _SAVE_EVERY:
            self.save()

    def save(self) -> None:
        self._database.commit()
        self._saved = time.monotonic()


@contextmanager
def resuming(
    out: Path | None, sources: Sequence[Source], model: NosePose, settings: object
) -> Iterator[Journal | None]:
    """The journal of the table `out`, if there is a table. It is deleted once the block succeeds.

    The `repr` of `settings` must cover every option that changes a row or a drawing.
    """
    if out is None:
        remove_scratch(path for source in sources for path in source.outputs)
        yield None
        return
    table = out.resolve()
    path = table.with_name(f".{table.name[:50]}.{_hash(table.name)[:8]}.resume")
    spent = False
    try:
        with closing(_opened(path)) as database:
            remove_scratch([table, *(path for source in sources for path in source.outputs)])
            journal = Journal(database, (settings, *map(digest, model.files)))
            try:
                yield journal
            except (KeyboardInterrupt, OSError):
                print("Stopped. Run the same command again to resume", file=sys.stderr)
                raise
            else:
                spent = True
            finally:
                if not spent:
                    _save_if_possible(journal)
                    spent = not database.execute("SELECT 1 FROM finished").fetchone()
        if journal.reused:
            print(f"Resumed: {journal.reused} files were already done", file=sys.stderr)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise InputError(f"--out {out}: another run is writing it") from None
        raise OSError(
            f"{path}: cannot keep the progress ({error}). Make room and run again to resume, "
            "or delete that file to start afresh"
        ) from error
    finally:
        if spent:
            path.unlink(missing_ok=True)


def _opened(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():  # closing a file drops the locks that this process has on it
        path.touch(0o600)
    database = sqlite3.connect(path, timeout=0)
    try:
        database.executescript(_TABLES)
    except sqlite3.Error:
        database.close()
        raise
    return database


def _save_if_possible(journal: Journal) -> None:
    with suppress(sqlite3.Error):  # on a full disk the last save stands
        journal.save()


def _drawings(source: Source) -> str:
    return _hash(*(path.is_file() and digest(path) for path in source.outputs))


@cache
def _program() -> str:
    """Our own code, which in a checkout changes under one version number, and what it runs on."""
    code = sorted(Path(nosepose.__file__).parent.rglob("*.py"))
    versions = [sys.modules[name].__version__ for name in _LIBRARIES]
    return _hash(*map(digest, code), versions)


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
