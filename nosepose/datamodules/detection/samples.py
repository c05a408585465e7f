"""Batches for detectors: mosaics and refinement crops to learn from, whole pictures to test on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from torch.utils.data import DataLoader, Dataset

from nosepose.datamodules.augment.photometric import Photometric
from nosepose.datamodules.detection.hard_negatives import HardNegative
from nosepose.datamodules.detection.mosaics import Mosaics
from nosepose.datamodules.detection.refinement import RefinementCrops
from nosepose.datamodules.detection.subjects import Subjects
from nosepose.datamodules.samples import Batch, Draw, SampleOptions, Samples
from nosepose.datamodules.sources import DatasetSettings
from nosepose.datasets.io import cache
from nosepose.datasets.records import Record, records_by_picture
from nosepose.datasets.scenes import Scene, cached_scenes, faceless

_VAL_BATCHES = 16
_CROPS_A_MOSAIC = 4


@dataclass(frozen=True)
class DetectionSamples(Samples):
    """Mosaics are `pixels` with `noses`, `faces` and `ignored` boxes, padded with NaN.

    Beside each are four `refinement_crops`, whose `refinement_noses` are NaN where there is none.
    """

    patch: int
    hard_negatives: float
    hidden_noses: float
    mosaics: bool = True
    refinement: bool = False
    augmentation: Mapping[str, float] = field(default_factory=dict)
    mined: Sequence[HardNegative] = field(default=(), compare=False)
    """These number their scenes as `Subjects` does."""

    @property
    def augment(self) -> Mapping[str, float]:
        return self.augmentation

    def training(self, records: list[Record], options: SampleOptions) -> Draw:
        empty = faceless_photos(options.dataset)
        subjects = Subjects(records, empty, options.augment.balance, self.mined)
        return _Batches(self, subjects, options)

    def validation(self, records: list[Record], options: SampleOptions) -> DataLoader:
        # The faceless scenes that are held out stay so, for a fair count of false noses.
        draw = _Batches(self, Subjects(records, [], options.augment.balance), options)
        seeds = ([options.seed, index] for index in range(_VAL_BATCHES))
        batches = [draw(options.batch_size, np.random.default_rng(seed)) for seed in seeds]
        return DataLoader(batches, batch_size=None)  # type: ignore[arg-type]

    def testing(self, records: list[Record], options: SampleOptions) -> DataLoader:
        return DataLoader(Pictures(records, options.dataset.detect_at), batch_size=None)


def faceless_photos(dataset: DatasetSettings) -> list[Record]:
    """Those of `dataset.negatives` that may be trained on."""
    return faceless(Path(dataset.negatives))["train"] if dataset.negatives else []


def training_scenes(records: list[Record], dataset: DatasetSettings) -> list[Scene]:
    """In the order of `Subjects`, by which hard negatives name them."""
    return cached_scenes(records) + cached_scenes(faceless_photos(dataset))


class _Batches:
    def __init__(self, kind: DetectionSamples, subjects: Subjects, options: SampleOptions) -> None:
        self.kind, augment = kind, options.augment
        self.mosaics = Mosaics(
            subjects, augment, kind.patch, kind.hard_negatives, kind.hidden_noses
        )
        self.crops = RefinementCrops(subjects, augment, kind.hidden_noses)
        self.photometric = Photometric(augment.photometric, lowest_resolution=0.45)

    def __call__(self, count: int, rng: np.random.Generator) -> Batch:
        batch = {}
        if self.kind.mosaics:
            batch = self.mosaics.draw(count, rng)
            self.photometric(batch["pixels"], rng)
        if self.kind.refinement:
            crops, noses = self.crops.draw(_CROPS_A_MOSAIC * count, rng)
            self.photometric(crops, rng)
            batch["refinement_crops"] = crops.reshape(count, -1, *crops.shape[1:])
            batch["refinement_noses"] = noses.reshape(count, -1, 4)
        return batch


class Pictures(Dataset[Batch]):
    """One RGB `image` at a time with its boxes, and the `longest_side` to which to shrink it."""

    def __init__(self, records: list[Record], longest_side: int | None) -> None:
        self.pictures, self.longest_side = records_by_picture(records), longest_side

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, index: int) -> Batch:
        image = cache.checked_pixels(self.pictures[index])
        scene = Scene.of(image, self.pictures[index])
        return {
            "image": np.array(image),
            "longest_side": self.longest_side,
            "noses": scene.noses.astype(np.float32),
            "ignored": scene.ignored.astype(np.float32),
        }
