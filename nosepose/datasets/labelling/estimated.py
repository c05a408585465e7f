"""Poses from the shipped model, for datasets that have none."""

import logging

import numpy as np

from nosepose.datasets.io import cache
from nosepose.datasets.labelling.detected import with_nose_boxes
from nosepose.datasets.records import POSES, Record, fingerprint
from nosepose.inference.pose_model import PoseModel
from nosepose.inference.runtime import WEIGHTS, OnnxNetwork

log = logging.getLogger(__name__)


def shipped_angles(records: list[Record]) -> np.ndarray:
    """N×3, for records that have nose boxes."""
    weights = WEIGHTS / "pose.onnx"
    network = OnnxNetwork(weights)
    model = PoseModel(network, network.description)
    crops = cache.crops(records, model.rule)
    noses = [(record.picture.fingerprint, record.box) for record in records]
    key = ("poses", fingerprint(weights), noses)
    return cache.cached(key, lambda: model.on_crops(crops).angles)


def with_poses(records: list[Record]) -> list[Record]:
    """Model-labelled poses for all, unless any has a pose: the two kinds are never mixed."""
    if np.isfinite([record.angles for record in records]).any():
        return records
    records = with_nose_boxes(records)
    log.warning(
        f"{len(records)} faces got model-labelled poses, so scores on them measure agreement "
        "with the shipped model; dataset.labels= takes a table of your own"
    )
    return [
        record.supplied_with(POSES, angles=tuple(angles))
        for record, angles in zip(records, shipped_angles(records).tolist(), strict=True)
    ]
