"""Fine-tuning the head view and its proposal network, and running the results in the tool."""

import numpy as np

from nosepose import NosePose
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.training.export import export
from tests.support import PORTRAIT, train

BRIEF = "dataset.count=60", "dataset.val=20", "fit.steps=2", "fit.batch_size=16", "fit.lr=0.00001"


def test_both_are_fine_tuned_calibrated_and_exported(tmp_path):
    for name in ("head", "proposal"):
        train(tmp_path / name, f"model={name}", f"init=shipped_{name}", *BRIEF)
        export(tmp_path / name, tmp_path / f"{name}.onnx")
    shipped = NosePose(view="head")
    own = NosePose(pose=tmp_path / "head.onnx", detector=tmp_path / "proposal.onnx")
    assert own.pose_model.fusion != shipped.pose_model.fusion
    poses, expected = own(PORTRAIT)[0], shipped(PORTRAIT)
    assert np.abs(poses.boxes - expected.boxes).max() < 10 and poses.nose_visible[0] > 0.5
    assert geodesic_degrees(poses.rotations, expected.rotations)[0] < 10
