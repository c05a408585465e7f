"""Finding noses of any size with networks that know a few octaves of them."""

from nosepose.inference.description import SearchRule
from nosepose.inference.detectors.inside_face import InsideFaceDetector
from nosepose.inference.detectors.protocol import FACE, NOSE, Detections, Detector
from nosepose.inference.detectors.single_stage import SingleStageDetector
from nosepose.inference.detectors.two_stage import REFINEMENT_CROP, TwoStageDetector
from nosepose.inference.runtime import Network

__all__ = [
    "FACE",
    "NOSE",
    "REFINEMENT_CROP",
    "Detections",
    "Detector",
    "SingleStageDetector",
    "build_detector",
]


def build_detector(network: Network, rule: SearchRule | None) -> SingleStageDetector:
    """The detector that a description's `search` asks for."""
    assert rule is not None
    if rule.inside_face:
        return InsideFaceDetector(network, rule)
    kind = SingleStageDetector if rule.second_look is None else TwoStageDetector
    return kind(network, rule)
