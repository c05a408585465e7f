"""From nose crops to angles, for every kind of pose model."""

from typing import NamedTuple, Protocol

import numpy as np

from nosepose.geometry.crops import crop
from nosepose.geometry.rotations import AXES, rotations_to_angles
from nosepose.inference.description import Description
from nosepose.inference.runtime import Network

BATCH_SIZE = 64


class Estimates(NamedTuple):
    """NaN stands for whatever the model does not predict."""

    angles: np.ndarray
    rotations: np.ndarray
    uncertainty: np.ndarray
    nose_visible: np.ndarray

    @classmethod
    def unknown(cls, count: int) -> "Estimates":
        return cls(*(np.full((count, *shape), np.nan) for shape in [(3,), (3, 3), (), ()]))


class PoseEstimator(Protocol):
    """What the tool and the trackers ask of one pose model or several."""

    description: Description

    def __call__(self, image: np.ndarray, boxes: np.ndarray) -> Estimates: ...


class PoseModel:
    """The network gives `rotation` and `uncertainty`, or class scores named after their axes."""

    def __init__(self, network: Network, description: Description) -> None:
        assert description.crop is not None
        self.network = network
        self.description = description
        self.rule = description.crop
        self._unpredicted = [i for i, axis in enumerate(AXES) if axis not in description.axes]

    def __call__(self, image: np.ndarray, boxes: np.ndarray) -> Estimates:
        crops = np.empty((len(boxes), self.rule.size, self.rule.size), np.uint8)
        for index, box in enumerate(boxes.tolist()):
            crops[index] = crop(image, box, self.rule)
        return self.on_crops(crops)

    def on_crops(self, crops: np.ndarray) -> Estimates:
        result = Estimates.unknown(len(crops))
        for start in range(0, len(crops), BATCH_SIZE):
            rows = slice(start, start + BATCH_SIZE)
            outputs = self.network(crops[rows])
            for axis, classes in self.description.classes.items():
                result.angles[rows, AXES.index(axis)] = np.take(classes, outputs[axis].argmax(1))
            if "rotation" in outputs:
                result.rotations[rows] = outputs["rotation"]
                result.angles[rows] = rotations_to_angles(outputs["rotation"])
            if self.description.calibrated:
                result.uncertainty[rows] = outputs["uncertainty"]
        if self._unpredicted:
            result.angles[:, self._unpredicted] = result.rotations[:] = np.nan
        return result
