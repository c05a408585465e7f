"""Boxes in tables: in our own columns, and under the names that other tools give them."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from nosepose.datasets.records import Box
from nosepose.geometry.boxes import SMALLEST_SIDE
from nosepose.results.csv_rows import CsvRow, squeezed
from nosepose.results.tables import BOX_COLUMNS

FACE_COLUMNS = tuple(f"face_{column}" for column in BOX_COLUMNS)

_SIZES = "w h", "width height"
_CORNERS = "x1 y1", "xmin ymin", "minx miny", "left top", "x0 y0"
_FAR_CORNERS = "x2 y2", "xmax ymax", "maxx maxy", "right bottom", "x1 y1"
_CENTRES = "cx cy", "xc yc", "xcenter ycenter", "xcentre ycentre", "centerx centery"
# With a size, the share of it that lies before the point; NaN where tools differ on that.
_SPELLINGS: list[tuple[str, str, float | None]] = [
    *((near, far, None) for near, far in zip(_CORNERS, _FAR_CORNERS, strict=True)),
    *product(_CORNERS, _SIZES, [0.0]),
    *product([*_CENTRES, "centrex centrey"], _SIZES, [0.5]),
    *product(["x y"], _SIZES, [math.nan]),
]
_BOX_WORD = re.compile(r"boundingbox|bndbox|b?box|bb|rect|roi")
_PARTS = {"nose": "nose", "face": "face", "head": None, "": None}
_NUMBER = re.compile(r"\d+(?:\.\d*)?")


class _Columns(NamedTuple):
    names: Sequence[str]
    """Four columns, or one whose cells hold four numbers."""
    part: str | None
    """What it is the box of, "nose" or "face", where the names say."""
    anchor: float | None = None

    def filled(self, row: CsvRow) -> bool:
        if len(self.names) == 1:
            return len(_NUMBER.findall(row.cells.get(self.names[0], ""))) == 4
        return all(map(row.value, self.names))

    def read(self, row: CsvRow, allow_empty_area: bool = False) -> Box | None:
        if len(self.names) == 1:
            raise row.error(
                f"{self.names[0]} holds a box in one cell, in an order that is unclear; give its "
                f"corners in the columns {', '.join(BOX_COLUMNS)}, or a face's in "
                f"{', '.join(FACE_COLUMNS)}"
            )
        if self.anchor is not None and math.isnan(self.anchor):
            raise row.error(
                f"{self.names[0]} and {self.names[1]} may be a box's corner or its centre; in "
                "their names, replace x and y with left and top, or with cx and cy"
            )
        return read_box(row, self.names, allow_empty_area, self.anchor)


def read_box(
    row: CsvRow, columns: Sequence[str], allow_empty_area: bool = False, anchor: float | None = None
) -> Box | None:
    """From two corners or, with `anchor`, from a point and a size."""
    x1, y1, x2, y2 = numbers = [row.number(column) for column in columns]
    missing = [name for name, value in zip(columns, numbers, strict=True) if math.isnan(value)]
    if len(missing) == len(columns):
        return None
    if missing:
        raise row.error(f"the box has no {', '.join(missing)}; give all four corners or none")
    if anchor is not None:
        x1, y1 = x1 - anchor * x2, y1 - anchor * y2
        x2, y2 = x1 + x2, y1 + y2
    elif not allow_empty_area and (x2 <= x1 or y2 <= y1):
        raise row.error(
            f"the box {numbers} is empty or reversed; {columns[2]} and {columns[3]} are its "
            "right and bottom edges, not its width and height"
        )
    if not allow_empty_area and min(x2 - x1, y2 - y1) < SMALLEST_SIDE:
        raise row.error(f"the box {numbers} is tiny; give pixels, not shares of the image")
    return x1, y1, x2, y2


def nose_and_face_boxes(row: CsvRow) -> tuple[Box | None, Box | None]:
    """Other columns count only where the row would otherwise get a detected nose."""
    nose, face = read_box(row, BOX_COLUMNS), read_box(row, FACE_COLUMNS)
    if nose:
        return nose, face
    others = {columns.part: columns for columns in _filled_in(row)}
    if "nose" in others:
        nose = others["nose"].read(row)
    elif unclear := others.get(None):
        if len(unclear.names) == 1:
            unclear.read(row)
        raise row.error(
            f"{', '.join(unclear.names)} may be the box of a nose or of a face; "
            "put nose_ or face_ before each of these names"
        )
    if not face and "face" in others:
        face = others["face"].read(row)
    return nose, face


def any_box(row: CsvRow) -> Box | None:
    """For a table in which it does not matter what a box surrounds."""
    box = read_box(row, BOX_COLUMNS, allow_empty_area=True)
    return box or next((other.read(row, allow_empty_area=True) for other in _filled_in(row)), None)


def _filled_in(row: CsvRow) -> list[_Columns]:
    return [columns for columns in _box_columns(row.columns) if columns.filled(row)]


@lru_cache
def _box_columns(header: tuple[str, ...]) -> list[_Columns]:
    """The plainest spelling for each part. Beside corners, a width and height are the photo's."""
    found: dict[str | None, _Columns] = {}
    for affixes, names, anchor in _spelt_in(header):
        named = _BOX_WORD.sub("", affixes)
        if named in _PARTS:
            found.setdefault(_PARTS[named], _Columns(names, _PARTS[named], anchor))
    return list(found.values())


def _spelt_in(header: Sequence[str]) -> Iterator[tuple[str, list[str], float | None]]:
    """Each set of columns that spell a box, after what their names have in common."""
    names = {squeezed(name).replace(".", ""): name for name in header}
    for (point, extent, anchor), name in product(_SPELLINGS, names):
        words = [*point.split(), *extent.split()]
        for match in re.finditer(words[0], name):
            before, after = name[: match.start()], name[match.end() :]
            if all(before + word + after in names for word in words):
                yield before + after, [names[before + word + after] for word in words], anchor
    yield from ((name, [names[name]], None) for name in names if _BOX_WORD.search(name))
