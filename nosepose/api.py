"""NosePose: photos in, head poses out."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from nosepose.errors import InputError
from nosepose.geometry.boxes import outside_image
from nosepose.inference.detector import Detector
from nosepose.inference.pose_model import PoseModel
from nosepose.inference.poses import Poses
from nosepose.inference.runtime import WEIGHTS, OnnxNetwork
from nosepose.media.photos import Photo, as_rgb

SMALLEST_FACE = 24


class NosePose:
    """Finds noses and estimates head poses from them. Threads may share one.

    Args:
        pose: An exported pose model, in place of the shipped one.
        detector: An exported detector, in place of the shipped one.
        threads: CPU threads for each call.
        device: "cpu", or "cuda" with onnxruntime-gpu installed.
        min_face: The smallest face to search for, in pixels from brow to chin. Twice the size
            is about four times as fast on a large photo.
    """

    def __init__(
        self,
        pose: str | Path | None = None,
        detector: str | Path | None = None,
        *,
        threads: int = 1,
        device: str = "cpu",
        min_face: float = SMALLEST_FACE,
    ) -> None:
        if not isinstance(threads, int) or threads < 1:
            raise InputError(f"threads is {threads!r}; give a whole number from 1 up")
        if not SMALLEST_FACE <= min_face <= 4096:
            raise InputError(f"min_face is {min_face!r}; give {SMALLEST_FACE} to 4096 pixels")
        self.min_face = min_face

        def load(path: str | Path, kind: str) -> OnnxNetwork:
            network = OnnxNetwork(Path(path), threads, device)
            network.description.require(kind, path)
            return network

        pose_network = load(pose or WEIGHTS / "pose.onnx", "pose model")
        self.pose_model = PoseModel(pose_network, pose_network.description)
        finder = load(detector or WEIGHTS / "detector.onnx", "detector")
        self.detector = Detector(finder, finder.description)

    def __call__(self, photo: Photo, boxes: ArrayLike | None = None) -> Poses:
        """The poses in a path, a PIL image or an H×W×3 uint8 RGB array, best detection first.

        With `boxes` (N×4 nose boxes) nothing is detected: there is one pose per box, in order.
        """
        rgb = as_rgb(photo)
        if boxes is None:
            return self.poses_at(rgb, *self.detector(rgb, self.min_face))
        given = _checked_boxes(boxes, rgb.shape)
        return self.poses_at(rgb, given, np.full(len(given), np.nan))

    def poses_at(self, rgb: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> Poses:
        angles, rotations, uncertainty = self.pose_model(rgb, boxes)
        axes = tuple(self.pose_model.description.axes)
        return Poses(boxes, scores, angles, uncertainty, rotations, axes)


def _checked_boxes(boxes: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    try:
        array = np.array(boxes, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"boxes must be N×4 numbers (x1, y1, x2, y2): {error}") from None
    if array.shape == (0,):
        return array.reshape(0, 4)
    if array.ndim != 2 or array.shape[1] != 4:
        raise InputError(f"boxes must be N×4 (x1, y1, x2, y2), not of shape {array.shape}")
    sides = array[:, 2:] - array[:, :2]
    faults = {
        "is not finite": ~np.isfinite(array).all(1),
        "is empty or reversed; give corners, not a width and height": (sides <= 0).any(1),
        "is under 2 pixels wide; give pixels, not shares of the image": (sides < 2).any(1),
        "lies outside the image": outside_image(array, shape),
        "is far larger than the image": (sides > 4 * max(shape)).any(1),
    }
    for fault, where in faults.items():
        if where.any():
            index = where.argmax()
            raise InputError(f"box {index}, {array[index].tolist()}, {fault}")
    return array
