"""What the benchmarks ask of a head-pose tool."""

import time
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np


class Found(NamedTuple):
    noses: np.ndarray
    rotations: np.ndarray


class Pose(NamedTuple):
    angles: np.ndarray
    uncertainty: float | None = None


class System(ABC):
    name: str

    @abstractmethod
    def on_photo(self, rgb: np.ndarray) -> Found:
        """Every face, by the system's own detector."""

    def clock(self) -> float:
        """CPU seconds, for timing the calls between two readings."""
        return time.process_time()

    def close(self) -> None:  # noqa: B027
        """End any process that it started."""


class TakesBoxes(System):
    @abstractmethod
    def on_box(self, rgb: np.ndarray, nose: np.ndarray, face: np.ndarray) -> Pose:
        """From whichever of the two boxes the system works with."""
