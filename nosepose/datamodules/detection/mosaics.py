"""Training patches for detectors: a piece of background with faces pasted over it.

Most labelled faces come as tight portraits. Pasting gives them surroundings, every size and
roll, and several positives a patch.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nosepose.datamodules.augment.occluders import leave_keyhole, occlude
from nosepose.datamodules.augment.sampling import draw_views
from nosepose.datamodules.augment.settings import AugmentSettings
from nosepose.datamodules.detection.cutting import Piece, batch_of, cut_piece
from nosepose.datamodules.detection.subjects import Subject, Subjects
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, squares
from nosepose.inference.description import SearchRule

# Learnt sizes reach past the search rule's, so that neighbouring pyramid levels overlap.
_SMALLEST, _LARGEST = 0.66 * SearchRule.smallest_face, 1.15 * SearchRule.largest_face
_PASTES = 3
_PLAIN_PATCHES = 0.2
_FACELESS_PASTES = 0.15  # else a pasted edge would give a face away


@dataclass(frozen=True)
class Mosaics:
    subjects: Subjects
    augment: AugmentSettings
    side: int
    hard_negatives: float
    hidden_noses: float

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return batch_of([self._mosaic(rng) for _ in range(count)])

    def _mosaic(self, rng: np.random.Generator) -> Piece:
        first, *views = zip(*draw_views(self.augment, _PASTES + 1, rng), strict=True)
        mosaic = background(self.subjects, self.side, math.exp(rng.uniform(-0.8, 0.15)), first, rng)
        for view in views if rng.random() > _PLAIN_PATCHES else ():
            self._paste(mosaic, view, rng)
        mosaic.ignore_outside(_SMALLEST, _LARGEST)
        return mosaic

    def _subject(self, rng: np.random.Generator) -> Subject:
        """What to paste: a nose, a hard negative, or anything at all."""
        if self.subjects.hard_negatives and rng.random() < self.hard_negatives:
            return self.subjects.hard_negative(rng)
        return (
            self.subjects.nose(rng) if rng.random() > _FACELESS_PASTES else self.subjects.spot(rng)
        )

    def _paste(self, mosaic: Piece, view: tuple[float, bool], rng: np.random.Generator) -> None:
        face = _SMALLEST * (_LARGEST / _SMALLEST) ** rng.beta(0.9, 1.4)
        if not (place := free_place(mosaic, face, lambda side: 6 - side / 2, rng)):
            return
        tip, frame = place
        # Unless it is tight, it shows the repeated edge, as a crop past a photo's border does.
        piece = cut_piece(self._subject(rng), face, tip, view, frame, tight=rng.random() < 0.8)
        if rng.random() < self.augment.occlusion:
            hide = rng.random() < self.hidden_noses / self.augment.occlusion
            nose = squares(np.subtract(tip, piece.frame[:2]), NOSE_BOX_SIDE * face)
            texture = self.subjects.texture(rng)
            if not hide and self.augment.keyhole and rng.random() < self.augment.keyhole:
                leave_keyhole(piece.grey, nose, texture, rng, 1.5)
            else:
                occlude(piece.grey, nose, texture, rng, 2, hide, most=6)
            if hide:
                piece.noses = [
                    pair
                    for pair in piece.noses
                    if math.dist(box_centres(np.array(pair[0])), tip) > 1
                ]
        mosaic.paste(piece)


def background(
    subjects: Subjects, side: int, zoom: float, view: tuple[float, bool], rng: np.random.Generator
) -> Piece:
    spot = subjects.spot(rng)
    face = zoom * (spot.box[2] - spot.box[0]) / NOSE_BOX_SIDE
    return cut_piece(spot, face, (side / 2, side / 2), view, [0, 0, side, side], quick=True)


def free_place(
    mosaic: Piece, face: float, margin: Callable[[float], float], rng: np.random.Generator
) -> tuple[tuple[float, float], list[int]] | None:
    """A tip and a frame around it that keep a `margin`, by its side, from each nose box so far."""
    side = len(mosaic.grey)
    for x, y, *reach in rng.random((5, 6)).tolist():
        x, y = 8 + x * (side - 16), 8 + y * (side - 16)
        left, top, right, bottom = (face * (0.6 + 0.75 * share) for share in reach)
        frame = x - left, y - top, x + right, y + bottom
        if all(
            max(frame[0] - x2, x1 - frame[2], frame[1] - y2, y1 - frame[3]) > margin(x2 - x1)
            for (x1, y1, x2, y2), _ in mosaic.noses
        ):
            return (x, y), [min(max(round(edge), 0), side) for edge in frame]
    return None
