"""task=tracking: each tracker started at the best frame and at the first."""

import logging
from collections.abc import Callable
from itertools import product
from pathlib import Path

from nosepose.api import NosePose
from nosepose.datamodules.sources import reader_extra
from nosepose.datasets import clips, vw300
from nosepose.errors import InputError
from nosepose.evaluation.reports.report import Report
from nosepose.evaluation.reports.tracking import Run, tracking_metrics, tracking_report
from nosepose.inference.detectors import build_detector
from nosepose.inference.pose_model import PoseModel
from nosepose.networks.mdnet import MDNet
from nosepose.tracking.following import Follower, follow_video
from nosepose.tracking.quality import YawScore
from nosepose.training.restoring import open_as
from nosepose.training.tasks.settings import TrackingSettings

log = logging.getLogger(__name__)


def prepare_tracking(settings: TrackingSettings) -> Callable[[Path], Report]:
    model = _model(settings)
    videos, model_labelled = _clips(settings)
    pose_score = YawScore(settings.pose_score.full, settings.pose_score.at_profile)
    makers: dict[str, Callable[[], Follower] | None] = dict.fromkeys(settings.trackers)
    if "mdnet" in makers:
        mdnet = MDNet(settings.model.backbone, settings.model.pretrained, settings.seed)
        makers["mdnet"] = lambda: mdnet  # every start begins afresh

    def score(_: Path) -> Report:
        if not videos[0].labelled.any():
            log.info(f"{videos[0].path} has no same-named .csv: it is tracked but not scored")
        elif model_labelled:
            log.info("Scoring against model-labelled nose boxes")
        runs = []
        for clip, tracker, start in product(videos, makers, dict.fromkeys(settings.starts)):
            log.info(f"{clip.name}: the {tracker} tracker from the {start} frame")
            frame, boxes = follow_video(clip.path, model, makers[tracker], start, pose_score)
            if frame is None:
                log.warning(f"{clip.path}: no nose was found in any frame")
            runs.append(Run(clip, tracker, start, frame, boxes))
        report = tracking_report(runs, model.pose_model, model_labelled)
        _add_categories(report, runs)
        return report

    return score


def _clips(settings: TrackingSettings) -> tuple[list[clips.Clip], bool]:
    """The clips, and whether a model made their boxes. A dataset's come from its owners."""
    if dataset := settings.dataset:
        if not (read := reader_extra(dataset, "clips")):
            raise InputError(f"dataset={dataset.name} has no videos; choose 300vw, or give clips=")
        return read(Path(dataset.arguments["root"])), False
    if vw300.videos(Path(settings.clips)):
        return vw300.clips(Path(settings.clips)), False
    return clips.read(settings.clips), settings.model_labelled


def _add_categories(report: Report, runs: list[Run]) -> None:
    """300-VW's three levels of difficulty."""
    parts: dict[tuple[str, int], list[Run]] = {}
    for run in runs:
        if category := vw300.CATEGORIES.get(run.clip.name):
            parts.setdefault((run.name, category), []).append(run)
    for (name, category), part in sorted(parts.items()):
        figures = tracking_metrics(part)
        report.add_metrics(name, {f"{k}_category_{category}": v for k, v in figures.items()})


def _model(settings: TrackingSettings) -> NosePose:
    pose, pose_network = open_as("pose model", settings.checkpoint, settings.trust)
    finder, network = open_as("detector", settings.detector, settings.trust)
    return NosePose(
        PoseModel(pose_network, pose.description),
        build_detector(network, finder.description.search),
    )
