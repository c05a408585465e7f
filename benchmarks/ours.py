"""NosePose as a system under test: the public API."""

import numpy as np

from benchmarks.systems import Found, Pose, TakesBoxes
from nosepose import NosePose

VARIANTS: dict[str, dict] = {
    "NosePose": {},
    "Nose alone": {"view": "nose"},
}
"""Each is a column of the tables: its title, and its options. The defaults come first."""


class Ours(TakesBoxes):
    def __init__(self, name: str = "NosePose") -> None:
        self.name, self.model = name, NosePose(**VARIANTS[name])

    def on_photo(self, rgb: np.ndarray) -> Found:
        poses = self.model(rgb)
        return Found(poses.boxes, poses.rotations)

    def on_box(self, rgb: np.ndarray, nose: np.ndarray, face: np.ndarray) -> Pose:
        poses = self.model(rgb, boxes=nose[None])
        return Pose(poses.angles[0], poses.uncertainty[0])


def flags(name: str) -> list[str]:
    """A variant's options on the command line."""
    return [f"--{option.replace('_', '-')}={value}" for option, value in VARIANTS[name].items()]
