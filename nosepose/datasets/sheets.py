"""CSV files as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from nosepose.errors import InputError

MAX_BYTES = 256 * 2**20
_TITLE_LINES = 20
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_EMPTY = {"", "nan", "na", "n/a", "null", "none"}


@dataclass(frozen=True)
class Row:
    cells: dict[str, str]
    place: str
    """The file and the row's number, as a spreadsheet counts it."""
    delimiter: str

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")

    def text(self, column: str) -> str:
        return self.cells.get(column, "").strip()

    def number(self, column: str) -> float:
        """NaN for an empty cell."""
        text = self.text(column).replace("−", "-").removesuffix("°")
        if text.lower() in _EMPTY:
            return math.nan
        if self.delimiter != ";" and _THOUSANDS_OR_DECIMAL.fullmatch(text):
            raise self.error(
                f"{column} is {text!r}, where the comma may mark thousands or decimals; "
                f"write {text.replace(',', '')} or {text.replace(',', '.')}"
            )
        try:
            if math.isfinite(number := float(text.replace(",", "."))):
                return number
        except ValueError:
            pass
        raise self.error(f"{column} is {text!r}; write a number such as -12.5, or leave it empty")


def read_rows(path: Path, key: str, columns: Collection[str]) -> Iterator[Row]:
    """The filled rows under the header, which is the first line that has the column `key`."""
    text = _read_text(path)
    delimiter, header, header_row = _find_header(path, text, key)
    for column in columns:
        if header.count(column) > 1:
            raise InputError(f"{path}: two columns are named {column}; rename or remove one")
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(rows, 1):
            if number <= header_row or not any(map(str.strip, cells)):
                continue
            row = Row(dict(zip(header, cells, strict=False)), f"{path}, row {number}", delimiter)
            if any(map(str.strip, cells[len(header) :])):
                raise row.error(
                    f"{len(cells)} cells under {len(header)} columns; "
                    f'put "quotes" around any cell that holds a {delimiter!r}'
                )
            yield row
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: {error}; check its quotes") from error


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_BYTES >> 20} MB for a table")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a CSV table") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from error


def _find_header(path: Path, text: str, key: str) -> tuple[str, list[str], int]:
    for number, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        for delimiter in ",;\t|":
            cells = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            header = [cell.strip().lower() for cell in cells]
            if key in header:
                return delimiter, header, number
    raise InputError(f"{path}: no column named {key}; the table needs a header row that has one")
