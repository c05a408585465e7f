"""Making each step's batch ahead of time, in workers and across the devices' processes."""

import multiprocessing
import pickle
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from torch import distributed
from torch.utils.data import DataLoader

from nosepose.training import mapped
from nosepose.training.threads import limit_threads

Batch = dict[str, Any]


class Batches(Protocol):
    """The batch for each step. It depends on the seed and the step alone, so that a resumed
    run, or one with more workers or devices, sees the same data."""

    def __getitem__(self, step: int) -> Batch: ...


class Feed:
    """Keeps its workers from one epoch to the next: spawning them takes seconds."""

    def __init__(self, batches: Batches, steps: int, workers: int) -> None:
        self.batches, self.steps, self.workers = batches, steps, workers
        self._stream: Generator[Batch, None, None] | None = None
        self._next = 0

    def take(self, step: int) -> Batch:
        if self._stream is None or step != self._next:
            self.close()
            self._stream = self._from(step)
        self._next = step + 1
        return next(self._stream)

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None

    def _from(self, first: int) -> Generator[Batch, None, None]:
        """Of n processes, each makes every nth batch and gives it to the others."""
        several = distributed.is_available() and distributed.is_initialized()
        rank, count = (distributed.get_rank(), distributed.get_world_size()) if several else (0, 1)
        loader: DataLoader = DataLoader(
            _Portable(self.batches),  # type: ignore[arg-type]
            batch_size=None,
            sampler=range(first + rank, self.steps + rank, count),
            num_workers=self.workers,
            worker_init_fn=_start_worker,
            multiprocessing_context=_start_method() if self.workers else None,
        )
        for own in loader:
            made = [own] * count
            if several:
                distributed.all_gather_object(made, own)
            yield from made


@dataclass(frozen=True)
class Epoch:
    """The steps from one validation and checkpoint to the next."""

    feed: Feed
    steps: range

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[Batch]:
        return map(self.feed.take, self.steps)


class _Portable:
    """Where workers are spawned instead of forked, each is sent a pickle of its dataset."""

    def __init__(self, batches: Batches) -> None:
        self.batches = batches

    def __getitem__(self, step: int) -> Batch:
        return self.batches[step]

    def __getstate__(self) -> bytes:
        return mapped.dumps(self.batches)

    def __setstate__(self, state: bytes) -> None:
        self.batches = pickle.loads(state)


def _start_method() -> str:
    """In a joblib sweep the default is joblib's own, with which torch cannot start a worker."""
    standard, chosen = multiprocessing.get_all_start_methods(), multiprocessing.get_start_method()
    return chosen if chosen in standard else standard[0]


def _start_worker(_: int) -> None:
    limit_threads(1)
