"""Validation pictures for the head view and its detector: plain, turned and covered."""

from typing import NamedTuple

import cv2
import numpy as np

from nosepose.datamodules.augment.covers import Covers
from nosepose.datamodules.detection.subjects import Subject
from nosepose.datamodules.head.hardships import seen_rotation
from nosepose.datamodules.head.samples import materials
from nosepose.datamodules.samples import SampleOptions
from nosepose.datasets.records import Record
from nosepose.datasets.scenes import Scene
from nosepose.geometry.boxes import box_sides, move_boxes, scale_boxes
from nosepose.geometry.crops import CropRule, crop_to_image, resample

_PORTRAIT = CropRule(size=224, region=2.6, lift=0)
_COVERED = slice(26, 198)  # the part of a portrait that a cover may reach
_FACES, _SCENES, _SCENE_SIDE, _LEAST_EMPTY = 150, 500, 640, 160


class Validation(NamedTuple):
    scenes: list[Scene]
    """The largest, which have the most background."""
    portraits: list[Subject]
    """The same faces plain, turned, and under each kind of cover."""
    masked: list[Subject]

    @property
    def crowds(self) -> list[Scene]:
        """The scenes, small and side by side. Portraits alone teach that small faces are false."""
        return [
            _tiled(self.scenes[start : start + across**2], across)
            for across in (2, 3, 4)
            for start in range(0, len(self.scenes), across**2)
        ]

    @property
    def empty(self) -> list[Scene]:
        """What lies below the faces of each scene. With no face in view, the search goes on."""
        parts = []
        for scene in self.scenes:
            boxes = np.concatenate([scene.noses, scene.ignored])
            top = int((boxes[:, 3] + 1.5 * box_sides(boxes)).max())
            if len(scene.grey) - top >= _LEAST_EMPTY:
                parts.append(Scene(scene.grey[top:], *np.empty((3, 0, 4))))
        return parts

    @classmethod
    def of(cls, records: list[Record], options: SampleOptions) -> "Validation":
        subjects, covers = materials(records, options, "val", surroundings=3)
        rng = np.random.default_rng(0)
        drawn = (subjects.nose(rng) for _ in range(min(_FACES, len(records))))
        faces = [face for face in drawn if not face.masked]
        scenes = sorted(subjects.scenes, key=lambda scene: -scene.grey.size)[:_SCENES]
        kinds = "plain", "turned", *covers.kinds
        return cls(
            [scene.shrunk(min(_SCENE_SIDE / max(scene.grey.shape), 1)) for scene in scenes],
            [_portrait(face, covers, kind, rng) for kind in kinds for face in faces],
            subjects.masked,
        )


def _tiled(scenes: list[Scene], across: int) -> Scene:
    grey, cell = np.zeros((_SCENE_SIDE, _SCENE_SIDE), np.uint8), _SCENE_SIDE // across
    labels = []
    for index, scene in enumerate(scenes):
        small = scene.shrunk(min(cell / max(scene.grey.shape), 1))
        top, left = (cell * place for place in divmod(index, across))
        grey[top : top + len(small.grey), left : left + small.grey.shape[1]] = small.grey
        shift = np.array([left, top] * 2)
        labels.append([boxes + shift for boxes in (small.noses, small.faces, small.ignored)])
    return Scene(grey, *map(np.concatenate, zip(*labels, strict=True)))


def _portrait(face: Subject, covers: Covers, kind: str, rng: np.random.Generator) -> Subject:
    turn = rng.uniform(60, 300) if kind == "turned" else 0
    to_scene = crop_to_image(face.box, _PORTRAIT, turn)
    grey = resample(face.scene.grey, to_scene, _PORTRAIT.size, _PORTRAIT.size)
    box, rotation = _PORTRAIT.nose_box(), seen_rotation(face.rotation, turn, mirror=False)
    if kind in covers.kinds:
        part = grey[_COVERED, _COVERED].copy()
        covers(part, box - _COVERED.start, rotation, rng, kind)
        grey[_COVERED, _COVERED] = part
    to_portrait = np.linalg.inv(np.vstack([to_scene, [0, 0, 1]]))[:2]
    others = move_boxes(np.concatenate([face.scene.noses, face.scene.ignored]), to_portrait)
    # Sizes all over a step of the detector's pyramid, and the same for each kind.
    scale = 0.7 * 3 ** (face.box[0] % 1)
    grey = cv2.resize(grey, None, fx=scale, fy=scale)
    box, others = scale_boxes(box, scale), scale_boxes(others, scale)
    return Subject(Scene(grey, box[None], np.full((1, 4), np.nan), others), box, rotation)
