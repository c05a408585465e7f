"""CSV files as people and spreadsheets save them."""

import csv
import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from nosepose.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_LINES = 2_000_000
MAX_LINE = 100_000
"""Characters in a line."""
_TITLE_LINES = 20
_NAME_NOISE = re.compile(r"[(\[](°|deg|degrees|px|pixels)[)\]]|[\s_°-]")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# Thousands can be told from decimals where both are marked, or a space marks them.
_THOUSANDS = re.compile(r"(?<=\d)( (?=\d{3}\b)|,(?=\d{3}\.\d+$)|\.(?=\d{3},\d+$))")
# As R, pandas, Excel, SQL, SAS and people write it.
_MISSING = {"", "na", "<na>", "nan", "#n/a", "#nv", "#n/d", "null", "none", "\\n", "."}
_MISSING |= {"n/a", "-", "?", "unknown", "missing"}
_NO_NUMBER = _MISSING - {"-"}  # which accounting formats write for zero


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


@dataclass(frozen=True)
class CsvRow:
    cells: dict[str, str]
    place: str
    """The file and the row's number, as a spreadsheet counts it."""
    delimiter: str
    columns: tuple[str, ...]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")

    def text(self, column: str) -> str:
        text = self.cells.get(column, "").strip()
        if "\n" in text:  # two stray quotes have made one cell of the rows between them
            raise self.error(f"{column} runs over several lines; check its quotes")
        return text

    def value(self, column: str) -> str:
        """The text, or "" for a missing value such as NA."""
        text = self.text(column)
        return "" if is_missing(text) else text

    def number(self, column: str) -> float:
        """NaN for an empty cell."""
        if not self.cells.get(column):
            return math.nan
        text = unicodedata.normalize("NFKC", self.text(column)).replace("−", "-").removesuffix("°")
        if text.lower() in _NO_NUMBER:
            return math.nan
        if self.delimiter != ";" and _THOUSANDS_OR_DECIMAL.fullmatch(text):
            raise self.error(
                f"{column} is {text!r}, where the comma may mark thousands or decimals; "
                f"write {text.replace(',', '')} or {text.replace(',', '.')}"
            )
        try:
            number = float(text)
        except ValueError:
            number = _localised(text)
        if math.isfinite(number):
            return number
        raise self.error(f"{column} is {text!r}; write a number such as -12.5, or leave it empty")


def _localised(text: str) -> float:
    try:
        return float(_THOUSANDS.sub("", text).replace(",", "."))
    except ValueError:
        return math.nan


class _Header(NamedTuple):
    names: tuple[str, ...]
    delimiter: str
    row: int
    last_line: int
    """Past `row` if a cell holds line breaks."""


def read_rows(
    path: Path, key: str, columns: Collection[str], results: bool = False
) -> Iterator[CsvRow]:
    """The filled rows under the header: of the first rows, the one that names most `columns`.

    The header must have the column `key`. Our own `results` may be of any length, and may hold
    file names that are not UTF-8.
    """
    try:
        if not path.is_file():  # a pipe or a device may never end
            raise InputError(f"{path}: no such file; give the path of a CSV table")
        errors = "surrogateescape" if results else "strict"
        with path.open(encoding="utf-8-sig", errors=errors) as stream:
            if not results:
                _check_size(path, stream)
            yield from _rows(path, stream, _find_header(path, stream, key, columns))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a CSV table") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from error


def _check_size(path: Path, stream: TextIO) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES >> 20} MB for a table")
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
        if number > MAX_LINES:
            raise InputError(f"{path}: over the limit of {MAX_LINES:,} lines for a table")
        if len(line) > MAX_LINE:
            raise InputError(f"{path}, line {number}: over the limit of {MAX_LINE:,} characters")


def _find_header(path: Path, stream: TextIO, key: str, columns: Collection[str]) -> _Header:
    known = {squeezed(column): column for column in (key, *columns)}
    stream.seek(0)
    lines = [stream.readline(MAX_LINE + 1) for _ in range(_TITLE_LINES)]
    if "\0" in lines[0]:  # UTF-16, or a workbook
        raise InputError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"')
    candidates = []
    for delimiter in ",;\t|":
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):  # an open quote further down, which `_rows` reports
            for number, cells in enumerate(rows, 1):
                names = [known.get(squeezed(cell), cell.strip().lower()) for cell in cells]
                if key in names:
                    candidates.append(_Header(tuple(names), delimiter, number, rows.line_num))
    if not candidates:
        raise InputError(
            f"{path}: no column named {key}; "
            f"the table needs a header row that has one, within its first {_TITLE_LINES} lines"
        )
    header = max(candidates, key=lambda header: len(set(columns) & set(header.names)))
    for column in columns:
        if header.names.count(column) > 1:
            raise InputError(f"{path}: two columns are named {column}; rename or remove one")
    return header


def squeezed(name: str) -> str:
    """Face X1 (px) and face_x1 are one name."""
    return _NAME_NOISE.sub("", name.lower())


def _rows(path: Path, stream: TextIO, header: _Header) -> Iterator[CsvRow]:
    names, delimiter, number, lines = header
    stream.seek(0)
    body = islice(stream, lines, None)
    rows = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(rows, header.row + 1):
            if not any(map(str.strip, cells)):
                continue
            named = dict(zip(names, cells, strict=False))
            row = CsvRow(named, f"{path}, row {number}", delimiter, names)
            if any(map(str.strip, cells[len(names) :])):
                raise row.error(
                    f"{len(cells)} cells under {len(names)} columns; "
                    f'put "quotes" around any cell that holds a {delimiter!r}'
                )
            yield row
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: {error}; check its quotes") from error
