"""Real photos of people in masks: one half may be trained on, and the other is for testing.

python -m benchmarks.masked_photos writes the first half's label table, model-labelled by YuNet.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from scipy.sparse.csgraph import connected_components

from benchmarks.folders import DATA
from benchmarks.peers.whole_face import yunet, yunet_noses
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_sides
from nosepose.geometry.crops import to_grey
from nosepose.media.photos import find_files
from nosepose.results.tables import BOX_COLUMNS, MODEL_LABELLED, save_csv

FOLDER = DATA / "masked_photos"
_SAME_PHOTO = 0.92  # the correlation of two thumbnails
_SURE, _POSSIBLE, _SMALLEST = 0.7, 0.25, 28
_SMALLEST_TESTED = 48  # pixels, of the face box's height


def _decoded(path: Path) -> np.ndarray:
    # Not by our own reader: if that came to refuse one photo, others would change halves.
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def halves() -> tuple[dict[Path, np.ndarray], dict[Path, np.ndarray]]:
    """The photos to train on and to test on. Of a photo's copies only one is kept."""
    photos = {path: _decoded(path) for path in find_files(FOLDER)}
    if not photos:
        raise SystemExit(f"{FOLDER} has no photos; docs/benchmarks.md says where to get them")
    small = [
        cv2.resize(to_grey(p), (12, 12), interpolation=cv2.INTER_AREA) for p in photos.values()
    ]
    plain, mirrored = (np.reshape(s, (len(small), -1)) for s in (small, np.flip(small, 2)))
    likeness = np.corrcoef(plain, mirrored)[: len(small)].reshape(len(small), 2, -1).max(1)
    _, originals = connected_components(likeness > _SAME_PHOTO, directed=False)
    kept = [list(photos)[index] for index in np.unique(originals, return_index=True)[1]]
    # Neighbouring files often come from one shoot, so they are dealt out in runs.
    train, test = (
        {path: photos[path] for index, path in enumerate(kept) if index // 20 % 2 == half}
        for half in (0, 1)
    )
    return train, test


def _labels(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Face boxes, nose boxes and scores."""
    faces, tips, scores = yunet(rgb, _POSSIBLE, longest=1280)
    return faces, yunet_noses(faces, tips), scores


def held_out_faces() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The photos that are held apart, each with its faces' model-labelled nose boxes."""
    for rgb in halves()[1].values():
        faces, noses, scores = _labels(rgb)
        if (tested := (scores > _SURE) & (faces[:, 3] - faces[:, 1] >= _SMALLEST_TESTED)).any():
            yield rgb, noses[tested]


def write_table() -> None:
    noses, ignored = [], []
    for index, (path, rgb) in enumerate(halves()[0].items()):
        faces, boxes, scores = _labels(rgb)
        usable = (scores > _SURE) & (box_sides(boxes) > NOSE_BOX_SIDE * _SMALLEST)
        row = {"image": path.relative_to(FOLDER).as_posix()}
        marks = {"split": "val" if index % 7 == 0 else "train", "labels": MODEL_LABELLED}
        noses += [row | dict(zip(BOX_COLUMNS, b, strict=True)) | marks for b in boxes[usable]]
        ignored += [row | dict(zip(BOX_COLUMNS, b, strict=True)) for b in faces[~usable]]
    save_csv(FOLDER / "noses.csv", noses)
    save_csv(FOLDER / "ignore.csv", ignored)


if __name__ == "__main__":
    write_table()
