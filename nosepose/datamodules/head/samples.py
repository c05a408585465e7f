"""Batches for the head view and for its proposal network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from torch.utils.data import DataLoader

from nosepose.datamodules.augment.covers import Covers
from nosepose.datamodules.crops import NoseCrops, labelled
from nosepose.datamodules.detection.hard_negatives import HardNegative
from nosepose.datamodules.detection.samples import Pictures, faceless_photos
from nosepose.datamodules.detection.subjects import Subjects
from nosepose.datamodules.head.crops import HeadCrops
from nosepose.datamodules.head.hardships import Hardships
from nosepose.datamodules.head.mosaics import HardMosaics
from nosepose.datamodules.samples import Draw, SampleOptions, Samples
from nosepose.datamodules.sources import DatasetSettings
from nosepose.datasets import table
from nosepose.datasets.records import Record
from nosepose.geometry.rotations import AXES

HARDSHIPS = "hard_negatives", "any_roll", "close", "poor_light"
"""The arguments that both kinds of samples take."""
UNUSED_AUGMENT = tuple(
    f"augment.{name}"
    for name in ("folds", "shift", "zoom", "stretch", "keyhole", "fabrics", "swing")
)
_VAL_BATCHES = 8


def materials(
    records: list[Record],
    options: SampleOptions,
    split: str,
    surroundings: float,
    mined: Sequence[HardNegative] = (),
) -> tuple[Subjects, Covers]:
    """The faces and the covers of one split. Validation has hands and masks of its own."""
    dataset = options.dataset
    masked = table.read(Path(dataset.masked), check_groups=False) if dataset.masked else []
    subjects = Subjects(
        records,
        # The faceless scenes that are held out stay so, for a fair count of false faces.
        faceless_photos(dataset) if split == "train" else [],
        options.augment.balance,
        mined,
        [record for record in masked if (record.split or "train") == split],
        surroundings,
    )
    folder = Path(dataset.occluders).expanduser() if dataset.occluders else None
    return subjects, Covers(subjects.scenery, folder, validation=split == "val")


@dataclass(frozen=True)
class _HardSamples(Samples):
    hard_negatives: float
    any_roll: float
    close: float
    poor_light: float
    mined: Sequence[HardNegative] = field(default=(), compare=False)

    @property
    def augment(self) -> Mapping[str, float]:
        return {"turn": 11, "photometric": 0.35, "occlusion": 0.5, "balance": 0.55}

    def further_titles(self, dataset: DatasetSettings) -> list[str]:
        return ["masked photos"] if dataset.masked else []

    def hardships(self, options: SampleOptions) -> Hardships:
        usual = options.augment.occlusion, options.augment.photometric, options.augment.turn
        return Hardships(*usual, self.any_roll, self.close, self.poor_light)


@dataclass(frozen=True)
class HeadSamples(_HardSamples):
    """Learns from `HeadCrops`, and is validated and tested on true boxes, as any pose model is."""

    def usable(self, records: list[Record], dataset: DatasetSettings) -> list[Record]:
        return labelled(records, AXES, dataset, need_all=True)

    def training(self, records: list[Record], options: SampleOptions) -> Draw:
        # Tight crops show a pose well enough, so they are passed over less than for finding faces.
        made = materials(records, options, "train", 1.3, self.mined)
        return HeadCrops(*made, options.crop, self.hardships(options), self.hard_negatives).draw

    def testing(self, records: list[Record], options: SampleOptions) -> DataLoader:
        return NoseCrops().testing(records, options)


@dataclass(frozen=True)
class ProposalSamples(_HardSamples):
    patch: int = 128

    def training(self, records: list[Record], options: SampleOptions) -> Draw:
        return self._draw(materials(records, options, "train", 2, self.mined), options)

    def validation(self, records: list[Record], options: SampleOptions) -> DataLoader:
        draw = self._draw(materials(records, options, "val", 2), options)
        rng = np.random.default_rng(options.seed)
        batches = [draw(options.batch_size, rng) for _ in range(_VAL_BATCHES)]
        return DataLoader(batches, batch_size=None)  # type: ignore[arg-type]

    def testing(self, records: list[Record], options: SampleOptions) -> DataLoader:
        return DataLoader(Pictures(records, options.dataset.detect_at), batch_size=None)

    def _draw(self, made: tuple[Subjects, Covers], options: SampleOptions) -> Draw:
        return HardMosaics(*made, self.patch, self.hardships(options), self.hard_negatives).draw
