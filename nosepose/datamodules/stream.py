"""Training samples as a numbered stream, so that a resumed run sees what it would have seen."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset, DistributedSampler

from nosepose.datamodules.samples import Batch, Draw


class SampleStream(Dataset[Batch]):
    """Augmented samples that depend on the seed and their numbers alone.

    Its length is an epoch's. Later epochs have higher numbers, and so other samples.
    """

    def __init__(self, make_draw: Callable[[], Draw], length: int, seed: int) -> None:
        self.make_draw, self.length, self.seed = make_draw, length, seed
        _ = self.draw  # before workers fork, and so that a damaged photo shows at once

    @cached_property
    def draw(self) -> Draw:
        return self.make_draw()

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Batch]:
        return map(self.__getitem__, range(self.length))

    def __getitem__(self, index: int) -> Batch:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Batch]:
        """A DataLoader asks for a batch at once, which NumPy makes far faster than its rows."""
        rng = np.random.default_rng([self.seed, *divmod(indices[0], len(indices))])
        batch = self.draw(len(indices), rng)
        rows = zip(*map(torch.as_tensor, batch.values()), strict=True)
        return [dict(zip(batch, row, strict=True)) for row in rows]

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker maps the pixel cache itself, instead of being sent a copy."""
        return {name: value for name, value in vars(self).items() if name != "draw"}


class StreamSampler(DistributedSampler):
    """An epoch's sample numbers for one process, from where `batches_done` says training is."""

    def __init__(
        self,
        stream: SampleStream,
        batch_size: int,
        batches_done: Callable[[], int],
        processes: int = 1,
        rank: int = 0,
    ) -> None:
        super().__init__(stream, processes, rank, shuffle=False)
        self.batch_size, self.batches_done = batch_size, batches_done

    def __iter__(self) -> Iterator[int]:
        first = self.batches_done()
        for batch in range(first, first + len(self) // self.batch_size):
            start = (batch * self.num_replicas + self.rank) * self.batch_size
            yield from range(start, start + self.batch_size)
