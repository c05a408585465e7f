"""CMU Multi-PIE (Gross et al. 2010): 337 people, seen by 13 cameras 15° apart in 20 lights."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from nosepose.datasets.io.folders import UnpackedDataset, by_stem, files_in
from nosepose.datasets.labelling.detected import with_nose_boxes
from nosepose.datasets.labelling.overlay import with_user_labels
from nosepose.datasets.records import BOXES, Box, PhotoFile, Record
from nosepose.errors import InputError
from nosepose.geometry.boxes import box_centres

DATASET = UnpackedDataset(
    "Multi-PIE",
    "session01/multiview/001/01/05_1/001_01_01_051_07.png and the like",
    "buy its licence from Carnegie Mellon University (multipie.org)",
)
_CAMERAS = "240 010 200 190 041 050 051 140 130 080 090 120 110"
YAWS = dict(zip(_CAMERAS.split(), range(-90, 91, 15), strict=True))
"""By camera. The two overhead ones, 081 and 191, have no place in this row."""
PHOTO_NAME = re.compile(r"(?P<person>\d{3})_\d\d_\d\d_(?P<camera>\d{3})_\d\d")
_FRONTAL_FLASH = 7
_TIP_AMONG = {2: None, 6: 1, 8: 2, 16: 6}
"""The nose tip's place in Idiap's annotations, by their number of points."""


def read(
    root: Path,
    labels: Path | None = None,
    box: tuple[PositiveFloat, PositiveFloat] = (54, 60),
    train_faces: PositiveInt | None = None,
    test_faces: PositiveInt | None = None,
    seed: NonNegativeInt = 0,
) -> list[Record]:
    """People with odd numbers train and the others test, in every subset."""
    files = [path for path in files_in(root, {".png", ".pos"}) if PHOTO_NAME.fullmatch(path.stem)]
    annotations = by_stem(path for path in files if path.suffix.lower() == ".pos")
    photos = by_stem(path for path in files if path.suffix.lower() == ".png")
    records = [record for path in photos.values() if (record := _record(path))]
    if not records:
        raise DATASET.absent(root)
    records = with_user_labels(records, root, labels)
    records = _subset(records, "train", train_faces, seed)
    records = _subset(records, "test", test_faces, seed)
    records = [_annotated(record, annotations, box) for record in records]
    return _with_detected_tips(records, photos, box)


def _record(photo: Path) -> Record | None:
    person, _, _, camera, _ = photo.stem.split("_")
    if camera not in YAWS:
        return None
    return Record(
        PhotoFile(photo),
        None,
        (float(YAWS[camera]), math.nan, math.nan),
        group=person,
        split="train" if int(person) % 2 else "test",
        origin=str(photo),
    )


def _subset(records: list[Record], split: str, count: int | None, seed: int) -> list[Record]:
    if count is None:
        return records
    members = [index for index, record in enumerate(records) if record.split == split]
    if count > len(members):
        raise InputError(
            f"dataset.{split}_faces={count}, but this copy of Multi-PIE has {len(members)} {split} "
            "photos; unpack the rest, or lower it"
        )
    dropped = set(np.random.default_rng(seed).permutation(members)[count:].tolist())
    return [record for index, record in enumerate(records) if index not in dropped]


def _annotated(record: Record, annotations: dict[str, Path], size: tuple[float, float]) -> Record:
    if record.box or not (path := annotations.get(_stem(record))):
        return record
    numbers = DATASET.numbers(path)
    count = len(numbers) // 2
    if count not in _TIP_AMONG or len(numbers) != 1 + 2 * numbers[0]:
        raise InputError(
            f"{path}: expected a count of 2, 6, 8 or 16, then as many points; restore the file, "
            "or delete it to have this nose detected"
        )
    if (place := _TIP_AMONG[count]) is None:
        return record
    return replace(record, box=_box(numbers[1:].reshape(-1, 2)[place], size))


def _with_detected_tips(
    records: list[Record], photos: dict[str, Path], size: tuple[float, float]
) -> list[Record]:
    """A head barely moves during a shot's 20 flashes, so only the best lit photo is searched."""
    shots = {_shot(record): record for record in records if not record.box}
    lit = [
        replace(record, picture=PhotoFile(photo))
        if (photo := photos.get(f"{shot}_{_FRONTAL_FLASH:02}"))
        else record
        for shot, record in shots.items()
    ]
    found = with_nose_boxes(lit, need_one=not any(record.box for record in records))
    boxes = {_shot(record): _box(box_centres(np.array(record.box)), size) for record in found}
    return [
        record if record.box else record.supplied_with(BOXES, box=boxes[_shot(record)])
        for record in records
        if record.box or _shot(record) in boxes
    ]


def _box(tip: np.ndarray, size: tuple[float, float]) -> Box:
    (x, y), (width, height) = tip.tolist(), size
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _stem(record: Record) -> str:
    return cast(PhotoFile, record.picture).path.stem


def _shot(record: Record) -> str:
    return _stem(record).rpartition("_")[0]
