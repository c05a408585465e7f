"""The faces and photos of the test sets."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.folders import DATA
from nosepose.datasets import aflw2000, afw
from nosepose.datasets.records import Record, records_by_picture
from nosepose.geometry.boxes import scale_boxes
from nosepose.geometry.crops import shrink

AFW_SIDE = 640


class Face(NamedTuple):
    rgb: np.ndarray
    nose: np.ndarray
    face: np.ndarray
    angles: np.ndarray

    @classmethod
    def of(cls, record: Record) -> "Face":
        box = np.array(record.face_box or (np.nan,) * 4)
        return cls(record.picture.pixels(), np.array(record.box), box, np.array(record.angles))


def aflw2000_records() -> list[Record]:
    """The face box bounds the 68 true points."""
    return aflw2000.read(DATA / "aflw2000")


def saved_again(face: Face) -> Face:
    Image.fromarray(face.rgb).save(jpeg := io.BytesIO(), "JPEG", quality=90)
    return face._replace(rgb=np.asarray(Image.open(jpeg)))


class Group(NamedTuple):
    rgb: np.ndarray
    noses: np.ndarray
    faces: np.ndarray


def afw_photos() -> list[Group]:
    photos = []
    for records in records_by_picture(afw.read(DATA / "afw")):
        rgb = records[0].picture.pixels()
        scale = min(AFW_SIDE / max(rgb.shape), 1)
        boxes = scale_boxes(np.array([(r.box, r.face_box) for r in records]), scale)
        photos.append(Group(shrink(rgb, scale), boxes[:, 0], boxes[:, 1]))
    return photos
