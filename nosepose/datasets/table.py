"""Label tables: the user's own datasets, and the training corpus."""

import math
import os
import unicodedata
from functools import cache
from pathlib import Path

from nosepose.datasets.records import SPLITS, Angles, Box, PhotoFile, Record
from nosepose.datasets.sheets import Row, read_rows
from nosepose.errors import InputError
from nosepose.geometry.boxes import SMALLEST_SIDE
from nosepose.geometry.rotations import AXES
from nosepose.media.tables import BOX_COLUMNS, MODEL_LABELLED, unguard

FACE_COLUMNS = tuple(f"face_{column}" for column in BOX_COLUMNS)
COLUMNS = ("image", *BOX_COLUMNS, *AXES, "group", "split", *FACE_COLUMNS)
IGNORE_TABLE = "ignore.csv"
_SPLIT_WORDS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}


def read(table: str | Path, check_images: bool = True) -> list[Record]:
    """One record a row. An ignore.csv beside the table lists faces that have no label."""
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
    return records


def _ignored_regions(table: Path) -> dict[Path, tuple[Box, ...]]:
    regions: dict[Path, list[Box]] = {}
    for row in read_rows(table, "image", COLUMNS) if table.exists() else ():
        if box := read_box(row, BOX_COLUMNS, allow_empty_area=True):
            regions.setdefault(image_path(row, table), []).append(box)
    return {path: tuple(boxes) for path, boxes in regions.items()}


def image_path(row: Row, table: Path) -> Path:
    if not row.text("image"):
        raise row.error("the image cell is empty; name a photo or delete the row")
    return table.parent / unguard(row.text("image")).replace("\\", "/")


def read_box(row: Row, columns: tuple[str, ...], allow_empty_area: bool = False) -> Box | None:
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


def _angles(row: Row) -> Angles:
    yaw, pitch, roll = angles = [row.number(axis) for axis in AXES]
    for axis, angle in zip(AXES, angles, strict=True):
        if abs(angle) > 180:
            raise row.error(f"{axis} is {angle:g}; give degrees from -180 to 180")
    return yaw, pitch, roll


def _group(row: Row) -> str | None:
    """Ann and ann are one person: taken as two, they could fall in different splits."""
    return unicodedata.normalize("NFKC", unguard(row.text("group"))).casefold() or None


def _split(row: Row) -> str | None:
    word = row.text("split").lower()
    split = _SPLIT_WORDS.get(word, word)
    if split and split not in SPLITS:
        raise row.error(f"split is {row.text('split')!r}; write train, val or test, or nothing")
    return split or None
