"""Head pose from the nose region alone."""

import os

# On Windows a camera can otherwise take minutes to open. OpenCV may miss a later setting.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

from nosepose.api import NosePose
from nosepose.errors import InputError
from nosepose.inference.poses import Poses
from nosepose.media.video import BrokenVideoError
from nosepose.results.summary import Summary
from nosepose.tracking.quality import YawScore, face_quality
from nosepose.tracking.tracker import TrackedFrame, Tracker

__all__ = [
    "BrokenVideoError",
    "InputError",
    "NosePose",
    "Poses",
    "Summary",
    "TrackedFrame",
    "Tracker",
    "YawScore",
    "face_quality",
]
