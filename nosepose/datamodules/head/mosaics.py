"""Mosaics for the head view's proposal network, in which a hidden nose is a face to find."""

import math

import numpy as np

from nosepose.datamodules.augment.covers import Covers
from nosepose.datamodules.augment.photometric import Photometric
from nosepose.datamodules.detection.cutting import Piece, batch_of, cut_piece
from nosepose.datamodules.detection.mosaics import background, free_place
from nosepose.datamodules.detection.subjects import Subject, Subjects
from nosepose.datamodules.head.hardships import Hardships, close_frame, repeat_edges, seen_rotation
from nosepose.geometry.boxes import nose_boxes

_SMALLEST, _LARGEST = 14.5, 84
_SMALLEST_HARD, _SMALLEST_CLOSE = 24, 45  # a larger face is seen that large at some pyramid level
_PASTES = 4
_PLAIN_PATCHES = 0.12
_FACELESS_PASTES = 0.06  # else a pasted edge would give a face away


class HardMosaics:
    def __init__(
        self,
        subjects: Subjects,
        covers: Covers,
        side: int,
        hardships: Hardships,
        hard_negatives: float,
    ) -> None:
        self.subjects, self.covers, self.side = subjects, covers, side
        self.hardships, self.hard_negatives = hardships, hard_negatives
        self.photometric = Photometric(hardships.photometric, lowest_resolution=0.6)

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        batch = batch_of([self._mosaic(rng) for _ in range(count)])
        self.photometric(batch["pixels"], rng)
        self.hardships.dim(batch["pixels"], rng)
        return batch

    def _mosaic(self, rng: np.random.Generator) -> Piece:
        view = rng.laplace(0, self.hardships.turn / 2), rng.random() < 0.5
        mosaic = background(self.subjects, self.side, math.exp(rng.uniform(-1.1, 0)), view, rng)
        for _ in range(_PASTES if rng.random() > _PLAIN_PATCHES else 0):
            self._paste(mosaic, rng)
        mosaic.ignore_outside(_SMALLEST, _LARGEST)
        return mosaic

    def _subject(self, rng: np.random.Generator) -> Subject:
        kind = rng.random()
        if self.subjects.hard_negatives and kind < self.hard_negatives:
            return self.subjects.hard_negative(rng)
        return self.subjects.spot(rng) if kind > 1 - _FACELESS_PASTES else self.subjects.nose(rng)

    def _paste(self, mosaic: Piece, rng: np.random.Generator) -> None:
        view, hardship = self.hardships.view(rng), rng.random()
        covered, close = hardship < self.hardships.covered, hardship > 1 - self.hardships.close
        hard = covered or abs(view[0]) > 50
        smallest = _SMALLEST_CLOSE if close else _SMALLEST_HARD if hard else _SMALLEST
        face = smallest * (_LARGEST / smallest) ** rng.beta(0.9, 1.25)
        if not (place := free_place(mosaic, face, lambda side: 0.35 * side, rng)):
            return
        (tip, frame), subject = place, self._subject(rng)
        piece = cut_piece(subject, face, tip, view, frame, tight=rng.random() < 0.8, quick=True)
        centre = np.subtract(tip, piece.frame[:2])
        if covered and not subject.masked:
            rotation = seen_rotation(subject.rotation, *view)
            self.covers(piece.grey, nose_boxes(centre, face), rotation, rng)
        elif close and not subject.masked:
            repeat_edges(piece.grey, close_frame(centre, face, rng))
        mosaic.paste(piece)
