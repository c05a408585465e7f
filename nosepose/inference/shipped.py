"""Which exported networks serve each view."""

from functools import cached_property
from pathlib import Path

from nosepose.errors import InputError
from nosepose.inference.description import Description
from nosepose.inference.detectors import Detector, build_detector
from nosepose.inference.pose_model import PoseEstimator, PoseModel
from nosepose.inference.runtime import WEIGHTS, Network, OnnxNetwork
from nosepose.inference.views import FusedViews


class Models:
    """Opens the files of one `NosePose`. The head view serves poses and detection alike."""

    def __init__(self, threads: int = 1, device: str = "cpu") -> None:
        self._threads, self._device = threads, device
        self.files: list[Path] = []

    @cached_property
    def head(self) -> PoseModel:
        return self._pose_model(WEIGHTS / "head.onnx")

    @cached_property
    def noses(self) -> tuple[PoseModel, PoseModel]:
        """The slim nose view and the full one."""
        return self._pose_model(WEIGHTS / "nose.onnx"), self._pose_model(WEIGHTS / "pose.onnx")

    def pose(self, view: str, own: str | Path | PoseModel | None = None) -> PoseEstimator:
        if view not in ("both", "head", "nose"):
            raise InputError(f"view is {view!r}; choose both, head or nose")
        if own and view != "both":
            raise InputError(f"view is {view!r}, but a pose model of your own decides alone")
        if own:
            model = own if isinstance(own, PoseModel) else self._pose_model(own)
            return FusedViews(model) if model.description.fusion else model
        if view == "nose":
            return self._pose_model(WEIGHTS / "pose.onnx")
        return FusedViews(self.head, self.noses if view == "both" else None)

    def detector(self, pose: PoseEstimator, own: str | Path | Detector | None = None) -> Detector:
        """A pose model that sees only the nose gets the detector that passes over hidden ones."""
        if isinstance(own, Detector):
            return own
        shipped = "proposal.onnx" if pose.description.fusion else "detector.onnx"
        network, description = self.open(own or WEIGHTS / shipped, "detector")
        rule = description.search
        return build_detector(network, rule, self.head if rule and rule.scoring else None)

    def _pose_model(self, path: str | Path) -> PoseModel:
        return PoseModel(*self.open(path, "pose model"))

    def open(self, path: str | Path, kind: str) -> tuple[Network, Description]:
        self.files.append(Path(path))
        network = OnnxNetwork(self.files[-1], self._threads, self._device)
        network.description.require(kind, path)
        return network, network.description
