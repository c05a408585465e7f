"""What a detector's training pictures show: noses, hard negatives and backgrounds."""

from collections.abc import Sequence

import numpy as np

from nosepose.datamodules.augment.sampling import balancing_weights, draw_weighted
from nosepose.datamodules.detection.hard_negatives import HardNegative
from nosepose.datasets.labels import Labels
from nosepose.datasets.records import Record, records_by_picture
from nosepose.datasets.scenes import Scene, cached_scenes
from nosepose.geometry.boxes import NOSE_BOX_SIDE, squares

_FACELESS_BACKGROUNDS = 0.15
_TEXTURE_SIDE = 160

Subject = tuple[Scene, np.ndarray]
"""A scene and a nose box in it."""


class Subjects:
    def __init__(
        self,
        records: list[Record],
        faceless: list[Record],
        balance: float,
        hard_negatives: Sequence[HardNegative] = (),
    ) -> None:
        labelled, empty = cached_scenes(records), cached_scenes(faceless)
        self.scenes = labelled + empty
        # More than in proportion to area: a portrait has little background.
        areas = np.array([scene.grey.size for scene in self.scenes], float) ** 1.4
        if empty:
            share = _FACELESS_BACKGROUNDS * areas[: len(labelled)].sum()
            areas[len(labelled) :] = share / len(empty)
        self._background_shares = areas.cumsum()
        self._noses = [(scene, box) for scene in labelled for box in scene.noses]
        labels = Labels.of(
            [record for picture in records_by_picture(records) for record in picture]
        )
        # A face with real surroundings teaches more than a tight crop.
        room = [min(s.grey.shape) * NOSE_BOX_SIDE / (box[2] - box[0]) for s, box in self._noses]
        self._nose_shares = (np.minimum(room, 3) ** 2 * balancing_weights(labels, balance)).cumsum()
        self.hard_negatives = hard_negatives
        # Large ones are few in any one photo, but users' photos come in every size.
        weights = [score**1.5 * (box[2] - box[0]) ** 0.5 for _, box, score in hard_negatives]
        self._negative_shares = np.cumsum(weights)

    def nose(self, rng: np.random.Generator) -> Subject:
        return self._noses[draw_weighted(self._nose_shares, 1, rng)[0]]

    def hard_negative(self, rng: np.random.Generator) -> Subject:
        scene, box, _ = self.hard_negatives[draw_weighted(self._negative_shares, 1, rng)[0]]
        return self.scenes[scene], box

    def spot(self, rng: np.random.Generator) -> Subject:
        """A box at a random place."""
        scene = self.scenes[draw_weighted(self._background_shares, 1, rng)[0]]
        return scene, squares(rng.random(2) * scene.grey.shape[::-1], 20.0)

    def texture(self, rng: np.random.Generator) -> np.ndarray:
        """A piece of a scene, upside down so that no face in it is one to find."""
        grey = self.spot(rng)[0].grey[::-1]
        top, left = (rng.integers(max(length - _TEXTURE_SIDE, 0) + 1) for length in grey.shape)
        return grey[top : top + _TEXTURE_SIDE, left : left + _TEXTURE_SIDE]
