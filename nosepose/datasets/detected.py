"""Nose boxes from the shipped detector, for records that come without them."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from nosepose.datasets import cache
from nosepose.datasets.records import Record, by_picture, fingerprint
from nosepose.errors import InputError
from nosepose.geometry.boxes import box_centres, box_sides, contains
from nosepose.inference.detector import Detector
from nosepose.inference.runtime import WEIGHTS, OnnxNetwork
from nosepose.workers import in_threads

log = logging.getLogger(__name__)

_CLEARLY_LARGER = 1.5


def with_nose_boxes(records: list[Record]) -> list[Record]:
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
        detector = Detector(network, network.description)
        boxes = in_threads(lambda record: _nose(detector, record), lacking, "Finding noses")
        return np.array(list(boxes))

    key = [(record.picture.fingerprint, record.face_box) for record in lacking]
    found = iter(cache.cached(("noses", fingerprint(weights), key), build).tolist())
    filled = [record if record.box else _boxed(record, next(found)) for record in records]
    lost = [record for record in filled if record.box is None]
    if len(lost) == len(records):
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
    return dataclasses.replace(record, box=(x1, y1, x2, y2), model_labelled=True)


def _nose(detector: Detector, record: Record) -> np.ndarray:
    boxes = detector(cache.checked_pixels([record])).boxes
    if record.face_box:
        face = np.array([record.face_box])
        margin = 0.15 * box_sides(face) * np.array([-1, -1, 1, 1])  # at profile the tip sticks out
        boxes = boxes[contains(face + margin, box_centres(boxes))[0]]
    sides = box_sides(boxes)
    leading = boxes[sides * _CLEARLY_LARGER > sides.max(initial=0)]
    return leading[0] if len(leading) == 1 else np.full(4, np.nan)


def _refuse_ambiguous_rows(records: Sequence[Record]) -> None:
    for first, *others in by_picture(records):
        for record in (records[index] for index in (first, *others) if others):
            if not record.box and not record.face_box:
                raise InputError(
                    f"{record.origin}: {record.picture} is in several rows, so each needs a nose "
                    "box or a face box to say which face it means"
                )
