"""The result table in its three forms."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from nosepose.cli.presentation import LANDMARK_COLUMNS, POSITION_COLUMNS
from nosepose.errors import InputError
from nosepose.files import writing_text
from nosepose.media.tables import BOX_COLUMNS, TableRow, plain, write_csv

if TYPE_CHECKING:
    from rich.table import Table

_PAGE = 500  # rows of a video in each table on a terminal
_DECIMALS = dict.fromkeys(BOX_COLUMNS + POSITION_COLUMNS, 0) | {"score": 2, "time": 2, "quality": 3}


def check_destination(out: Path | None, inputs: Iterable[Path]) -> None:
    if out and out.resolve() in map(Path.resolve, inputs):
        raise InputError(f"--out {out} is also an input; name another file")
    if out and (out.suffix.lower() not in (".csv", ".json") or out.is_dir()):
        raise InputError(f"--out {out}: name a file that ends in .csv or .json")
    if out and out.exists():
        with out.open("rb") as stream:
            start = stream.read(100)
        if start.strip() and not re.search(rb"source\W.*frame", start):
            raise InputError(f"--out {out} exists and holds no earlier results; name another file")


def write_results(rows: Iterable[TableRow], out: Path | None, columns: Sequence[str]) -> None:
    """To a file as CSV or JSON; else to standard output, as a table on a terminal or as CSV."""
    if out is None:
        if sys.stdout.isatty() and LANDMARK_COLUMNS[0] not in columns:  # which no table could fit
            _print_tables(rows, columns)
        else:
            write_csv(sys.stdout, columns, rows)
        return
    with writing_text(out) as stream:
        if out.suffix.lower() == ".json":
            _write_json(stream, columns, rows)
        else:
            write_csv(stream, columns, rows)


def _write_json(stream: TextIO, columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    stream.write("[")
    for number, row in enumerate(rows):
        line = json.dumps({column: plain(row.get(column)) for column in columns})
        stream.write(f"{',' if number else ''}\n{line}")
    stream.write("\n]\n")


def _print_tables(rows: Iterable[TableRow], columns: Sequence[str]) -> None:
    """Photos make one table; a video is printed as it goes, however long it is."""
    from rich.console import Console

    page: list[TableRow] = []
    for row in rows:
        if len(page) >= _PAGE and "frame" in row:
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
        return "" if value is None else str(value)
    return f"{value:z.{_DECIMALS.get(column, 1)}f}"
