"""What a detector's training pictures show: noses, hard negatives and backgrounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nosepose.datamodules.augment.fabrics import piece_of, piece_of_any
from nosepose.datamodules.augment.sampling import balancing_weights, draw_weighted
from nosepose.datamodules.detection.hard_negatives import HardNegative
from nosepose.datasets.labels import Labels
from nosepose.datasets.records import Record, records_by_picture
from nosepose.datasets.scenes import Scene, cached_scenes
from nosepose.geometry.boxes import NOSE_BOX_SIDE, squares

_FACELESS_BACKGROUNDS = 0.15
_MASKED_FACES = 0.035
_UNKNOWN = np.full((3, 3), np.nan)


class Subject(NamedTuple):
    scene: Scene
    box: np.ndarray
    """A nose box in the scene, or a place that could be taken for one."""
    rotation: np.ndarray = _UNKNOWN
    masked: bool = False
    """The face wears a real mask."""


class Subjects:
    def __init__(
        self,
        records: list[Record],
        faceless: list[Record],
        balance: float,
        hard_negatives: Sequence[HardNegative] = (),
        masked: Sequence[Record] = (),
        surroundings: float = 2,
    ) -> None:
        """`surroundings` is how much a face with room around it is preferred to a tight crop."""
        labelled, empty = cached_scenes(records), cached_scenes(faceless)
        self.scenes = labelled + empty
        # More than in proportion to area: a portrait has little background.
        areas = np.array([scene.grey.size for scene in self.scenes], float) ** 1.4
        if empty:
            share = _FACELESS_BACKGROUNDS * areas[: len(labelled)].sum()
            areas[len(labelled) :] = share / len(empty)
        self._background_shares = areas.cumsum()
        self._empty = empty
        noses = [(scene, box) for scene in labelled for box in scene.noses]
        labels = Labels.of(
            [record for picture in records_by_picture(records) for record in picture]
        )
        self._noses = [Subject(*nose, r) for nose, r in zip(noses, labels.rotations, strict=True)]
        scenes = cached_scenes(masked)
        self.masked = [Subject(scene, box, masked=True) for scene in scenes for box in scene.noses]
        # A face with real surroundings teaches more than a tight crop.
        room = [min(s.grey.shape) * NOSE_BOX_SIDE / (box[2] - box[0]) for s, box in noses]
        shares = np.minimum(room, 3) ** surroundings * balancing_weights(labels, balance)
        self._nose_shares = shares.cumsum()
        self.hard_negatives = hard_negatives
        # Large ones are few in any one photo, but users' photos come in every size.
        weights = [score**1.5 * (box[2] - box[0]) ** 0.5 for _, box, score in hard_negatives]
        self._negative_shares = np.cumsum(weights)

    def nose(self, rng: np.random.Generator) -> Subject:
        if self.masked and rng.random() < _MASKED_FACES:
            return self.masked[rng.integers(len(self.masked))]
        return self._noses[draw_weighted(self._nose_shares, 1, rng)[0]]

    def hard_negative(self, rng: np.random.Generator) -> Subject:
        scene, box, _ = self.hard_negatives[draw_weighted(self._negative_shares, 1, rng)[0]]
        return Subject(self.scenes[scene], box)

    def spot(self, rng: np.random.Generator) -> Subject:
        """A box at a random place."""
        scene = self.scenes[draw_weighted(self._background_shares, 1, rng)[0]]
        return Subject(scene, squares(rng.random(2) * scene.grey.shape[::-1], 20.0))

    def texture(self, rng: np.random.Generator) -> np.ndarray:
        return piece_of(self.spot(rng).scene, rng)

    def scenery(self, rng: np.random.Generator) -> np.ndarray:
        """The same from a scene without faces, if there are any."""
        return piece_of_any(self._empty, rng) if self._empty else self.texture(rng)
