"""Label tables: the user's own datasets, and the training corpus."""

import logging
import math
import os
import re
import unicodedata
from functools import cache
from pathlib import Path

from nosepose.datasets.io.csv_rows import CsvRow, read_rows
from nosepose.datasets.records import SPLITS, Angles, Box, PhotoFile, Record
from nosepose.errors import InputError
from nosepose.geometry.boxes import SMALLEST_SIDE
from nosepose.geometry.rotations import AXES
from nosepose.results.tables import BOX_COLUMNS, MODEL_LABELLED, unguard

log = logging.getLogger(__name__)

FACE_COLUMNS = tuple(f"face_{column}" for column in BOX_COLUMNS)
COLUMNS = ("image", *BOX_COLUMNS, *AXES, "group", "split", *FACE_COLUMNS)
IGNORE_TABLE = "ignore.csv"
_SPLIT_WORDS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_PERSON_COLUMN = re.compile(
    r"(person|subject|participant|identity)[\s_-]*(id|name|number|no\.?|#)?"
)
_FEWEST_TO_TELL_UNIT = 20
_HALF_TURN_IN_RADIANS = 3.15  # π, however it was rounded


def read(table: str | Path, check_images: bool = True, check_groups: bool = True) -> list[Record]:
    """One record a row. An ignore.csv beside the table lists faces that have no label.

    `check_groups` is for tables that are the only source of who is who.
    """
    table = Path(table).expanduser()
    ignored = _ignored_regions(table.parent / IGNORE_TABLE)
    photo_at = cache(PhotoFile)  # one object per photo, so that it is fingerprinted once
    records = []
    for row in read_rows(table, "image", COLUMNS):
        path = image_path(row, table)
        if check_images and not os.path.isfile(path):  # noqa: PTH113 (is_file can raise)
            raise row.error(
                f"no image at {path}; restore it or correct the path, which starts at the "
                "table's folder"
            )
        records.append(
            Record(
                photo_at(path),
                read_box(row, BOX_COLUMNS),
                _angles(row),
                group=_group(row),
                split=_split(row),
                face_box=read_box(row, FACE_COLUMNS),
                ignored=ignored.get(path, ()),
                model_labelled=row.text("labels").lower() == MODEL_LABELLED,
                origin=row.place,
            )
        )
    if not records:
        raise InputError(f"{table}: no rows under the header; add one row per nose")
    # `nosepose label` writes degrees, however still the head.
    _check_degrees(table, [record for record in records if not record.model_labelled])
    if check_groups and not any(record.group for record in records):
        _check_no_person_column(table)
        log.warning(f"{table} has no groups, so photos of one person may fall in different splits")
    return records


def _check_degrees(table: Path, records: list[Record]) -> None:
    sizes = ([abs(angle) for angle in record.angles if abs(angle) > 0] for record in records)
    largest = [max(row) for row in sizes if row]
    if len(largest) >= _FEWEST_TO_TELL_UNIT and max(largest) <= _HALF_TURN_IN_RADIANS:
        raise InputError(
            f"{table}: every angle lies within ±π, so they look like radians; "
            "give degrees (radians × 57.296)"
        )


def _check_no_person_column(table: Path) -> None:
    """Other columns are ignored, but ignoring this one would put a person in two splits."""
    first_photos: dict[tuple[str, str], str] = {}
    for row in read_rows(table, "image", COLUMNS):
        for column in filter(_PERSON_COLUMN.fullmatch, row.cells):
            name, photo = row.cells[column].strip(), row.text("image")
            if name and first_photos.setdefault((column, _folded(name)), photo) != photo:
                raise row.error(
                    f"the column {column!r} repeats {name!r} and no row has a group, so it is "
                    "unclear whether it names people, whom splits must keep apart; if it does, "
                    "make it the group column, and if not, give it another name"
                )


def _ignored_regions(table: Path) -> dict[Path, tuple[Box, ...]]:
    regions: dict[Path, list[Box]] = {}
    for row in read_rows(table, "image", COLUMNS) if table.exists() else ():
        if box := read_box(row, BOX_COLUMNS, allow_empty_area=True):
            regions.setdefault(image_path(row, table), []).append(box)
    return {path: tuple(boxes) for path, boxes in regions.items()}


def image_path(row: CsvRow, table: Path) -> Path:
    if not row.text("image"):
        raise row.error("the image cell is empty; name a photo or delete the row")
    return table.parent / unguard(row.text("image")).replace("\\", "/")


def read_box(row: CsvRow, columns: tuple[str, ...], allow_empty_area: bool = False) -> Box | None:
    x1, y1, x2, y2 = corners = [row.number(column) for column in columns]
    missing = [name for name, value in zip(columns, corners, strict=True) if math.isnan(value)]
    if len(missing) == len(columns):
        return None
    if missing:
        raise row.error(f"the box has no {', '.join(missing)}; give all four corners or none")
    if not allow_empty_area and (x2 <= x1 or y2 <= y1):
        raise row.error(
            f"the box {corners} is empty or reversed; {columns[2]} and {columns[3]} are its "
            "right and bottom edges, not its width and height"
        )
    if not allow_empty_area and min(x2 - x1, y2 - y1) < SMALLEST_SIDE:
        raise row.error(f"the box {corners} is tiny; give pixels, not shares of the image")
    return x1, y1, x2, y2


def _angles(row: CsvRow) -> Angles:
    yaw, pitch, roll = angles = [row.number(axis) for axis in AXES]
    for axis, angle in zip(AXES, angles, strict=True):
        if abs(angle) > 180:
            raise row.error(f"{axis} is {angle:g}; give degrees from -180 to 180")
    return yaw, pitch, roll


def _group(row: CsvRow) -> str | None:
    return _folded(row.text("group")) or None


def _folded(name: str) -> str:
    """Ann and ann are one person: taken as two, they could fall in different splits."""
    return unicodedata.normalize("NFKC", unguard(name)).casefold()


def _split(row: CsvRow) -> str | None:
    word = row.text("split").lower()
    split = _SPLIT_WORDS.get(word, word)
    if split and split not in SPLITS:
        raise row.error(f"split is {row.text('split')!r}; write train, val or test, or nothing")
    return split or None
