"""A photo as the page shows it: each face with a label on the picture and a thumbnail."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from nosepose.geometry.boxes import box_centres, box_sides, squares
from nosepose.inference.poses import Poses
from nosepose.media.drawing import place_labels

_PREVIEW_SIDE, _THUMBNAIL_SIDE = 1400, 128  # pixels
_LABEL_HEIGHT = 0.05  # of the longer side, which is 16 px on a phone
_AROUND_FACE = 1.3


class Face(NamedTuple):
    thumbnail: Path
    box: list[float]
    """Left, top, width and height, as percentages of the picture's."""
    label: list[float]


class Preview(NamedTuple):
    """The drawing without its ids, which the page sets in its own type."""

    path: Path
    size: tuple[int, int]
    faces: list[Face]


def make_preview(rgb: np.ndarray, poses: Poses, landmarks: bool, folder: Path) -> Preview:
    folder.mkdir()
    drawn = Image.fromarray(poses.draw(rgb, landmarks=landmarks))
    drawn.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
    drawn.save(path := folder / "preview.jpg", quality=90)

    photo, boxes = Image.fromarray(rgb), poses.face_boxes
    thumbnails = [folder / f"face-{nose}.jpg" for nose in poses.ids]
    crops = squares(box_centres(boxes), _AROUND_FACE * box_sides(boxes))
    for crop, thumbnail in zip(crops.tolist(), thumbnails, strict=True):
        photo.crop(crop).resize((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)).save(thumbnail, quality=90)

    shapes = np.array([(0.45 + 0.55 * len(str(nose)), 1) for nose in poses.ids]).reshape(-1, 2)
    labels = place_labels(boxes, _LABEL_HEIGHT * max(photo.size) * shapes, rgb.shape)
    places = (_percentages(part, photo.size) for part in (boxes, labels))
    return Preview(path, drawn.size, [*map(Face, thumbnails, *places)])


def _percentages(boxes: np.ndarray, size: tuple[int, int]) -> list[list[float]]:
    first, last = (np.clip(100 * corners / size, 0, 100) for corners in np.hsplit(boxes, 2))
    return np.hstack([first, last - first]).round(2).tolist()
