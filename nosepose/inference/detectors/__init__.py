"""Finding noses of any size with networks that know a few octaves of them."""

from nosepose.inference.description import SearchRule
from nosepose.inference.detectors.head_refined import HeadRefinedDetector
from nosepose.inference.detectors.inside_face import InsideFaceDetector
from nosepose.inference.detectors.protocol import FACE, NOSE, Detections, Detector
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
    "build_detector",
]


def build_detector(
    network: Network, rule: SearchRule | None, head: PoseModel | None = None
) -> Detector:
    """The detector that a description's `search` asks for; `head` is the shipped one by default."""
    assert rule is not None
    if rule.scoring:
        if head is None:
            shipped = OnnxNetwork(WEIGHTS / "head.onnx")
            head = PoseModel(shipped, shipped.description)
        return HeadRefinedDetector(network, rule, head)
    if rule.inside_face:
        return InsideFaceDetector(network, rule)
    kind = SingleStageDetector if rule.second_look is None else TwoStageDetector
    return kind(network, rule)
