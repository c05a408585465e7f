"""Results and faults as a terminal shows them."""

import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from nosepose.results.schema import FIELDS
from nosepose.results.tables import TableRow, plain

if TYPE_CHECKING:
    from rich.table import Table

_SHORTER = {"uncertainty": "±", "nose_visible": "nose"}  # headings, so that names keep their room
_PAGE = 500  # rows in each table
_DECIMALS = {"time": 2} | {c: field.shown_decimals for field in FIELDS for c in field.columns}


def printable(text: str) -> str:
    """A file's name can hold control characters, and bytes that are no text at all."""
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Cs") else letter
        for letter in text
    )


def print_fault(fault: object) -> None:
    print(f"Error: {printable(str(fault))}", file=sys.stderr)


@contextmanager
def showing_latest(columns: Sequence[str]) -> Iterator[Callable[[Sequence[TableRow]], None]]:
    """Yield a function that shows its rows in place of the last ones."""
    from rich.live import Live

    latest: Sequence[TableRow] = []

    def show(rows: Sequence[TableRow]) -> None:
        nonlocal latest
        latest = rows

    with Live(get_renderable=lambda: as_table(latest, columns), refresh_per_second=10):
        yield show


def print_tables(rows: Iterable[TableRow], columns: Sequence[str]) -> None:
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
        heading = _SHORTER.get(column, column if column in _DECIMALS else column.replace("_", "\n"))
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(_cell(column, plain(row.get(column)))) for column in shown))
    return table


def _cell(column: str, value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else printable(str(value))
    return f"{value:z.{_DECIMALS.get(column, 1)}f}"
