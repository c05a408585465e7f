"""Head pose from the nose region alone."""

from nosepose.api import NosePose
from nosepose.errors import InputError
from nosepose.inference.poses import Poses

__all__ = ["InputError", "NosePose", "Poses"]
