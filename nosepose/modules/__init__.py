"""The models: LightningModules with their losses, and the SVM."""

from nosepose.modules.base import NetworkModule
from nosepose.modules.detectors import DetectorModule, FasterRCNNNoseDetector, TwoStageNoseDetector
from nosepose.modules.head.proposals import HeadProposals
from nosepose.modules.head.view import HeadView
from nosepose.modules.model import Model
from nosepose.modules.pose import CNNNosePose
from nosepose.modules.svm import SVMNosePose

__all__ = [
    "CNNNosePose",
    "DetectorModule",
    "FasterRCNNNoseDetector",
    "HeadProposals",
    "HeadView",
    "Model",
    "NetworkModule",
    "SVMNosePose",
    "TwoStageNoseDetector",
]
