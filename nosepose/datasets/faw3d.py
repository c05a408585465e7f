"""3DFAW (Jeni et al. 2016): real and rendered faces with 66 3D landmarks."""

from pathlib import Path

import numpy as np

from nosepose.datasets.io.folders import UnpackedDataset, files_in
from nosepose.datasets.labelling.landmarks import box_around, fit_3d
from nosepose.datasets.labelling.overlay import with_user_labels
from nosepose.datasets.points import is_flat, is_inside_out
from nosepose.datasets.records import PhotoFile, Record
from nosepose.geometry.rotations import rotations_to_angles

DATASET = UnpackedDataset(
    "3DFAW",
    "train_img, train_lm, valid_img and valid_lm",
    "send the data request form to the organisers of the 2016 3D Face Alignment in the Wild "
    "challenge (mhug.disi.unitn.it/workshop/3dfaw)",
)
_SPLITS = {"train_img": "train", "valid_img": "test"}
"""The challenge's test faces have no published points, so the thesis tests on validation."""


def read(root: Path, labels: Path | None = None) -> list[Record]:
    photos = [path for path in files_in(root, {".jpg"}) if path.parent.name in _SPLITS]
    if not photos:
        raise DATASET.absent(root)
    points = np.array([landmarks(photo) for photo in photos])
    boxes, rotations = fit_3d(points)
    if np.median(rotations[:, 2, 2]) < 0:
        raise DATASET.damaged(_table_of(photos[0]).parent, "the points are not in the iBUG order")
    poses = rotations_to_angles(rotations).tolist()
    records = [
        Record(
            PhotoFile(photo),
            tuple(boxes[row].tolist()),
            tuple(poses[row]),
            split=_SPLITS[photo.parent.name],
            face_box=box_around(points[row]),
            origin=str(_table_of(photo)),
        )
        for row, photo in enumerate(photos)
    ]
    return with_user_labels(records, root, labels)


def landmarks(photo: Path) -> np.ndarray:
    """66×3 points in pixels: x right, y down, z away."""
    table = _table_of(photo)
    points = DATASET.numbers(table, 66 * 3).reshape(66, 3)
    if is_flat(points):
        raise DATASET.damaged(table, "its points are flat or coincide")
    # The owners do not say which way z grows, but only one way makes a face.
    return points * (1, 1, -1) if is_inside_out(points) else points


def _table_of(photo: Path) -> Path:
    folder = photo.parent.name.removesuffix("img") + "lm"
    return photo.parents[1] / folder / f"{photo.stem}_lm.csv"
