"""McGillFaces (Demirkus et al.): frames of people moving freely, with yaw in steps of 22.5°."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from pydantic import PositiveFloat

from nosepose.datasets.io.folders import UnpackedDataset, by_stem, files_in
from nosepose.datasets.labelling.detected import with_nose_boxes
from nosepose.datasets.labelling.estimated import shipped_angles
from nosepose.datasets.labelling.overlay import photo_of, with_user_labels
from nosepose.datasets.records import TAGS, Box, PhotoFile, Record
from nosepose.datasets.table import image_path
from nosepose.errors import InputError
from nosepose.media.photos import read_photo
from nosepose.results.csv_rows import read_rows

log = logging.getLogger(__name__)

DATASET = UnpackedDataset(
    "McGillFaces",
    "01/Image/01_1_001.jpg, 01/pose/tags.txt, 01/pose/labels.txt and the like",
    "ask its authors at McGill University (Demirkus, Clark and Arbel) for McGillFaces_public_v2",
)
TAG_TABLE = "tags.csv"
STEP = 22.5
_SIGN_SAMPLE = 200


def read(
    root: Path, labels: Path | None = None, positive: Literal["left", "right"] = "right"
) -> list[Record]:
    """The frames that have a yaw label. `positive` is where the owners' positive yaw faces."""
    files = files_in(root, {".jpg", ".txt"})
    photos = by_stem(path for path in files if path.parent.name == "Image")
    tag_files = [path for path in files if (path.parent.name, path.name) == ("pose", "tags.txt")]
    yaws = {stem: (yaw, tags) for tags in tag_files for stem, yaw in _yaws(tags)}
    if not (stems := sorted(yaws.keys() & photos.keys())):
        raise DATASET.absent(root)
    if len(stems) < len(yaws):  # the public release has gaps
        log.warning(f"Left out {len(yaws) - len(stems)} labels whose frames are not in {root}")
    _refuse_other_units([yaw for yaw, _ in yaws.values()], tag_files[0])
    sign = 1 if positive == "left" else -1
    records = [
        Record(
            PhotoFile(photos[stem]),
            None,
            (0 + sign * yaws[stem][0], math.nan, math.nan),
            group=stem.partition("_")[0],
            face_box=_face_box(photos[stem].parents[1] / "Mask" / f"{stem}_mask.pgm"),
            origin=f"{yaws[stem][1]}, {stem}",
        )
        for stem in stems
    ]
    records = with_nose_boxes(with_user_labels(records, root, labels))
    _refuse_reversed_yaw(records, root, positive)
    return records


def read_filtered(
    root: Path,
    labels: Path | None = None,
    positive: Literal["left", "right"] = "right",
    tags: Path | None = None,
    tolerance: PositiveFloat = STEP,
) -> list[Record]:
    """The frames that a table tags as good or, without one, that the shipped model agrees with."""
    records = read(root, labels, positive)
    table = (tags or root / TAG_TABLE).expanduser()
    if tags or table.exists():
        good = _good_photos(table, {photo_of(record) for record in records})
        kept = [record for record in records if photo_of(record) in good]
    else:
        errors = np.abs(shipped_angles(records)[:, 0] - [record.angles[0] for record in records])
        kept = [records[i].supplied_with(TAGS) for i in np.flatnonzero(errors <= tolerance)]
        log.warning(
            f"No {table}, so the tags are model-labelled: {len(kept)} of {len(records)} frames "
            f"have a yaw within {tolerance:g}° of the shipped model's"
        )
    if not kept:
        raise InputError(f"{table}: no frame of McGillFaces is tagged good")
    return kept


def _yaws(tags: Path) -> Iterator[tuple[str, float]]:
    stems = DATASET.words(tags)
    yaws = DATASET.numbers(tags.with_name("labels.txt"), len(stems))
    return zip(stems, yaws.tolist(), strict=True)


def _refuse_other_units(yaws: list[float], example: Path) -> None:
    if not STEP / 2 < np.abs(yaws).max() <= 180:
        raise InputError(
            f"{example.with_name('labels.txt')}: the labels run from {min(yaws):g} to "
            f"{max(yaws):g}, but degrees from -90 to 90 are expected"
        )


def _refuse_reversed_yaw(records: list[Record], root: Path, positive: str) -> None:
    """The owners' sign is known only from a third party's loader, so the faces must bear it out."""
    sample = records[:: max(len(records) // _SIGN_SAMPLE, 1)]
    if np.nansum(shipped_angles(sample)[:, 0] * [record.angles[0] for record in sample]) < 0:
        other = "left" if positive == "right" else "right"
        raise InputError(
            f"{root}: the faces turn the opposite way to their yaw labels; add dataset.positive="
            f"{other}, or if the labels are your own, make yaw positive towards image left"
        )


def _face_box(mask: Path) -> Box | None:
    if not mask.is_file():
        return None
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(read_photo(mask)[..., 0]))
    return (x, y, x + width - 1, y + height - 1) if min(width, height) > 1 else None


def _good_photos(table: Path, photos: set[Path]) -> set[Path]:
    good, tagged = set(), set()
    for row in read_rows(table, "image", ("image", "tag")):
        photo = image_path(row, table).resolve()
        if not photo.is_file():
            raise row.error(f"no image at {photo}; the path starts at the table's folder")
        if (tag := row.text("tag").lower()) not in ("good", "inconsistent"):
            raise row.error(f"tag is {row.text('tag')!r}; write good or inconsistent")
        if photo in tagged and (photo in good) != (tag == "good"):
            raise row.error(f"{photo.name} is tagged both good and inconsistent")
        tagged.add(photo)
        if tag == "good":
            good.add(photo)
    if untagged := len(photos - tagged):
        log.warning(f"Left out {untagged} frames that {table} does not tag")
    return good
