"""The stills of PaSC (Beveridge et al. 2013): small faces in large photos, without pose labels."""

import csv
import re
from pathlib import Path, PurePath

import numpy as np

from nosepose.datasets.io.folders import UnpackedDataset, by_stem, files_in
from nosepose.datasets.labelling.estimated import with_poses
from nosepose.datasets.labelling.overlay import with_user_labels
from nosepose.datasets.records import Box, PhotoFile, Record
from nosepose.errors import InputError
from nosepose.geometry.boxes import squares

DATASET = UnpackedDataset(
    "PaSC",
    "stills named like 05663d120.jpg",
    "sign the University of Notre Dame's agreement for the Point and Shoot Challenge",
)
PHOTO_NAME = re.compile(r"\d{5}d\d+")
EYE_TABLE = "pasc_still_pittpatt_eye_coor.csv"
# The mean shape's, in face sizes.
_EYE_DISTANCE = 0.46
_EYES_TO_CENTRE = 0.33


def read(root: Path, labels: Path | None = None) -> list[Record]:
    """The owners' split is for face recognition. Like the thesis, we draw another by person."""
    files = files_in(root, {".jpg", ".csv"})
    photos = by_stem(
        p for p in files if p.suffix.lower() == ".jpg" and PHOTO_NAME.fullmatch(p.stem)
    )
    if not photos:
        raise DATASET.absent(root)
    eyes = next((path for path in files if path.name.lower() == EYE_TABLE), None)
    faces = _face_boxes(eyes) if eyes else {}
    records = [
        Record(PhotoFile(photo), None, group=stem[:5], face_box=faces.get(stem), origin=str(photo))
        for stem, photo in photos.items()
    ]
    return with_poses(with_user_labels(records, root, labels))


def _face_boxes(table: Path) -> dict[str, Box]:
    """Rough ones, from a commercial detector's eyes. They say which face is the subject's."""
    boxes = {}
    try:
        _, *rows = filter(None, csv.reader(table.read_text("utf-8-sig").splitlines()))
        for name, *cells in rows:
            left, right = np.array([cell.strip() or "nan" for cell in cells], float).reshape(2, 2)
            across = (right - left) / _EYE_DISTANCE
            if min(*left, *right) > 0 and across[0] > 0:  # else the detector found none
                centre = (left + right) / 2 + _EYES_TO_CENTRE * np.array([-across[1], across[0]])
                boxes[PurePath(name.strip()).stem] = tuple(
                    squares(centre, np.hypot(*across)).tolist()
                )
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"{table}: expected a header, then a photo's name and x, y of each eye ({error}); "
            "restore the file, or move it away to have the whole photos searched"
        ) from None
    return boxes
