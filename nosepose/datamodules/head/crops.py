"""Training crops for the head view: a head a little off centre, or something that is none."""

import cmath
import math

import cv2
import numpy as np

from nosepose.datamodules.augment.covers import Covers
from nosepose.datamodules.augment.photometric import Photometric
from nosepose.datamodules.detection.cutting import cut_crop
from nosepose.datamodules.detection.subjects import Subject, Subjects
from nosepose.datamodules.head.hardships import (
    Hardships,
    close_frame,
    repeat_edges,
    seen_rotation,
)
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, contains
from nosepose.geometry.crops import CropRule, crop_to_image
from nosepose.geometry.rotations import rotations_to_angles

_NEAR_MISSES, _RANDOM_SPOTS = 0.07, 0.05  # of the crops without a head
_PROPOSED = 0.45  # of the heads are as far off as a proposal; the others as a refined box
_SMALLEST_FACE = 17


class HeadCrops:
    def __init__(
        self,
        subjects: Subjects,
        covers: Covers,
        rule: CropRule,
        hardships: Hardships,
        negatives: float,
    ) -> None:
        self.subjects, self.covers, self.rule = subjects, covers, rule
        self.hardships, self.negatives = hardships, negatives
        self.photometric = Photometric(hardships.photometric, lowest_resolution=0.5)
        self._face = rule.size / rule.region

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """`noses` is NaN where there is no head, as are the pose and the share of the nose
        that is `shown`; the pose also for a real masked face. `displaced` marks the crops that
        are as far off as a proposal.
        """
        displaced = rng.random(count) < _PROPOSED
        columns = zip(*(self._one(far, rng) for far in displaced.tolist()), strict=True)
        crops, *labels = map(np.array, columns)
        self.photometric(crops, rng)
        self.hardships.dim(crops, rng)
        noses, rotations, shown = (column.astype(np.float32) for column in labels)
        pose = {"rotations": rotations, "angles": rotations_to_angles(rotations).astype(np.float32)}
        return {"crops": crops, "noses": noses, "shown": shown, "displaced": displaced} | pose

    def _one(
        self, displaced: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        is_head = rng.random() > self.negatives
        is_face = is_head or rng.random() < _NEAR_MISSES
        subject = self.subjects.nose(rng) if is_face else self._no_head(rng)
        turn, mirror = self.hardships.view(rng)
        slack = 1 if displaced or not is_head else 0.25
        zoom = math.exp(rng.normal(0, 0.17 * slack))
        shift = rng.normal(0, 0.08 * slack, 2).clip(-0.27, 0.27)
        if is_face and not is_head:
            far = cmath.rect(rng.uniform(0.5, 1), rng.uniform(0, 2 * math.pi))
            shift = np.array([far.real, far.imag])
        size, face = self.rule.size, zoom * self._face
        matrix = crop_to_image(
            subject.box, CropRule(size, self.rule.region / zoom, 0), turn, mirror
        )
        matrix[:, 2] -= matrix[:, :2] @ shift * self._face
        pixels = cut_crop(subject, matrix, size, is_face, self.subjects, rng)
        tip, half = (size - 1) / 2 + shift * self._face, face * NOSE_BOX_SIDE / 2
        nose = np.concatenate([tip - half, tip + half])
        rotation = seen_rotation(subject.rotation, turn, mirror)

        # What is done to heads is done to the rest too, or it would give them away.
        shown, hardship, odds = 1.0, rng.random(), self.hardships
        if subject.masked:
            shown = 0.1  # some wear theirs under the nose
        elif hardship < odds.covered * (1 if is_face else 0.7):
            shown = self.covers(pixels, nose, rotation, rng)
        elif hardship > 1 - odds.close:
            repeat_edges(pixels, close_frame(tip, face, rng))
        # Most hard negatives are small already. A face both tiny and covered could be anything.
        if rng.random() < (0.22 if is_face else 0.1):
            smallest = _SMALLEST_FACE * (1.5 if hardship < odds.covered else 1)
            side = round(rng.uniform(smallest, 38) * self.rule.region)
            small = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
            pixels = cv2.resize(small, (size, size))
        if not is_head:
            return pixels, nose * np.nan, rotation * np.nan, math.nan
        return pixels, nose, rotation + 0 * subject.rotation, shown

    def _no_head(self, rng: np.random.Generator) -> Subject:
        if self.subjects.hard_negatives and rng.random() > _RANDOM_SPOTS:
            return self.subjects.hard_negative(rng)
        for _ in range(20):
            spot = self.subjects.spot(rng)
            taken = np.concatenate([spot.scene.noses, spot.scene.ignored])
            if not contains(taken, box_centres(spot.box[None])).any():
                break
        return spot
