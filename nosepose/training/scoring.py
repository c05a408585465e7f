"""Scoring a saved model. Training ends with this and eval.py is this, so the two agree."""

import logging

from nosepose.datasets import cache
from nosepose.datasets.exposure import Exposure
from nosepose.datasets.records import Record
from nosepose.errors import InputError
from nosepose.evaluation.pose_report import augmented_metrics, pose_report
from nosepose.evaluation.report import Report
from nosepose.inference.description import Description
from nosepose.inference.pose_model import PoseModel
from nosepose.inference.runtime import Network
from nosepose.training.pose_data import labelled
from nosepose.training.settings import DatasetSettings

log = logging.getLogger(__name__)


class Examination:
    """The faces of a dataset on which a model may fairly be scored, read and checked."""

    def __init__(
        self,
        description: Description,
        exposure: Exposure,
        dataset: DatasetSettings,
        records: list[Record],
        split: str = "test",
    ) -> None:
        self.dataset = dataset
        self.faces = {name: exposure.held_out(records, name) for name in ("val", split)}
        for name, faces in self.faces.items():
            if faces and description.crop:
                self.faces[name] = labelled(faces, description.axes, dataset)
                cache.crops(self.faces[name], description.crop)
        self.faces = {name: faces for name, faces in self.faces.items() if faces}

    def require(self, split: str) -> None:
        if split not in self.faces:
            other = "; split=val scores its validation faces" if self.faces else ""
            raise InputError(
                f"dataset={self.dataset.name} has no {split} faces that are new to this model{other}"
            )

    def score(self, description: Description, network: Network) -> Report:
        """Metrics for each split; predictions and plots for the test faces, if there are any."""
        if self.dataset.model_labelled:
            log.info(f"{self.dataset.name}: {self.dataset.model_labelled} are model-labelled")
        report = Report()
        for split, faces in self.faces.items():
            earlier = report.metrics
            report = self._score_poses(PoseModel(network, description), faces, split)
            report.metrics |= earlier
        return report

    def _score_poses(self, model: PoseModel, faces: list[Record], split: str) -> Report:
        classes, folds = self.dataset.class_angles, self.dataset.augmented_test
        report = pose_report(model, faces, classes, split)
        if split == "test" and folds > 1:
            report.add_metrics("test_augmented", augmented_metrics(model, faces, classes, folds))
        return report
