"""The LightningDataModule behind every dataset: it splits records and serves batches."""

from collections.abc import Sequence

from lightning import LightningDataModule
from torch.utils.data import DataLoader

from nosepose.datasets.records import Record
from nosepose.datasets.splits import splitting
from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.errors import InputError
from nosepose.training.feeding import Batch, Batches, Epoch, Feed
from nosepose.training.settings import DatasetSettings, TrainSettings
from nosepose.training.sources import records_of, title


class NoseDataModule(LightningDataModule):
    """Building one reads, checks and splits the data, so that bad input shows before training."""

    train_batches: Batches
    val_batches: Sequence[Batch] = ()
    _feed: Feed | None = None

    def __init__(self, settings: TrainSettings, fold: int | None, earlier: SplitProvenance) -> None:
        super().__init__()
        self.settings = settings
        self.records = self.usable(records_of(settings.dataset), settings.dataset)
        self.splits = self._divide(self.records, settings.dataset, fold)
        self.titles = [title(settings.dataset, self.records)]
        for dataset in settings.mix:
            mixed = self.usable(records_of(dataset), dataset)
            self.splits["train"] += self._divide(mixed, dataset, None)["train"]
            self.titles.append(title(dataset, mixed))
        if not self.splits["train"]:
            raise InputError(
                f"dataset={settings.dataset.name} has no faces to train on; "
                "score a model on it with eval.py, or with test_on= while training on another"
            )
        wanted = settings.dataset.val or settings.dataset.test
        if wanted and not (self.splits["val"] or self.splits["test"] or settings.test_on):
            raise InputError(
                f"dataset={settings.dataset.name} is all one person or photo, so nothing can be "
                "held out; give each sitting its own group, or add dataset.val=0 dataset.test=0"
            )
        self.exposure = earlier.after(self.splits)
        self.splits["val"] = self.exposure.held_out(self.records, "val")

    def usable(self, records: list[Record], dataset: DatasetSettings) -> list[Record]:
        """The records that the model can learn from."""
        return records

    def _divide(
        self, records: list[Record], dataset: DatasetSettings, fold: int | None
    ) -> splitting.Splits:
        seed, folds = self.settings.split_seed, self.settings.folds
        if folds and fold is not None:
            return splitting.fold(records, folds, fold, dataset.val, seed)
        return splitting.split(records, dataset.val, dataset.test, seed)

    def contents(self) -> list[object]:
        """All that is learnt from or scored, to tell whether the data has changed."""
        return [
            (split, record.picture.fingerprint, record.box, record.angles)
            for split, records in self.splits.items()
            for record in records
        ]

    def train_dataloader(self) -> Epoch:
        first = self.trainer.global_step if self.trainer else 0
        fit = self.settings.fit
        self._feed = self._feed or Feed(self.train_batches, fit.steps, fit.workers)
        return Epoch(self._feed, range(first, min(first + fit.check_every, fit.steps)))

    def stop_workers(self) -> None:
        if self._feed:
            self._feed.close()

    def val_dataloader(self) -> DataLoader:
        return DataLoader(self.val_batches, batch_size=None)  # type: ignore[arg-type]
