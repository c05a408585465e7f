"""Nose boxes from the shipped detector, for records that come without them."""

import logging
from collections.abc import Sequence

import numpy as np

from nosepose.datasets.io import cache
from nosepose.datasets.records import BOXES, Box, Record, by_picture, fingerprint
from nosepose.errors import InputError
from nosepose.geometry.boxes import box_centres, box_sides, contains, squares
from nosepose.inference.detectors import Detector, build_detector
from nosepose.inference.runtime import WEIGHTS, OnnxNetwork
from nosepose.workers import in_threads

log = logging.getLogger(__name__)

_CLEARLY_LARGER = 1.5
_SEARCHED_SIDES = 3
"""The side of the square that is searched around a face box, in that box's sides."""
_SMALLEST_SHARE = 0.25
"""A face is at least this share of its face box."""


def with_nose_boxes(records: list[Record], need_one: bool = True) -> list[Record]:
    """Each record without a box gets the nose in its face box, or its picture's main nose.

    A record is left out if there is no such nose, or several that its label could belong to.
    """
    lacking = [record for record in records if record.box is None]
    if not lacking:
        return records
    _refuse_ambiguous_rows(records)
    weights = WEIGHTS / "detector.onnx"

    def build() -> np.ndarray:
        network = OnnxNetwork(weights)
        detector = build_detector(network, network.description.search)
        boxes = in_threads(lambda record: _nose(detector, record), lacking, "Finding noses")
        return np.array(list(boxes))

    key = [(record.picture.fingerprint, record.face_box) for record in lacking]
    found = iter(
        cache.cached(("noses", _SEARCHED_SIDES, fingerprint(weights), key), build).tolist()
    )
    filled = [record if record.box else _boxed(record, next(found)) for record in records]
    lost = [record for record in filled if record.box is None]
    if need_one and len(lost) == len(records):
        raise InputError(f"{lost[0].origin}: no single nose in this photo or any other; give boxes")
    log.warning(f"{len(lacking) - len(lost)} rows had no nose box and got a model-labelled one")
    if lost:
        log.warning(
            f"Left out {len(lost)} rows whose photo shows no nose or several, "
            f"the first at {lost[0].origin}; give their boxes to keep them"
        )
    return [record for record in filled if record.box]


def _boxed(record: Record, box: list[float]) -> Record:
    x1, y1, x2, y2 = box
    if np.isnan(x1):
        return record
    return record.supplied_with(BOXES, box=(x1, y1, x2, y2))


def _nose(detector: Detector, record: Record) -> np.ndarray:
    image = cache.checked_pixels([record])
    boxes = _in_face(detector, image, record.face_box) if record.face_box else detector(image).boxes
    sides = box_sides(boxes)
    leading = boxes[sides * _CLEARLY_LARGER > sides.max(initial=0)]
    return leading[0] if len(leading) == 1 else np.full(4, np.nan)


def _in_face(detector: Detector, image: np.ndarray, face_box: Box) -> np.ndarray:
    """Only the face's surroundings are searched: in PaSC they are a hundredth of the photo."""
    face = np.array(face_box)
    around = squares(box_centres(face), _SEARCHED_SIDES * box_sides(face))
    left, top, right, bottom = np.maximum(around, 0).astype(int)
    if not (region := image[top:bottom, left:right]).size:
        return np.empty((0, 4))
    boxes = detector(region, _SMALLEST_SHARE * box_sides(face)).boxes + np.tile([left, top], 2)
    return boxes[noses_of(face_box, boxes)]


def noses_of(face_box: Box, boxes: np.ndarray) -> np.ndarray:
    """Which of N nose boxes may belong to the face."""
    face = np.array([face_box])
    margin = 0.15 * box_sides(face) * np.array([-1, -1, 1, 1])  # at profile the tip sticks out
    return contains(face + margin, box_centres(boxes))[0]


def _refuse_ambiguous_rows(records: Sequence[Record]) -> None:
    for first, *others in by_picture(records):
        for record in (records[index] for index in (first, *others) if others):
            if not record.box and not record.face_box:
                raise InputError(
                    f"{record.origin}: {record.picture} is in several rows, so each needs a nose "
                    "box or a face box to say which face it means"
                )
