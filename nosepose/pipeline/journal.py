"""The files that a run has finished, kept beside its table so that the run can be resumed."""

import hashlib
import json
import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from importlib import import_module
from numbers import Real
from pathlib import Path

from nosepose.errors import InputError
from nosepose.files import checked_size, digest, remove_scratch
from nosepose.media.photos import check_photo_file
from nosepose.pipeline.inputs import InputFile
from nosepose.pipeline.predictor import Predictor
from nosepose.results.schema import Row

_SAVE_EVERY = 1.0  # seconds
_LIBRARIES = ("numpy", "cv2", "onnxruntime", "PIL", "pillow_heif", "simplejpeg")
_TABLES = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS files (name PRIMARY KEY, key);
    CREATE TABLE IF NOT EXISTS rows (name, row);
    CREATE INDEX IF NOT EXISTS by_name ON rows (name);
    COMMIT;
"""


class Journal:
    """Each finished file has a key that covers all that its rows depend on, so none is stale.

    Only the thread that opened the journal may save it or take rows from it.
    """

    def __init__(self, database: sqlite3.Connection, predictor: Predictor) -> None:
        model = predictor.model
        plain = {k: v for k, v in vars(model).items() if isinstance(v, str | Real)}
        self._settings = _hash(predictor.options, plain, *map(digest, model.files), _program())
        self._database, self._saved = database, time.monotonic()
        self._finished = dict(database.execute("SELECT name, key FROM files"))
        self.reused: set[InputFile] = set()

    def has(self, file: InputFile) -> bool:
        """Whether an earlier run finished this, and its drawings are still as it left them."""
        key = self._finished.get(ascii(file.name))
        with suppress(InputError):
            if key and key == self._key(file, _stamp(file)):
                self.reused.add(file)
        return file in self.reused

    def rows(self, file: InputFile) -> Iterator[Row]:
        query = "SELECT row FROM rows WHERE name = ? ORDER BY rowid"
        for (row,) in self._database.execute(query, [ascii(file.name)]):
            yield json.loads(row)

    def noting(self, file: InputFile, stamp: str, rows: Iterable[Row]) -> Iterator[Row]:
        """Pass the rows on. They count as finished only once the last has come."""
        name, execute = ascii(file.name), self._database.execute
        if file.is_video:
            self.save()  # a video may take hours
        execute("DELETE FROM files WHERE name = ?", [name])
        execute("DELETE FROM rows WHERE name = ?", [name])
        for row in rows:
            execute("INSERT INTO rows VALUES (?, ?)", [name, json.dumps(row)])
            yield row
        execute("INSERT INTO files VALUES (?, ?)", [name, self._key(file, stamp)])
        if file.is_video or time.monotonic() - self._saved >= _SAVE_EVERY:
            self.save()

    def save(self) -> None:
        self._database.commit()
        self._saved = time.monotonic()

    def _key(self, file: InputFile, stamp: str) -> str:
        drawings = (path.is_file() and digest(path) for path in file.outputs)
        return _hash(self._settings, file, stamp, *drawings)


def stamped(file: InputFile, predictor: Predictor) -> tuple[str, Iterator[Row]]:
    """The file's stamp, taken before the work on it, and its rows: what `noting` takes."""
    if file.is_video:
        rows = predictor.rows(file)  # which only opens it, and so refuses a bad one quickly
        return _stamp(file), rows
    return _stamp(file), predictor.rows(file)


@contextmanager
def resuming(out: Path, predictor: Predictor) -> Iterator[Journal]:
    """The journal of the table `out`. It is deleted once the block succeeds."""
    table = out.resolve()
    path = table.with_name(f".{table.name[:50]}.{_hash(table.name)[:8]}.resume")
    spent = False
    try:
        with closing(_opened(path)) as database:
            remove_scratch([table])
            journal = Journal(database, predictor)
            try:
                yield journal
            except (KeyboardInterrupt, OSError):
                print("Stopped. Run the same command again to resume", file=sys.stderr)
                raise
            else:
                spent = True
            finally:
                if not spent:
                    with suppress(sqlite3.Error):  # on a full disk the last save stands
                        journal.save()
                    spent = not database.execute("SELECT 1 FROM files").fetchone()
        if journal.reused:
            print(f"Resumed: {len(journal.reused)} files were already done", file=sys.stderr)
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


def _stamp(file: InputFile) -> str:
    """By content, since a file can change and keep its size and its date."""
    if file.sequence:
        return _hash(*map(_frame_stamp, file.sequence.paths))
    (checked_size if file.is_video else check_photo_file)(file.path)
    try:
        content = digest(file.path)
    except OSError as error:
        raise InputError(f"{file.path}: cannot be read: {error.strerror}") from None
    return content + import_module("av").__version__ if file.is_video else content


def _frame_stamp(path: Path) -> str | None:
    """A picture that cannot be read costs a sequence only that frame."""
    with suppress(InputError, OSError):
        check_photo_file(path)
        return digest(path)
    return None


@cache
def _program() -> str:
    """Our own code, which in a checkout changes under one version number, and what it runs on."""
    code = sorted(Path(__file__).parents[1].rglob("*.py"))
    versions = [sys.modules[name].__version__ for name in _LIBRARIES]
    return _hash(*map(digest, code), versions)


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
