"""The result table in its three forms."""

import csv
import io
import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from nosepose.errors import InputError
from nosepose.files import identity, writing_text
from nosepose.results.presentation import (
    COLUMNS,
    LANDMARK_COLUMNS,
    POSITION_COLUMNS,
    Presentation,
    printable,
)
from nosepose.results.tables import BOX_COLUMNS, TableRow, plain, write_csv

if TYPE_CHECKING:
    from rich.table import Table

_PAGE = 500  # rows in each table on a terminal
_FIRST_ROW = 50_000  # characters, at most
_DECIMALS = dict.fromkeys(BOX_COLUMNS + POSITION_COLUMNS, 0) | {"score": 2, "time": 2, "quality": 3}


def check_destination(out: Path | None, inputs: Iterable[Path]) -> None:
    """A result table replaces nothing but an earlier one, to which nobody has added a column."""
    if out is None:
        return
    if identity(out) in map(identity, inputs):
        raise InputError(f"--out {out} is also an input; name another file")
    if out.suffix.lower() not in (".csv", ".json") or (os.path.lexists(out) and not _is_file(out)):
        raise InputError(f"--out {out}: name a file that ends in .csv or .json")
    if out.exists() and not _holds_only_results(out):
        raise InputError(
            f"--out {out} exists and holds no earlier results, or more than those; "
            "name another file"
        )


def write_results(rows: Iterable[TableRow], out: Path | None, columns: Sequence[str]) -> None:
    """To a file as CSV or JSON; else to standard output, as a table on a terminal or as CSV."""
    if out is None:
        _print_results(rows, columns)
        return
    with writing_text(out.resolve()) as stream:  # a link stays one
        if out.suffix.lower() == ".json":
            _write_json(stream, columns, rows)
        else:
            write_csv(stream, columns, rows)


def _is_file(path: Path) -> bool:
    """Or a link to where one can be made."""
    return path.is_file() or not os.path.lexists(os.path.realpath(path))


def _holds_only_results(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        start = stream.read(_FIRST_ROW).strip()
    try:
        if start.startswith("["):
            columns = list(json.JSONDecoder().raw_decode(start[1:].lstrip())[0])
        else:
            columns = next(csv.reader(start.splitlines()), list(COLUMNS))
        return set(COLUMNS) <= set(columns) <= set(Presentation(True, True, True).columns)
    except (ValueError, TypeError, RecursionError):
        return False


def _print_results(rows: Iterable[TableRow], columns: Sequence[str]) -> None:
    terminal = sys.stdout.isatty()
    if isinstance(sys.stdout, io.TextIOWrapper):
        if terminal:
            sys.stdout.reconfigure(errors="backslashreplace")
        else:  # the same bytes as in a file, whatever the system's own encoding and line ends
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    if terminal and LANDMARK_COLUMNS[0] not in columns:  # which no table could fit
        _print_tables(rows, columns)
    else:
        write_csv(sys.stdout, columns, rows)
    sys.stdout.flush()  # a full disk is to be an error here, not a remark at exit


def _write_json(stream: TextIO, columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    stream.write("[")
    for number, row in enumerate(rows):
        line = json.dumps({column: plain(row.get(column)) for column in columns})
        stream.write(f"{',' if number else ''}\n{line}")
    stream.write("\n]\n")


def _print_tables(rows: Iterable[TableRow], columns: Sequence[str]) -> None:
    """A long run is printed as it goes."""
    from rich.console import Console

    page: list[TableRow] = []
    for row in rows:
        if len(page) >= _PAGE:
            Console().print(as_table(page, columns))
            page = []
        page.append(row)
    Console().print(as_table(page, columns))


def as_table(rows: Sequence[TableRow], columns: Sequence[str]) -> "Table":
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    # Photos have no frame or time, and the terminal is narrow.
    shown = [c for c in columns if c not in ("frame", "time") or any(c in row for row in rows)]
    table.add_column("source", overflow="fold")
    for column in shown[1:]:
        table.add_column(column, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(_cell(column, plain(row.get(column)))) for column in shown))
    return table


def _cell(column: str, value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else printable(str(value))
    return f"{value:z.{_DECIMALS.get(column, 1)}f}"
