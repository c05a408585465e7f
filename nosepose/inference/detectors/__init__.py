"""Finding noses of any size with networks that know a few octaves of them."""

from functools import cache

from nosepose.inference.description import SearchRule
from nosepose.inference.detectors.head_refined import HeadRefinedDetector
from nosepose.inference.detectors.inside_face import InsideFaceDetector
from nosepose.inference.detectors.protocol import FACE, NOSE, Detections, Detector, StagedDetector
from nosepose.inference.detectors.single_stage import SingleStageDetector
from nosepose.inference.detectors.two_stage import REFINEMENT_CROP, TwoStageDetector
from nosepose.inference.pose_model import PoseModel
from nosepose.inference.runtime import WEIGHTS, Network, OnnxNetwork

__all__ = [
    "FACE",
    "NOSE",
    "REFINEMENT_CROP",
    "Detections",
    "Detector",
    "SingleStageDetector",
    "StagedDetector",
    "build_detector",
    "shipped_head",
]


@cache
def shipped_head() -> PoseModel:
    """Opened once, as the kit builds a detector for each picture that it tests."""
    network = OnnxNetwork(WEIGHTS / "head.onnx")
    return PoseModel(network, network.description)


def build_detector(
    network: Network, rule: SearchRule | None, head: PoseModel | None = None
) -> Detector:
    """The detector that a description's `search` asks for; `head` is the shipped one by default."""
    assert rule is not None
    if rule.scoring:
        return HeadRefinedDetector(network, rule, head or shipped_head())
    if rule.inside_face:
        return InsideFaceDetector(network, rule)
    kind = SingleStageDetector if rule.second_look is None else TwoStageDetector
    return kind(network, rule)
