"""The result table as CSV or JSON, in a file or on standard output."""

import csv
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from nosepose.errors import InputError
from nosepose.files import beside, growing, identity, put_in_place, writing_text
from nosepose.results import openface
from nosepose.results.schema import ALL_COLUMNS, CORE_COLUMNS, POINT_COLUMNS, Schema
from nosepose.results.tables import TableRow, plain, write_csv
from nosepose.results.terminal import print_tables, printable, showing_latest

TABLE_SUFFIXES = (".csv", ".json")
_FIRST_ROW = 50_000  # characters, at most
_PADDED_NUMBER = re.compile(r"^\d+,\d+,\d+\.\d\d0,", re.MULTILINE)  # as only OpenFace writes a time
_ALL_OPENFACE_COLUMNS = Schema(True, True, True, format="openface").columns_for(sources=2)

Write = Callable[[Sequence[TableRow]], None]


def check_destination(
    out: Path | None,
    inputs: Iterable[Path] = (),
    *,
    columns: Sequence[str] = (),
    option: str = "--out",
) -> None:
    """A result table replaces nothing but an earlier one, to which nobody has added a column.

    Another kind of table names its `columns`, and replaces only one that has the same.
    """
    if out is None:
        return
    if identity(out) in map(identity, inputs):
        raise InputError(f"{option} {out} is also an input; name another file")
    if out.suffix.lower() not in TABLE_SUFFIXES or (os.path.lexists(out) and not _is_file(out)):
        raise InputError(f"{option} {out}: name a file that ends in .csv or .json")
    if out.exists() and not _holds_only_results(out, columns):
        raise InputError(
            f"{option} {out} exists and holds no earlier results, or more than those; "
            "name another file"
        )


def write_results(
    rows: Iterable[TableRow],
    out: Path | None,
    columns: Sequence[str],
    check: Callable[[Path], None] = check_destination,
) -> None:
    """To a file as CSV or JSON; else to standard output, as a table on a terminal or as CSV."""
    if out is None and _fits_terminal(columns):
        print_tables(rows, columns)
    elif out is None:
        write_csv(_standard_output(), columns, rows)
        sys.stdout.flush()  # a full disk is to be an error here, not a remark at exit
    else:
        # A link stays one. A long run leaves time to save something else under that name.
        with writing_text(out.resolve(), partial(check, out)) as stream:
            encoder = _Encoder(stream, columns, out)
            encoder.write(rows)
            stream.write(encoder.ending)


@contextmanager
def live_results(out: Path | None, columns: Sequence[str]) -> Iterator[Write]:
    """As `write_results`, a frame's rows at a time. Each is there at once, and stays."""
    if out is not None:
        yield from _live_file(out, columns)
    elif _fits_terminal(columns):
        with showing_latest(columns) as show:
            yield show
    else:
        encoder = _Encoder(_standard_output(), columns)

        def write(rows: Sequence[TableRow]) -> None:
            encoder.write(rows)
            sys.stdout.flush()

        yield write


def _live_file(out: Path, columns: Sequence[str]) -> Iterator[Write]:
    """An earlier table is replaced only at the end, and only by one that was written whole."""
    path = table = out.resolve()
    if table.exists():
        path = beside(table)
        print(printable(f"Writing {path}, which replaces {out} at the end"), file=sys.stderr)
    text, whole = io.StringIO(), False
    encoder = _Encoder(text, columns, out)
    with growing(path, encoder.ending.encode(), like=table) as append:

        def write(rows: Sequence[TableRow]) -> None:
            nonlocal whole
            whole = False
            encoder.write(rows)
            append(text.getvalue().encode(errors="surrogateescape"))
            text.truncate(text.seek(0))
            whole = True

        yield write
    if whole and path != table:
        put_in_place(path, table, partial(check_destination, out))


class _Encoder:
    """Writes JSON for a name that ends in .json, and otherwise CSV."""

    def __init__(self, stream: TextIO, columns: Sequence[str], name: Path = Path()) -> None:
        self._stream, self._columns, self._json = stream, columns, name.suffix.lower() == ".json"
        self._separator, self.ending = "\n", "\n]\n" * self._json
        if self._json:
            stream.write("[")
        else:
            write_csv(stream, columns, [])

    def write(self, rows: Iterable[TableRow]) -> None:
        if not self._json:
            write_csv(self._stream, self._columns, rows, header=False)
            return
        for row in rows:
            cells = {column: plain(row.get(column)) for column in self._columns}
            self._stream.write(self._separator + json.dumps(cells))
            self._separator = ",\n"


def _is_file(path: Path) -> bool:
    """Or a link to where one can be made."""
    return path.is_file() or not os.path.lexists(os.path.realpath(path))


def _holds_only_results(path: Path, exactly: Sequence[str]) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        start = stream.read(_FIRST_ROW).strip()
    if start == "[\n]":  # a JSON table of no rows
        return True
    try:
        if start.startswith("["):
            columns = list(json.JSONDecoder().raw_decode(start[1:].lstrip())[0])
        else:
            columns = next(csv.reader(start.splitlines()), list(CORE_COLUMNS))
        if exactly:
            return not start or columns == list(exactly)
        if set(openface.CORE_COLUMNS) <= set(columns) <= set(_ALL_OPENFACE_COLUMNS):
            return not _PADDED_NUMBER.search(start)
        return set(CORE_COLUMNS) <= set(columns) <= set(ALL_COLUMNS)
    except (ValueError, TypeError, RecursionError):
        return False


def _fits_terminal(columns: Sequence[str]) -> bool:
    return _standard_output().isatty() and "id" in columns and POINT_COLUMNS[0] not in columns


def _standard_output() -> TextIO:
    if isinstance(sys.stdout, io.TextIOWrapper):
        if sys.stdout.isatty():
            sys.stdout.reconfigure(errors="backslashreplace")
        else:  # the same bytes as in a file, whatever the system's own encoding and line ends
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    return sys.stdout
