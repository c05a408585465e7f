"""Training patches for detectors: a piece of background with faces pasted over it.

Most labelled faces come as tight portraits. Pasting gives them surroundings, every size and
roll, and several positives a patch.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from nosepose.datamodules.augment.occluders import leave_keyhole, occlude
from nosepose.datamodules.augment.sampling import draw_views
from nosepose.datamodules.augment.settings import AugmentSettings
from nosepose.datamodules.detection.subjects import Subject, Subjects
from nosepose.datasets.scenes import Scene
from nosepose.geometry.boxes import (
    NOSE_BOX_SIDE,
    box_centres,
    box_sides,
    contains,
    move_boxes,
    squares,
)
from nosepose.geometry.crops import CropRule, crop_to_image, resample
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
        patches = [self._patch(rng) for _ in range(count)]
        return {
            "pixels": np.stack([patch.grey for patch in patches]),
            "noses": _padded([patch.noses for patch in patches]),
            "faces": _padded([patch.faces for patch in patches]),
            "ignored": _padded([patch.ignored for patch in patches]),
        }

    def _patch(self, rng: np.random.Generator) -> Scene:
        turns, mirrors = draw_views(self.augment, _PASTES + 1, rng)
        whole = np.array([0, 0, self.side, self.side])
        background, spot = self.subjects.spot(rng)
        zoom = math.exp(rng.uniform(-0.8, 0.15))
        matrix = _placing(spot, zoom * (spot[2] - spot[0]), whole[2:] / 2, turns[0], mirrors[0])
        patch = _cut(background, matrix, whole)
        if rng.random() > _PLAIN_PATCHES:
            for turn, mirror in zip(turns[1:], mirrors[1:], strict=True):
                patch = self._paste(patch, turn, mirror, rng)
        return _with_learnable_noses(patch)

    def _subject(self, rng: np.random.Generator) -> Subject:
        """What to paste: a nose, a hard negative, or anything at all."""
        if self.subjects.hard_negatives and rng.random() < self.hard_negatives:
            return self.subjects.hard_negative(rng)
        return (
            self.subjects.nose(rng) if rng.random() > _FACELESS_PASTES else self.subjects.spot(rng)
        )

    def _paste(self, patch: Scene, turn: float, mirror: bool, rng: np.random.Generator) -> Scene:
        size = _SMALLEST * (_LARGEST / _SMALLEST) ** rng.beta(0.9, 1.4)
        for _ in range(4):
            tip = rng.uniform(8, self.side - 8, 2)
            reach = rng.uniform(0.6, 1.4, 4) * size
            frame = np.concatenate([tip - reach[:2], tip + reach[2:]])
            if not contains(frame[None] + [-6, -6, 6, 6], box_centres(patch.noses)).any():
                break
        else:
            return patch
        scene, box = self._subject(rng)
        matrix = _placing(box, NOSE_BOX_SIDE * size, tip, turn, mirror)
        if rng.random() < 0.8:  # otherwise show the repeated edge, as a close-up does
            own = move_boxes(np.array([[0, 0, *scene.grey.shape[::-1]]]), matrix)[0]
            frame = np.concatenate([np.maximum(frame, own)[:2], np.minimum(frame, own)[2:]])
        frame = np.concatenate([np.minimum(frame[:2], tip - 2), np.maximum(frame[2:], tip + 2)])
        left, top, right, bottom = frame = frame.clip(0, self.side).astype(int)
        piece = _cut(scene, matrix, frame)
        if rng.random() < self.augment.occlusion:
            hide = rng.random() < self.hidden_noses / self.augment.occlusion
            nose = squares(tip - frame[:2], NOSE_BOX_SIDE * size)
            texture = self.subjects.texture(rng)
            if not hide and self.augment.keyhole and rng.random() < self.augment.keyhole:
                leave_keyhole(piece.grey, nose, texture, rng, 1.5)
            else:
                occlude(piece.grey, nose, texture, rng, 2, hide, most=6)
            if hide:
                piece = _only(piece, np.abs(box_centres(piece.noses) - tip).max(1) > 1)
        patch.grey[top:bottom, left:right] = piece.grey
        return Scene(
            patch.grey,
            np.concatenate([patch.noses, piece.noses]),
            np.concatenate([patch.faces, piece.faces]),
            np.concatenate([patch.ignored, piece.ignored]),
        )


def _placing(
    box: np.ndarray, side: float, tip: np.ndarray, turn: float, mirror: bool
) -> np.ndarray:
    """The matrix from a scene to the patch in which `box` has this side and centre."""
    # A one-pixel crop has the tip at its origin.
    one_pixel = CropRule(1, NOSE_BOX_SIDE / side, 0)
    matrix = cv2.invertAffineTransform(crop_to_image(box, one_pixel, turn, mirror))
    matrix[:, 2] += tip
    return matrix


def _cut(scene: Scene, to_patch: np.ndarray, frame: np.ndarray) -> Scene:
    """The pixels that fall in `frame` of the patch, with their labels in patch coordinates."""
    to_scene = cv2.invertAffineTransform(to_patch - [[0, 0, frame[0]], [0, 0, frame[1]]])
    grey = resample(scene.grey, to_scene, *(frame[2:] - frame[:2]).tolist())
    noses = move_boxes(scene.noses, to_patch)
    inside = contains(frame[None], box_centres(noses))[0]
    ignored = np.concatenate([move_boxes(scene.ignored, to_patch), noses[~inside]])
    ignored = ignored.clip(frame[[0, 1, 0, 1]], frame[[2, 3, 2, 3]])
    ignored = ignored[(ignored[:, 2:] > ignored[:, :2]).all(1)]
    return Scene(grey, noses[inside], move_boxes(scene.faces[inside], to_patch), ignored)


def _only(scene: Scene, keep: np.ndarray) -> Scene:
    return Scene(scene.grey, scene.noses[keep], scene.faces[keep], scene.ignored)


def _with_learnable_noses(patch: Scene) -> Scene:
    """Noses that belong to another pyramid level become ignored regions."""
    sides = box_sides(patch.noses)
    learnable = (sides > 0.9 * NOSE_BOX_SIDE * _SMALLEST) & (sides < 1.1 * NOSE_BOX_SIDE * _LARGEST)
    others = squares(box_centres(patch.noses), sides + 12)[~learnable]
    ignored = np.concatenate([patch.ignored, others])
    return _only(Scene(patch.grey, patch.noses, patch.faces, ignored), learnable)


def _padded(lists: list[np.ndarray]) -> np.ndarray:
    """N×M×4, filled up with NaN."""
    padded = np.full((len(lists), max(1, *map(len, lists)), 4), np.nan, np.float32)
    for row, boxes in zip(padded, lists, strict=True):
        row[: len(boxes)] = boxes
    return padded
