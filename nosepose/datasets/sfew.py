"""SFEW 2.0 (Dhall et al.): film stills, which their owners labelled only by expression."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from nosepose.datasets.io.folders import UnpackedDataset, files_in
from nosepose.datasets.labelling.estimated import with_poses
from nosepose.datasets.labelling.overlay import with_user_labels
from nosepose.datasets.records import PhotoFile, Record

log = logging.getLogger(__name__)

DATASET = UnpackedDataset(
    "SFEW",
    "the whole frames in Train, Val and Test (the warped *_Aligned_Faces are not used)",
    "sign the agreement of the EmotiW challenge's organisers (Dhall et al.) for SFEW 2.0",
)
_PART = re.compile(r"(train|val|test)(_|$)", re.IGNORECASE)
_FILM = re.compile(r"(.+?)[_-]\d{9}")


def read(root: Path, labels: Path | None = None) -> list[Record]:
    """Train and Val are both trained on, as in the thesis. A film stands for its actors."""
    root = root.expanduser()
    records = []
    for photo in files_in(root, {".png", ".jpg"}):
        folders = photo.relative_to(root).parts[:-1]
        parts = [part[1].lower() for folder in folders if (part := _PART.match(folder))]
        if parts and not any("aligned" in folder.lower() for folder in folders):
            split = "test" if parts[-1] == "test" else "train"
            film = _FILM.match(photo.stem)
            # The owners keep people apart, not films, so a film may be on both sides.
            group = f"{split}/{film[1].lower()}" if film else None
            records.append(
                Record(PhotoFile(photo), None, group=group, split=split, origin=str(photo))
            )
    if not records:
        raise DATASET.absent(root)
    if all(record.split == "train" for record in records):
        log.warning(f"{root} has no whole frames in Test, so test films are drawn from the others")
        records = [replace(record, split=None) for record in records]
    return with_poses(with_user_labels(records, root, labels))
