"""NosePose as a system under test: the public API with its defaults."""

import numpy as np

from benchmarks.systems import Found, TakesBoxes
from nosepose import NosePose


class Ours(TakesBoxes):
    name = "NosePose"

    def __init__(self) -> None:
        self.model = NosePose()

    def on_photo(self, rgb: np.ndarray) -> Found:
        poses = self.model(rgb)
        return Found(poses.boxes, poses.rotations)

    def on_box(self, rgb: np.ndarray, nose: np.ndarray, face: np.ndarray) -> np.ndarray:
        return self.model(rgb, boxes=nose[None]).angles[0]
