"""The LightningDataModule behind every dataset."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import cv2
import threadpoolctl
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from nosepose.datamodules import sources
from nosepose.datamodules.augment.settings import AugmentSettings
from nosepose.datamodules.crops import NoseCrops
from nosepose.datamodules.samples import SampleOptions, Samples
from nosepose.datamodules.sources import DatasetSettings
from nosepose.datamodules.stream import SampleStream, StreamSampler
from nosepose.datasets.records import Record
from nosepose.datasets.splits import splitting
from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.errors import InputError
from nosepose.geometry.crops import CropRule
from nosepose.settings import validate


class NoseDataModule(LightningDataModule):
    """Reads a dataset, splits it by person or photo, and serves what the Trainer's model needs.

    Nobody whom that model has learnt from is served for validation or testing.

    Args:
        root: The dataset's folder; `$NOSEPOSE_DATA/NAME` by default.
        batch_size: For all devices together.
        crop: What a pose model sees.
        augment: Changes to the `augment` options of conf/train.yaml.
        augment_seed: Fixes the training samples; by default, what `seed_everything` was given.
        folds: With `fold`, serve that fold of a grouped cross-validation.
        mix: Further datasets, whose training faces are added.
        epoch_batches: By default an epoch is as long as the training faces in all their views.
        dataset: Whole settings, in place of the class's own.
        options: Changes to conf/dataset/NAME.yaml, such as `val`, `test` or `download`.
    """

    config: ClassVar[str | None] = None
    """The file in conf/dataset/ that holds the defaults."""

    records: list[Record]
    splits: splitting.Splits
    titles: list[str]
    provenance: SplitProvenance
    """What the model will have met once it has trained here."""

    def __init__(
        self,
        root: str | Path | None = None,
        *,
        batch_size: int = 64,
        num_workers: int = 0,
        crop: CropRule | None = None,
        augment: Mapping[str, float] | None = None,
        augment_seed: int | None = None,
        split_seed: int = 0,
        folds: int | None = None,
        fold: int = 0,
        mix: Sequence["NoseDataModule"] = (),
        epoch_batches: int | None = None,
        dataset: DatasetSettings | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        if dataset:
            defaults = dataset.model_dump(by_alias=True)
        else:
            defaults = sources.dataset_defaults(self.config) if self.config else {}
        options |= {"root": root} if root else {}
        options = {k: str(v) if isinstance(v, Path) else v for k, v in options.items()}
        self.dataset = validate(DatasetSettings, defaults | options, "dataset")
        sources.reader_of(self.dataset)  # which refuses an option that it does not know
        if not 0 <= fold < (folds or 1):
            raise InputError(f"fold={fold} is not one of folds={folds}, which count from 0")
        self.batch_size, self.num_workers = batch_size, num_workers
        self.crop, self.epoch_batches = crop or CropRule(), epoch_batches
        self.augment = validate(AugmentSettings, augment or {}, "augment")
        self.augment_seed, self.split_seed = augment_seed, split_seed
        self.folds, self.fold, self.mix = folds, fold, list(mix)
        self.samples: Samples = NoseCrops()
        self._served: tuple[Samples, SplitProvenance] | None = None
        self._resumed_after = 0

    @property
    def classes(self) -> dict[str, list[float]]:
        """The dataset's class angles, by axis."""
        return self.dataset.class_angles

    def prepare_data(self) -> None:
        for data in (self, *self.mix):
            sources.download(data.dataset)

    def setup(self, stage: str | None = None) -> None:
        model: Any = self.trainer and self.trainer.lightning_module
        if hasattr(model, "samples"):
            self.serve(model.samples(), model.provenance)
        elif not self._served:
            self.serve(self.samples, SplitProvenance())
        if stage == "fit":
            self.require_training_faces()

    def serve(self, samples: Samples, earlier: SplitProvenance) -> None:
        """Read and split the data for a model that takes `samples` and has met `earlier`."""
        self.samples = samples
        if self._served == (samples, earlier):
            return
        self.records, self.splits = self._divided(samples)
        self.titles = [sources.title(self.dataset, self.records)]
        self.titles += samples.further_titles(self.dataset)
        for other in self.mix:
            records, splits = other._divided(samples)
            self.splits["train"] += splits["train"]
            self.titles.append(sources.title(other.dataset, records))
        self.provenance = earlier.after(self.splits)
        self.splits["val"] = self.provenance.held_out(self.records, "val")
        self._served = samples, self.provenance

    def _divided(self, samples: Samples) -> tuple[list[Record], splitting.Splits]:
        dataset, seed = self.dataset, self.split_seed
        records = samples.usable(sources.records_of(dataset), dataset)
        if self.folds:
            return records, splitting.fold(records, self.folds, self.fold, dataset.val, seed)
        return records, splitting.split(records, dataset.val, dataset.test, seed)

    def require_training_faces(self) -> None:
        if not self.splits["train"]:
            raise InputError(
                f"dataset={self.dataset.name} has no faces to train on; "
                "score a model on it with eval.py, or with test_on= while training on another"
            )

    @property
    def sample_options(self) -> SampleOptions:
        typed = self.augment.model_dump(exclude_unset=True)
        augment = {"folds": self.dataset.augmentation, **self.samples.augment, **typed}
        seed = self.augment_seed
        return SampleOptions(
            self.dataset,
            self.crop,
            AugmentSettings.model_validate(augment),
            math.ceil(self.batch_size / (self.trainer.world_size if self.trainer else 1)),
            int(os.environ.get("PL_GLOBAL_SEED", 0)) if seed is None else seed,
        )

    def train_dataloader(self) -> DataLoader:
        self.require_training_faces()
        options, faces = self.sample_options, self.splits["train"]
        views = len(faces) * options.augment.folds
        batches, size = self.epoch_batches or math.ceil(views / self.batch_size), options.batch_size
        processes = self.trainer.world_size if self.trainer else 1
        draw = partial(self.samples.training, faces, options)
        stream = SampleStream(draw, batches * size * processes, options.seed)
        if self.trainer:
            sampler = StreamSampler(stream, size, self._done, processes, self.trainer.global_rank)
        else:
            sampler = StreamSampler(stream, size, itertools.count(0, batches).__next__)
        if self.num_workers:
            cv2.setNumThreads(1)  # a forked worker would wait for ever on the threads of its pool
        loader = DataLoader(
            stream,
            batch_size=size,
            sampler=sampler,
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
            worker_init_fn=_take_one_thread,
        )
        loader.datamodule = self
        return loader

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        if not self.splits["val"]:
            return []
        return self.samples.validation(self.splits["val"], self.sample_options)

    def test_dataloader(self) -> DataLoader:
        return self.samples.testing(self.test_faces(), self.sample_options)

    def predict_dataloader(self) -> DataLoader:
        return self.test_dataloader()

    def test_faces(self) -> list[Record]:
        """The test split, without anyone whom the model has learnt from or been chosen by."""
        if not (faces := self.provenance.held_out(self.records, "test")):
            raise InputError(f"dataset={self.dataset.name} has no test faces new to the model")
        return faces

    def _done(self) -> int:
        """Workers start before Lightning has restored its own count of batches."""
        assert self.trainer is not None
        return max(self._resumed_after, self.trainer.fit_loop.total_batch_idx + 1)

    def state_dict(self) -> dict[str, Any]:
        return {"batches": self._done()} if self.trainer else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._resumed_after = state_dict["batches"]

    def teardown(self, stage: str) -> None:
        self._resumed_after = 0


def _take_one_thread(_worker: int) -> None:
    cv2.setNumThreads(1)
    threadpoolctl.threadpool_limits(1)
