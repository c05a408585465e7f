"""Writing tables that are safe to open in a spreadsheet."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from nosepose.files import writing_text

BOX_COLUMNS = ("x1", "y1", "x2", "y2")
MODEL_LABELLED = "model-labelled"
"""In a label table's `labels` column, marks a row that a model wrote."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

TableRow = Mapping[str, Any]


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def unguard(text: str) -> str:
    return text.removeprefix("'") if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def plain(value: Any) -> Any:
    """A cell's value, rounded, and None for NaN."""
    if isinstance(value, float):
        return None if math.isnan(value) else round(float(value), 4) + 0.0
    return value


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        values = map(row.get, columns)
        writer.writerow(guard(v) if isinstance(v, str) else plain(v) for v in values)


def columns_of(rows: Iterable[TableRow]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def save_csv(path: Path, rows: Sequence[TableRow]) -> None:
    with writing_text(path) as stream:
        write_csv(stream, columns_of(rows), rows)
