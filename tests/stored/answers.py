"""What a stored model holds and answers. Paths start at the unpacked archive."""

import json
from pathlib import Path

import numpy as np

from nosepose.datasets import table
from nosepose.geometry.crops import crop, to_grey
from nosepose.inference.detectors import REFINEMENT_CROP
from nosepose.inference.pose_model import PoseModel
from nosepose.training.restoring import open_model

LABELS = Path("photos/noses.csv")


def contents_of(path):
    checkpoint, _ = open_model(path)
    splits = {name: sorted(met) for name, met in checkpoint.provenance.pictures.items()}
    return json.loads(checkpoint.description.to_json()) | {"splits": splits}


def answers_of(path):
    """A list of numbers for each of the first photos."""
    checkpoint, network = open_model(path)
    answer = _detection if checkpoint.description.search else _pose
    return [
        np.nan_to_num(answer(network, checkpoint.description, record)).astype(float).tolist()
        for record in table.read(LABELS)[:6]
    ]


def _pose(network, description, record):
    """Angles, uncertainty and the raw outputs, which show a change too small to move a class."""
    raw = {}

    def recording(crops):
        raw.update(network(crops))
        return raw

    poses = PoseModel(recording, description)(record.picture.pixels(), np.array([record.box]))
    return np.concatenate([poses.angles, poses.uncertainty, *map(raw.get, sorted(raw))], None)


def _detection(network, description, record):
    """The best scores in percent, and their mean box: their order may vary with the processor."""
    grey = to_grey(record.picture.pixels())
    outputs = network(grey[None])
    scores = outputs["scores"]
    box = np.average(outputs["boxes"], 0, np.maximum(scores - 0.8 * scores.max(), 0))
    parts = [100 * np.sort(scores)[-3:], box]
    if description.search.close_up:
        closer = network(crop(grey, record.box, REFINEMENT_CROP)[None])
        parts += [100 * closer["scores"], closer["boxes"]]
    return np.concatenate(parts, None)
