"""Scoring a saved model. Training ends with this and eval.py is this, so the two agree."""

import logging

from nosepose.datamodules.crops import labelled
from nosepose.datamodules.sources import DatasetSettings, title
from nosepose.datasets.io import cache
from nosepose.datasets.records import Record
from nosepose.datasets.scenes import cached_scenes
from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.errors import InputError
from nosepose.evaluation.metrics.detected_poses import detected_pose_metrics
from nosepose.evaluation.reports.detection import detection_report
from nosepose.evaluation.reports.pose import add_class_plots, augmented_metrics, pose_report
from nosepose.evaluation.reports.report import Report, mean_and_spread
from nosepose.inference.description import Description
from nosepose.inference.detectors import Detector, build_detector
from nosepose.inference.pose_model import PoseModel
from nosepose.inference.runtime import Network
from nosepose.training.caveats import mark_model_labelled, mark_split_by_photo, split_by_photo

log = logging.getLogger(__name__)


class Evaluator:
    """The faces of a dataset on which a model may fairly be scored, read and checked."""

    def __init__(
        self,
        description: Description,
        provenance: SplitProvenance,
        dataset: DatasetSettings,
        records: list[Record],
        splits: tuple[str, ...] = ("val", "test"),
    ) -> None:
        self.dataset, self.title = dataset, title(dataset, records)
        self.scores_poses = description.crop is not None
        self.faces: dict[str, list[Record]] = {}
        self.by_photo: dict[str, int] = {}
        for split in splits:
            if not (faces := provenance.held_out(records, split)):
                continue
            # Reading the pictures now shows a damaged one before any training.
            if description.crop:
                faces = labelled(faces, description.axes, dataset)
                cache.crops(faces, description.crop)
            else:
                cached_scenes(faces)
            self.faces[split] = faces
            self.by_photo[split] = split_by_photo(faces, records, provenance)

    def require(self, split: str) -> None:
        if split not in self.faces:
            other = "; split=val scores its validation faces" if self.faces else ""
            raise InputError(
                f"dataset={self.dataset.name} has no {split} faces that are new to the model{other}"
            )

    def score(
        self,
        description: Description,
        network: Network,
        detector: Detector | None = None,
    ) -> Report:
        """Metrics for each split; predictions and plots for the last one."""
        log.info(f"Scoring on {self.title}")
        report = Report()
        for split, faces in self.faces.items():
            earlier = report.metrics
            if description.search:
                scored = build_detector(network, description.search)
                report = detection_report(scored, faces, self.dataset.detect_at, split)
            else:
                report = self._score_poses(PoseModel(network, description), detector, split)
            mark_model_labelled(report, self.dataset, faces, split)
            mark_split_by_photo(report, self.by_photo[split], split)
            report.metrics |= earlier
        return report

    def pooled(self, folds: list[Report]) -> Report:
        """The folds' mean metrics, and confusion matrices over all their test faces."""
        rows = [row | {"fold": i} for i, fold in enumerate(folds) for row in fold.predictions]
        report = Report(mean_and_spread([fold.metrics for fold in folds]), rows)
        if self.scores_poses:
            add_class_plots(report, self.dataset.class_angles)
        for caption in dict.fromkeys(text for fold in folds for text in fold.captions):
            report.add_caption(caption)
        return report

    def _score_poses(self, model: PoseModel, detector: Detector | None, split: str) -> Report:
        dataset, faces, classes = self.dataset, self.faces[split], self.dataset.class_angles
        report = pose_report(model, faces, classes, split)
        if split == "test" and dataset.augmented_test > 1:
            figures = augmented_metrics(model, faces, classes, dataset.augmented_test)
            report.add_metrics("test_augmented", figures)
        if detector:
            figures = detected_pose_metrics(model, detector, faces, classes, dataset.detect_at)
            report.add_metrics(f"{split}_detected", figures)
        return report
