"""Head pose from the nose region alone."""

from nosepose.api import NosePose
from nosepose.errors import InputError
from nosepose.inference.poses import Poses
from nosepose.media.video import BrokenVideoError
from nosepose.tracking.quality import YawScore, face_quality
from nosepose.tracking.tracker import TrackedFrame, Tracker

__all__ = [
    "BrokenVideoError",
    "InputError",
    "NosePose",
    "Poses",
    "TrackedFrame",
    "Tracker",
    "YawScore",
    "face_quality",
]
