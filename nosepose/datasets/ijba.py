"""IJB-A (Klare et al. 2015): photos and video frames of 500 people, with face boxes."""

import logging
import re
from pathlib import Path, PurePath

from nosepose.datasets.io.folders import UnpackedDataset, by_stem, files_in
from nosepose.datasets.labelling.estimated import with_poses
from nosepose.datasets.labelling.overlay import with_user_labels
from nosepose.datasets.records import Box, PhotoFile, Record
from nosepose.results.csv_rows import CsvRow, read_rows

log = logging.getLogger(__name__)

DATASET = UnpackedDataset(
    "IJB-A",
    "img/, frame/ and IJB-A_1N_sets/split1/train_1.csv and the like",
    "NIST stopped distributing it in March 2023, so take a copy that you were licensed before",
)
_TABLE_NAME = re.compile(r"(train|search_gallery|search_probe|verify_metadata)_\d+\.csv")
_PHOTO_FOLDERS = ("img", "frame", "frames")
_FACE_COLUMNS = ("face_x", "face_y", "face_width", "face_height")


def read(root: Path, labels: Path | None = None) -> list[Record]:
    """FACE_YAW is not used: it stops at ±36° and is empty for most of the faces turned further."""
    files = files_in(root, {".jpg", ".jpeg", ".png", ".csv"})
    photos = by_stem(path for path in files if path.parent.name in _PHOTO_FOLDERS)
    rows: dict[tuple[str, str], CsvRow] = {}
    for table in (path for path in files if _TABLE_NAME.fullmatch(path.name)):
        for row in read_rows(table, "file", ("file", "subject_id", *_FACE_COLUMNS)):
            rows.setdefault((row.text("file"), row.text("subject_id")), row)  # splits repeat them
    records = [
        Record(PhotoFile(photo), None, group=person, face_box=_face_box(row), origin=row.place)
        for (name, person), row in rows.items()
        if (photo := photos.get(PurePath(name).stem))
    ]
    if not records:
        raise DATASET.absent(root)
    if len(records) < len(rows):
        log.warning(f"Left out {len(rows) - len(records)} faces whose photos are not in {root}")
    return with_poses(with_user_labels(records, root, labels))


def _face_box(row: CsvRow) -> Box:
    x, y, width, height = map(row.number, _FACE_COLUMNS)
    if not (x + width > x and y + height > y and row.text("subject_id")):
        raise row.error(f"expected a SUBJECT_ID and a face box; {DATASET.restore}")
    return x, y, x + width, y + height
