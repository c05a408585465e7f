"""task=alignment: a mean shape from some faces of a dataset, fitted to the others."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from nosepose.alignment import shapes
from nosepose.datamodules.sources import DatasetSettings, read_records, reader_extra, title
from nosepose.datasets import aflw2000
from nosepose.datasets.labels import Labels
from nosepose.datasets.points import read_points, read_shape, save_points
from nosepose.datasets.records import PhotoFile, Record, by_picture
from nosepose.errors import InputError
from nosepose.evaluation.reports.alignment import alignment_report
from nosepose.evaluation.reports.report import Report
from nosepose.inference.pose_model import PoseModel
from nosepose.training.caveats import mark_model_labelled
from nosepose.training.restoring import open_as
from nosepose.training.tasks.settings import AlignmentSettings

log = logging.getLogger(__name__)

SHAPE_FILE = "mean_shape.csv"


def prepare_alignment(settings: AlignmentSettings) -> Callable[[Path], Report]:
    checkpoint, network = open_as("pose model", settings.checkpoint, settings.trust)
    if not {"yaw", "pitch"} <= set(checkpoint.description.axes):
        raise InputError(
            f"{settings.checkpoint}: alignment needs both yaw and pitch; "
            "give a model trained with model.target=both or rotation"
        )
    dataset = settings.dataset
    records = read_records(dataset)
    _refuse_shared_photos(records)
    kept = _kept_for_shape(records, settings)
    provenance = checkpoint.provenance.after({"train": kept, "val": [], "test": []})
    if not (faces := provenance.held_out(records, "test")):
        raise InputError(
            f"dataset={dataset.name} has no test faces that are new to the pose model and not "
            f"among the {len(kept)} kept for the shape; lower shape_faces, or add faces"
        )
    shape, true = _shape(kept, settings), _points(faces, dataset)
    count = min(len(shape), true.shape[1])

    def score(folder: Path) -> Report:
        if settings.shape == "build":
            save_points(folder / SHAPE_FILE, shape)
        name = title(dataset, records)
        log.info(f"Aligning {len(faces)} faces of {name}; {len(kept)} are kept for the shape")
        model = PoseModel(network, checkpoint.description)
        report = alignment_report(
            model, faces, shapes.with_points(true, count), shapes.with_points(shape, count), name
        )
        mark_model_labelled(report, dataset, faces, "test")
        return report

    return score


def _refuse_shared_photos(records: Sequence[Record]) -> None:
    for _, *others in by_picture(records):
        if others:
            record = records[others[0]]
            raise InputError(
                f"{record.origin}: {record.picture} shows several labelled faces, "
                "but 3D points are read for one face a photo"
            )


def _kept_for_shape(records: list[Record], settings: AlignmentSettings) -> list[Record]:
    """These are never scored, whichever shape is used, so that all shapes meet the same faces."""
    own = settings.dataset.reader.startswith(aflw2000.__name__) and settings.shape == "shipped"
    if own and settings.shape_faces < shapes.SHIPPED_FACES:
        raise InputError(
            f"shape_faces={settings.shape_faces}: the shipped shape was made from AFLW2000's first "
            f"{shapes.SHIPPED_FACES} faces, so they cannot be scored; add shape=build"
        )
    return [r for r in records if r.split == "train"] or records[: settings.shape_faces]


def _shape(kept: list[Record], settings: AlignmentSettings) -> np.ndarray:
    if settings.shape == "shipped":
        return shapes.shipped_shape()
    if settings.shape != "build":
        return read_shape(settings.shape)
    if not kept:
        raise InputError("shape=build needs faces to average; raise shape_faces")
    labels = Labels.of(kept)
    rotations = labels.rotations if labels.complete.all() else None
    return shapes.mean_shape(_points(kept, settings.dataset), rotations)


def _points(faces: Sequence[Record], dataset: DatasetSettings) -> np.ndarray:
    """N×points×3, in the 66-point scheme if any face has only those."""
    each = [_points_of(face, dataset) for face in faces]
    count = min(map(len, each))
    return np.array([shapes.with_points(points, count) for points in each])


def _points_of(face: Record, dataset: DatasetSettings) -> np.ndarray:
    if not isinstance(face.picture, PhotoFile):
        raise InputError(
            f"dataset={dataset.name} has no 3D landmarks; choose aflw2000, 3dfaw or csv"
        )
    if landmarks := reader_extra(dataset, "landmarks"):
        return landmarks(face.picture.path)
    if not (table := face.picture.path.with_suffix(".csv")).is_file():
        raise InputError(
            f"{table}: no such file; alignment needs each photo's 3D landmarks in a same-named "
            "table with columns x, y and z, or dataset=aflw2000 or 3dfaw"
        )
    return read_points(table)
