"""Writing tables that are safe to open in a spreadsheet."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from nosepose.files import writing_text

BOX_COLUMNS = ("x1", "y1", "x2", "y2")
MODEL_LABELLED = "model-labelled"
"""In a label table's `labels` column, marks a row that a model wrote."""
_FORMULA_START = re.compile(r"'*(\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")  # full-width too
# A spreadsheet may split at these as well, whereupon the rest of a name starts a cell.
_OTHER_SEPARATORS = re.compile(r"[;\t\r]")

TableRow = Mapping[str, Any]


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA_START.match(text) else text


def unguard(text: str) -> str:
    return text.removeprefix("'") if _FORMULA_START.match(text) else text


def plain(value: Any) -> Any:
    """A cell's value, rounded, and None for NaN."""
    if isinstance(value, float):
        return None if math.isnan(value) else round(float(value), 4) + 0.0
    return value


def write_csv(
    stream: TextIO, columns: Sequence[str], rows: Iterable[TableRow], header: bool = True
) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    if header:
        writer.writerow(columns)
    for row in rows:
        cells = [guard(v) if isinstance(v, str) else plain(v) for v in map(row.get, columns)]
        splits = any(isinstance(cell, str) and _OTHER_SEPARATORS.search(cell) for cell in cells)
        (quoting if splits else writer).writerow(cells)


def columns_of(rows: Iterable[TableRow]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def save_csv(path: Path, rows: Sequence[TableRow]) -> None:
    with writing_text(path) as stream:
        write_csv(stream, columns_of(rows), rows)
