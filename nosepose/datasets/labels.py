"""Pose labels as arrays: their rotations, their classes, and how augmentation moves them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nosepose.datasets.records import Record
from nosepose.geometry import rotations as geometry

Classes = Mapping[str, Sequence[float]]
"""For each axis, the angles of its classes in rising order."""


@dataclass(frozen=True)
class Labels:
    angles: np.ndarray
    """N×3, in each dataset's own terms; NaN where unlabelled."""
    rotations: np.ndarray
    """N×3×3; holds NaN unless all three angles are labelled."""
    pan_tilt: np.ndarray

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Labels":
        angles = np.array([record.angles for record in records], float).reshape(-1, 3)
        return cls.from_angles(angles, np.array([record.pan_tilt for record in records], bool))

    @classmethod
    def from_angles(cls, angles: np.ndarray, pan_tilt: np.ndarray) -> "Labels":
        rotations = np.where(
            pan_tilt[:, None, None],
            geometry.pan_tilt_to_rotations(angles),
            geometry.angles_to_rotations(angles),
        )
        return cls(angles, rotations, pan_tilt)

    def __getitem__(self, index: np.ndarray) -> "Labels":
        return Labels(self.angles[index], self.rotations[index], self.pan_tilt[index])

    @property
    def complete(self) -> np.ndarray:
        return np.isfinite(self.angles).all(1)

    def axis(self, name: str) -> np.ndarray:
        return self.angles[:, geometry.AXES.index(name)]

    def moved(self, turns: np.ndarray, mirrors: np.ndarray) -> "Labels":
        """The labels after mirroring each photo and then turning it clockwise."""
        angles = np.where(mirrors[:, None], geometry.mirror_angles(self.angles), self.angles)
        turned = geometry.turn_rotations(self.from_angles(angles, self.pan_tilt).rotations, turns)
        exact = np.where(
            self.pan_tilt[:, None],
            geometry.rotations_to_pan_tilt(turned),
            geometry.rotations_to_angles(turned),
        )
        angles[:, 2] += turns  # all that can be done for a partial label, which has no rotation
        follows = self.complete & (turns != 0)
        return Labels(np.where(follows[:, None], exact, angles), turned, self.pan_tilt)

    def in_views(self, views: Sequence[tuple[float, bool]]) -> "Labels":
        """The labels for each (turn, mirror) in turn, in the order of the cached crops."""
        count = len(self.angles)
        turns, mirrors = np.repeat(np.array(views, float), count, 0).T
        return self[np.tile(np.arange(count), len(views))].moved(turns, mirrors.astype(bool))


def class_positions(angles: ArrayLike, classes: Sequence[float]) -> np.ndarray:
    """Fractional class indices; angles past either end take the end's."""
    return np.interp(np.asarray(angles, float), classes, np.arange(len(classes)))


def nearest_classes(angles: ArrayLike, classes: Sequence[float]) -> np.ndarray:
    return np.rint(class_positions(angles, classes)).astype(int)


def paper_views(folds: int) -> list[tuple[float, bool]]:
    """(turn, mirror) for the papers' augmentation: mirror × turns in 5° steps, mildest first."""
    turns = sorted(5.0 * np.arange(-(folds // 4), folds // 4 + 1), key=abs)
    return [(float(turn), mirror) for turn in turns for mirror in (False, True)][:folds]
