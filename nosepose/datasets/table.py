"""Label tables: the user's own datasets, and the training corpus."""

import logging
import os
import unicodedata
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from nosepose.datasets.io.box_columns import FACE_COLUMNS, any_box, nose_and_face_boxes
from nosepose.datasets.io.group_column import (
    check_no_person_column,
    folded,
    na_is_initials,
    person_named,
    read_group,
)
from nosepose.datasets.io.split_column import other_split_column, read_split
from nosepose.datasets.records import Angles, Box, PhotoFile, Record, ungrouped
from nosepose.errors import InputError
from nosepose.geometry.rotations import AXES
from nosepose.results.csv_rows import CsvRow, read_rows
from nosepose.results.tables import BOX_COLUMNS, MODEL_LABELLED, unguard

log = logging.getLogger(__name__)

COLUMNS = ("image", *BOX_COLUMNS, *AXES, "group", "split", *FACE_COLUMNS)
IGNORE_TABLE = "ignore.csv"
_FEWEST_TO_TELL_UNIT = 20
_HALF_TURN_IN_RADIANS = 3.15  # π, however it was rounded


def read(table: str | Path, check_images: bool = True, check_groups: bool = True) -> list[Record]:
    """One record a row. An ignore.csv beside the table lists faces that have no label.

    `check_groups` is for tables that are the only source of who is who.
    """
    table = Path(table).expanduser()
    rows = partial(read_rows, table, "image", COLUMNS)
    ignored = _ignored_regions(table.parent / IGNORE_TABLE)
    photo_at = cache(PhotoFile)  # one object per photo, so that it is fingerprinted once
    records, groups = [], []
    for row in rows():
        path = image_path(row, table)
        if check_images:
            path = _existing(path, row)
        box, face_box = nose_and_face_boxes(row)
        groups.append(read_group(row))
        records.append(
            Record(
                photo_at(path),
                box,
                _angles(row),
                group=person_named(groups[-1]),
                split=read_split(row),
                face_box=face_box,
                ignored=ignored.get(_one_spelling(path), ()) if ignored else (),
                model_labelled=row.text("labels").lower() == MODEL_LABELLED,
                origin=row.place,
            )
        )
    if not records:
        raise InputError(f"{table}: no rows under the header; add one row per nose")
    if na_is_initials(set(groups)):
        log.warning(
            f"{table}: the group NA is taken for a person's initials, as the others are; "
            "if it marks a missing value, empty those cells"
        )
        cells = zip(records, groups, strict=True)
        records = [replace(record, group=folded(c)) if c == "NA" else record for record, c in cells]
    if not any(record.split for record in records) and (column := other_split_column(rows)):
        log.info(f"{table}: the split is read from the column {column!r}")
        pairs = zip(records, rows(), strict=True)
        records = [replace(record, split=read_split(row, column)) for record, row in pairs]
    # `nosepose label` writes degrees, however still the head.
    _check_degrees(table, [record for record in records if not record.model_labelled])
    if check_groups and (nameless := len(ungrouped(records))):
        check_no_person_column(rows, (record.group for record in records))
        which = f" in {nameless} of its {len(records)} rows" if nameless < len(records) else ""
        log.warning(
            f"{table} has no groups{which}, so photos of one person may fall in different splits"
        )
    return records


def _check_degrees(table: Path, records: list[Record]) -> None:
    sizes = ([abs(angle) for angle in record.angles if abs(angle) > 0] for record in records)
    largest = [max(row) for row in sizes if row]
    if len(largest) >= _FEWEST_TO_TELL_UNIT and max(largest) <= _HALF_TURN_IN_RADIANS:
        raise InputError(
            f"{table}: every angle lies within ±π, so they look like radians; "
            "give degrees (radians × 57.296)"
        )


def _ignored_regions(table: Path) -> dict[str, tuple[Box, ...]]:
    regions: dict[str, list[Box]] = {}
    for row in read_rows(table, "image", COLUMNS) if table.exists() else ():
        if box := any_box(row):
            regions.setdefault(_one_spelling(image_path(row, table)), []).append(box)
        elif not regions and "x1" not in row.columns:
            raise row.error(f"no box; give its corners in the columns {', '.join(BOX_COLUMNS)}")
    return {path: tuple(boxes) for path, boxes in regions.items()}


def _one_spelling(path: Path) -> str:
    return unicodedata.normalize("NFC", os.path.abspath(path))  # noqa: PTH100 (resolve is slow)


def _existing(path: Path, row: CsvRow) -> Path:
    if os.path.isfile(path):  # noqa: PTH113 (is_file can raise)
        return path
    for form in "NFC", "NFD":  # macOS may write an accent as a character of its own
        if os.path.isfile(other := unicodedata.normalize(form, str(path))):  # noqa: PTH113
            return Path(other)
    raise row.error(
        f"no image at {path}; restore it or correct the path, which starts at the table's folder"
    )


def image_path(row: CsvRow, table: Path) -> Path:
    if not row.text("image"):
        raise row.error("the image cell is empty; name a photo or delete the row")
    return table.parent / unguard(row.text("image")).replace("\\", "/")


def _angles(row: CsvRow) -> Angles:
    yaw, pitch, roll = angles = [row.number(axis) for axis in AXES]
    for axis, angle in zip(AXES, angles, strict=True):
        if abs(angle) > 180:
            raise row.error(f"{axis} is {angle:g}; give degrees from -180 to 180")
    return yaw, pitch, roll
