"""The test photos, as every system gets them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.covers import covered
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


def aflw2000_faces(with_covers: bool = False) -> Iterator[Face]:
    """The face box bounds the 68 true points."""
    rng = np.random.default_rng(0)
    for record in aflw2000.read(DATA / "aflw2000"):
        face = Face.of(record)
        if with_covers:
            points = aflw2000.landmarks(str(record.picture))
            face = face._replace(rgb=covered(face.rgb, points, rng))
        yield face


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
