"""A user's label table laid over a dataset, for the labels that were never published."""

import logging
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from nosepose.datasets import table
from nosepose.datasets.io.group_column import folded
from nosepose.datasets.labelling.detected import noses_of
from nosepose.datasets.labelling.folder_names import split_named
from nosepose.datasets.records import PhotoFile, Record, records_by_picture
from nosepose.errors import InputError

log = logging.getLogger(__name__)

TABLE = "noses.csv"
_ROUNDING = 0.001  # degrees; `nosepose inspect` writes the owners' angles to four decimals


def with_user_labels(records: list[Record], root: Path, labels: Path | None) -> list[Record]:
    """The faces that `labels`, or else `root`/noses.csv, lists. Empty cells keep the owners'."""
    root = root.expanduser()
    path = labels or root / TABLE
    if not labels and not path.exists():
        return records
    known = {photo_of(faces[0]): faces for faces in records_by_picture(records)}
    rows = table.read(path, check_groups=not all(record.group for record in records))
    merged: list[Record] = []
    strangers: list[Record] = []
    for same_photo in records_by_picture(rows):
        if faces := known.get(photo_of(same_photo[0])):
            if not labels:
                _check_keeps_owners_angles(same_photo, faces, path)
            rows_meant = (_without_folder_names(row, faces[0], root) for row in same_photo)
            merged += (_merged(row, faces, len(same_photo) == 1) for row in rows_meant)
        else:
            strangers += same_photo
    if not merged:
        raise InputError(f"{path}: none of its photos belongs to the dataset in {root}")
    log.info(f"{path} chooses {len(merged)} faces, of the dataset's {len(records)}")
    if strangers:
        log.warning(
            f"Left out {len(strangers)} rows whose photo is not one that the dataset uses, "
            f"the first at {strangers[0].origin}"
        )
    return merged


def photo_of(record: Record) -> Path:
    """One name for a photo, however a table spells its path."""
    return cast(PhotoFile, record.picture).path.resolve()


def _check_keeps_owners_angles(rows: list[Record], faces: list[Record], path: Path) -> None:
    """`nosepose label` on a dataset's folder leaves our predictions under the default name."""
    owners = np.array([face.angles for face in faces])
    for row in rows:
        if row.model_labelled and (np.abs(owners - row.angles) > _ROUNDING).any(1).all():
            raise InputError(
                f"{row.origin}: its model-labelled angles would replace the dataset's own; "
                f"move the table away or empty its angles, or ask for them with "
                f"dataset.labels={path}"
            )


def _without_folder_names(row: Record, face: Record, root: Path) -> Record:
    """`nosepose label` guesses people and splits from folders, where the owners know them."""
    if not row.model_labelled:
        return row
    folders = Path(os.path.relpath(cast(PhotoFile, face.picture).path.parent, root)).parts
    if face.group and row.group in {folded(folder) for folder in folders}:
        row = replace(row, group=None)
    if face.split and row.split in map(split_named, folders):
        row = replace(row, split=None)
    return row


def _merged(row: Record, faces: list[Record], only_row: bool) -> Record:
    face = _meant(row, faces, only_row)
    yaw, pitch, roll = (
        owners if math.isnan(users) else users
        for users, owners in zip(row.angles, face.angles, strict=True)
    )
    return replace(
        row,
        picture=face.picture,
        box=row.box or face.box,
        angles=(yaw, pitch, roll),
        group=row.group or face.group,
        split=row.split or face.split,
        face_box=row.face_box or face.face_box,
    )


def _meant(row: Record, faces: list[Record], only_row: bool) -> Record:
    """The owners' face that a row describes. A bystander shares only the photo's split."""
    first = faces[0]
    bystander = Record(first.picture, None, group=first.group, split=first.split)
    if place := row.box or row.face_box:
        boxes = np.array([place])
        faces = [face for face in faces if not face.face_box or noses_of(face.face_box, boxes)[0]]
    if not faces:
        return bystander
    told_apart = only_row or faces[0].face_box or np.isfinite(row.angles).any()
    if len(faces) > 1 or not (told_apart or np.isnan(faces[0].angles).all()):
        raise InputError(
            f"{row.origin}: it is unclear which face of {first.picture} the dataset's labels "
            "describe; keep one row for the photo, with the nose box of that face"
        )
    return faces[0]
