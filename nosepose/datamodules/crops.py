"""Nose crops and their labels, for the pose models."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from torch.utils.data import DataLoader, StackDataset

from nosepose.datamodules.augment import relief
from nosepose.datamodules.augment.fabrics import Fabrics, piece_of_any
from nosepose.datamodules.augment.occluders import Fill, leave_keyhole, occlude
from nosepose.datamodules.augment.photometric import Photometric
from nosepose.datamodules.augment.sampling import balancing_weights, draw_views, draw_weighted
from nosepose.datamodules.detection.samples import faceless_photos
from nosepose.datamodules.samples import Batch, Draw, SampleOptions, Samples
from nosepose.datamodules.sources import DatasetSettings
from nosepose.datasets.io import cache
from nosepose.datasets.labels import Labels
from nosepose.datasets.records import Record
from nosepose.datasets.scenes import cached_scenes
from nosepose.errors import InputError
from nosepose.geometry.crops import CropRule, crop_to_image, resample
from nosepose.geometry.rotations import AXES, angles_to_rotations, rotations_to_angles

log = logging.getLogger(__name__)


def labelled(
    records: list[Record], axes: Sequence[str], dataset: DatasetSettings, need_all: bool = False
) -> list[Record]:
    """The records with a label on any of `axes`, or on all of them."""
    known = np.isfinite(Labels.of(records).angles)
    wanted_known = known[:, [AXES.index(axis) for axis in axes]]
    usable = wanted_known.all(1) if need_all else wanted_known.any(1)
    wanted = (" and " if need_all else " or ").join(axes)
    if not usable.any():
        has = [axis for axis, column in zip(AXES, known.T, strict=True) if column.any()]
        fix = f"it has only {' and '.join(has)}" if has else "add a yaw, pitch or roll column"
        raise InputError(f"{_source(dataset)}: no face has {wanted} labels; {fix}")
    if not usable.all():
        log.warning(f"{_source(dataset)}: left out {(~usable).sum()} rows without {wanted} labels")
    return [record for record, use in zip(records, usable, strict=True) if use]


def _source(dataset: DatasetSettings) -> str:
    return dataset.arguments.get("table", f"dataset={dataset.name}")


@dataclass(frozen=True)
class NoseCrops(Samples):
    """`crops`, N×S×S and uint8, with their `angles`, `rotations` and `pan_tilt` flags."""

    required_axes: tuple[str, ...] = ()
    """Faces without all of these labels are left out; if there are none, faces without any."""

    def usable(self, records: list[Record], dataset: DatasetSettings) -> list[Record]:
        return labelled(records, self.required_axes or AXES, dataset, bool(self.required_axes))

    def training(self, records: list[Record], options: SampleOptions) -> Draw:
        return AugmentedCrops(records, options)

    def testing(self, records: list[Record], options: SampleOptions) -> DataLoader:
        # A copy, as torch wants arrays that it may write to.
        crops = np.array(cache.crops(records, options.crop))
        faces = StackDataset(**_batch(crops, Labels.of(records)))
        return DataLoader(faces, batch_size=options.batch_size)


def _batch(crops: np.ndarray, labels: Labels) -> Batch:
    return {
        "crops": crops,
        "angles": labels.angles.astype(np.float32),
        "rotations": labels.rotations.astype(np.float32),
        "pan_tilt": labels.pan_tilt,
    }


class AugmentedCrops:
    """Training batches, cut from cached surroundings that are wide enough for any turn."""

    def __init__(self, records: list[Record], options: SampleOptions) -> None:
        self.augment, self.rule = options.augment, options.crop
        wide = CropRule(2 * self.rule.size, 1.4 * self.rule.region + 2.5 * abs(self.rule.lift), 0)
        self.surroundings = cache.crops(records, wide)
        self.box = wide.nose_box()
        self.labels = Labels.of(records)
        self.shares = balancing_weights(self.labels, self.augment.balance).cumsum()
        self.photometric = Photometric(self.augment.photometric)
        self.fabrics = None
        if self.augment.fabrics:
            empty = cached_scenes(faceless_photos(options.dataset))
            prints = partial(piece_of_any, empty) if empty else self._skin
            self.fabrics = Fabrics(prints, np.random.default_rng(0))

    def __call__(self, count: int, rng: np.random.Generator) -> Batch:
        augment = self.augment
        chosen = draw_weighted(self.shares, count, rng)
        turns, mirrors = draw_views(augment, count, rng)
        shifts = rng.laplace(0, augment.shift, (count, 2)) * (self.box[2] - self.box[0])
        scales = np.exp(
            rng.normal(0, augment.zoom, (count, 1)) + rng.normal(0, augment.stretch, (count, 2))
        )
        tip = (self.box[:2] + self.box[2:]) / 2
        labels, moves = self._swung(self.labels[chosen].moved(turns, mirrors), rng)
        size = self.rule.size
        crops = np.empty((count, size, size), np.uint8)
        for i, index in enumerate(chosen):
            matrix = crop_to_image(self.box, self.rule, turns[i], mirrors[i])
            matrix *= scales[i, :, None]
            matrix[:, 2] += tip * (1 - scales[i]) + shifts[i]
            if i in moves:
                crops[i] = relief.warped(self.surroundings[index], matrix, moves[i], size)
            else:
                crops[i] = resample(self.surroundings[index], matrix, size, size)
        nose_box = self.rule.nose_box()
        for i in np.flatnonzero(rng.random(count) < augment.occlusion).tolist():
            texture: Fill = self._skin(rng)
            if self.fabrics and rng.random() < augment.fabrics:
                texture = partial(self.fabrics.draw, (size, size), rng)
            if augment.keyhole and rng.random() < augment.keyhole:
                leave_keyhole(crops[i], nose_box, texture, rng, reach=1.0)
            else:
                occlude(crops[i], nose_box, texture, rng, reach=1.0, hide_nose=rng.random() < 0.06)
        self.photometric(crops, rng)
        return _batch(crops, labels)

    def _skin(self, rng: np.random.Generator) -> np.ndarray:
        """Upside down, another nose's surroundings are only a texture of skin and hair."""
        return self.surroundings[rng.integers(len(self.surroundings)), ::-1]

    def _swung(
        self, labels: Labels, rng: np.random.Generator
    ) -> tuple[Labels, dict[int, np.ndarray]]:
        """Turn some heads out of the plane: mostly the rare ones, which are far from frontal."""
        if not self.augment.swing:
            return labels, {}
        off_axis = 1 - labels.rotations[:, 2, 2]  # NaN for a partial label, which stays as it is
        rows = np.flatnonzero(
            (rng.random(len(off_axis)) < 2 * off_axis.clip(0, 0.35)) & ~labels.pan_tilt
        )
        swings = angles_to_rotations(rng.normal(0, self.augment.swing, (len(rows), 3)) * [1, 1, 0])
        labels.rotations[rows] = swings @ labels.rotations[rows]
        labels.angles[rows] = rotations_to_angles(labels.rotations[rows])
        moves = relief.displacements(labels.rotations[rows], swings, self.rule)
        return labels, dict(zip(rows.tolist(), moves, strict=True))
