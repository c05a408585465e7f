"""Training pictures for the refinement network: a nose a little off centre, or no nose."""

import dataclasses
import math

import cv2
import numpy as np

from nosepose.datamodules.augment.occluders import hide_behind_edge, leave_keyhole, occlude
from nosepose.datamodules.augment.sampling import draw_views
from nosepose.datamodules.augment.settings import AugmentSettings
from nosepose.datamodules.detection.cutting import cut_crop
from nosepose.datamodules.detection.subjects import Subject, Subjects
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, contains
from nosepose.geometry.crops import CropRule, crop_to_image
from nosepose.inference.detectors import REFINEMENT_CROP

_NOSES, _NEAR_MISSES, _RANDOM_SPOTS = 0.54, 0.04, 0.1
_SHIFT, _ZOOM = 0.065, 0.16  # how far off a proposal's box may be, in face sizes and in log size
_SMALLEST_FACE = 14
_SIDE = REFINEMENT_CROP.size
_FACE = _SIDE / REFINEMENT_CROP.region


@dataclasses.dataclass(frozen=True)
class RefinementCrops:
    subjects: Subjects
    augment: AugmentSettings
    hidden_noses: float

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The pictures, and the nose box in each: NaN where there is none."""
        views = zip(*draw_views(self.augment, count, rng), strict=True)
        pixels, boxes = zip(*(self._one(*view, rng) for view in views), strict=True)
        return np.stack(pixels), np.array(boxes, np.float32)

    def _one(
        self, turn: float, mirror: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        kind = rng.random()
        is_nose, is_face = kind < _NOSES, kind < _NOSES + _NEAR_MISSES
        subject = self.subjects.nose(rng) if is_face else self._no_nose(rng)
        zoom = math.exp(rng.normal(0, _ZOOM))
        shift = rng.laplace(0, _SHIFT * 0.7, 2).clip(-0.22, 0.22)
        if is_face and not is_nose:
            direction = rng.uniform(0, 2 * math.pi)
            shift = rng.uniform(0.4, 0.9) * np.array([math.cos(direction), math.sin(direction)])
        rule = CropRule(_SIDE, REFINEMENT_CROP.region / zoom, 0)
        matrix = crop_to_image(subject.box, rule, turn, mirror)
        matrix[:, 2] -= matrix[:, :2] @ shift * _FACE
        pixels = cut_crop(subject, matrix, _SIDE, is_face, self.subjects, rng)
        tip, half = (_SIDE - 1) / 2 + shift * _FACE, zoom * _FACE * NOSE_BOX_SIDE / 2
        nose = np.concatenate([tip - half, tip + half])
        hide = is_nose and rng.random() < self.hidden_noses
        covered = hide or rng.random() < self.augment.occlusion * (1 if is_face else 0.6)
        if covered:
            if hide and rng.random() < 0.7:
                hide_behind_edge(pixels, nose, self.subjects.texture(rng), rng)
            elif not hide and rng.random() < self.augment.keyhole:
                leave_keyhole(pixels, nose, self.subjects.texture(rng), rng, 1.4)
            else:
                occlude(pixels, nose, self.subjects.texture(rng), rng, 1.6, hide, most=6)
        # Most hard negatives are small already. A face both tiny and covered could be anything.
        if rng.random() < (0.4 if is_face else 0.15):
            side = round(
                rng.uniform(_SMALLEST_FACE * (2 if covered else 1), 36) * REFINEMENT_CROP.region
            )
            small = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
            pixels = cv2.resize(small, (_SIDE, _SIDE))
        return pixels, nose if is_nose and not hide else nose * np.nan

    def _no_nose(self, rng: np.random.Generator) -> Subject:
        if self.subjects.hard_negatives and rng.random() > _RANDOM_SPOTS:
            return self.subjects.hard_negative(rng)
        scene, box, *_ = self.subjects.spot(rng)
        if contains(np.concatenate([scene.noses, scene.ignored]), box_centres(box[None])).any():
            scene = dataclasses.replace(scene, grey=scene.grey[::-1])  # upside down, it is none
        return Subject(scene, box)
