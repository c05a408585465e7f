"""task=tracking: each tracker started at the best frame and at the first."""

import logging
from collections.abc import Callable
from itertools import product
from pathlib import Path

from nosepose.api import NosePose
from nosepose.datasets import clips
from nosepose.evaluation.report import Report
from nosepose.evaluation.tracking_report import Run, tracking_report
from nosepose.inference.detector import Detector
from nosepose.inference.pose_model import PoseModel
from nosepose.networks.mdnet import MDNet
from nosepose.tracking.following import Follower, follow_video
from nosepose.tracking.quality import YawScore
from nosepose.training.restoring import open_as
from nosepose.training.tasks.settings import TrackingSettings

log = logging.getLogger(__name__)


def prepare_tracking(settings: TrackingSettings) -> Callable[[Path], Report]:
    videos, model = clips.read(settings.clips), _model(settings)
    pose_score = YawScore(settings.pose_score.full, settings.pose_score.at_profile)
    makers: dict[str, Callable[[], Follower] | None] = dict.fromkeys(settings.trackers)
    if "mdnet" in makers:
        mdnet = MDNet(settings.model.backbone, settings.model.pretrained, settings.seed)
        makers["mdnet"] = lambda: mdnet  # every start begins afresh

    def score(_: Path) -> Report:
        if not videos[0].labelled.any():
            log.info(f"{videos[0].path} has no same-named .csv: it is tracked but not scored")
        elif settings.model_labelled:
            log.info("Scoring against model-labelled nose boxes")
        runs = []
        for clip, tracker, start in product(videos, makers, dict.fromkeys(settings.starts)):
            log.info(f"{clip.path.name}: the {tracker} tracker from the {start} frame")
            frame, boxes = follow_video(clip.path, model, makers[tracker], start, pose_score)
            if frame is None:
                log.warning(f"{clip.path}: no nose was found in any frame")
            runs.append(Run(clip, tracker, start, frame, boxes))
        return tracking_report(runs, model.pose_model, settings.model_labelled)

    return score


def _model(settings: TrackingSettings) -> NosePose:
    """With networks of any kind, where the constructor takes only exported ones."""
    model = NosePose()
    checkpoint, network = open_as("pose model", settings.checkpoint)
    model.pose_model = PoseModel(network, checkpoint.description)
    checkpoint, network = open_as("detector", settings.detector)
    model.detector = Detector(network, checkpoint.description)
    return model
