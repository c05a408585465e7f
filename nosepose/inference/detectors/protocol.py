"""What the tool and the trackers ask of a detector."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from nosepose.inference.description import SearchRule

NOSE, FACE = 1, 2
"""The labels of a network that finds both."""


class Detections(NamedTuple):
    boxes: np.ndarray
    scores: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> "Detections":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, index: np.ndarray) -> "Detections":
        return Detections(self.boxes[index], self.scores[index])


NO_DETECTIONS = Detections(np.empty((0, 4)), np.empty(0))


@runtime_checkable
class Detector(Protocol):
    rule: SearchRule

    def __call__(
        self, image: np.ndarray, min_face: float = 0, threshold: float | None = None
    ) -> Detections:
        """The noses in an RGB or grey image, best first.

        Faces under `min_face` pixels are not searched for, which saves time on large images.
        """

    def follow(self, image: np.ndarray, boxes: np.ndarray) -> Detections:
        """The nose near each box, in order; where there is none, the box with a score of 0."""


@runtime_checkable
class StagedDetector(Detector, Protocol):
    """One whose two stages can be run apart, so that a search can be spread over frames."""

    turns: tuple[int, ...]
    """The quarter turns at which it also looks for faces."""

    def proposals(self, tile: np.ndarray, whole: np.ndarray, turn: int) -> Detections:
        """In a grey part of a pyramid's level. `whole` is a thumbnail of the image."""

    def judged(self, image: np.ndarray, proposals: Detections, turn: int) -> Detections:
        """Those that a search of the whole image would report."""
