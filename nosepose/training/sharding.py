"""Sharing one batch between processes so that the step equals that of a single process.

Each process runs the network on its own rows. Their outputs are joined, and every process then
computes the loss of the whole batch. A loss therefore needs to know nothing of this, even if it
divides by a count of positives or samples at random.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from lightning_utilities import apply_to_collection
from torch import Tensor, distributed, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from nosepose.networks.detector import NoseDetector
from nosepose.networks.faster_rcnn import NoseRcnn


@contextmanager
def sharing_out(network: nn.Module) -> Iterator[None]:
    parts = _parts_with_a_row_per_sample(network)
    for owner, name in parts:
        setattr(owner, name, _shared_out(getattr(owner, name)))
    try:
        yield
    finally:
        for owner, name in parts:
            delattr(owner, name)


def _parts_with_a_row_per_sample(network: nn.Module) -> list[tuple[nn.Module, str]]:
    """Each process runs whatever is not listed on the whole batch: slower, but as right."""
    if isinstance(network, NoseRcnn):
        return [(network.features, "forward")]
    if isinstance(network, NoseDetector):
        close_ups = [part for name, part in network.named_children() if name == "close_up"]
        return [(network, "cells"), *((part, "forward") for part in close_ups)]
    return [(network, "forward")]


def _shared_out(run: Callable[[Tensor], Any]) -> Callable[[Tensor], Any]:
    def shared(samples: Tensor) -> Any:
        rank, count, total = distributed.get_rank(), distributed.get_world_size(), len(samples)
        if total < count:
            return run(samples)
        share = _Share(total * rank // count, total * (rank + 1) // count, total)
        with _WholeBatchLayers(share):
            outputs = run(samples[share.start : share.stop])
        return apply_to_collection(outputs, Tensor, lambda own: _Sum.apply(share.padded(own)))

    return shared


class _Sum(torch.autograd.Function):
    """The sum over processes. As each has the whole loss, gradients come back multiplied by
    their number, which DDP's averaging undoes."""

    @staticmethod
    def forward(_: Any, own: Tensor) -> Tensor:
        total = own.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _Sum.forward(context, gradient)


@dataclass(frozen=True)
class _Share:
    start: int
    stop: int
    total: int

    def rows(self, own: Tensor) -> tuple[slice, int]:
        """Where `own` lies, and among how many rows. A layer may give a sample several."""
        each = len(own) // (self.stop - self.start)
        return slice(self.start * each, self.stop * each), self.total * each

    def padded(self, own: Tensor) -> Tensor:
        rows, count = self.rows(own)
        whole = own.new_zeros(count, *own.shape[1:])
        whole[rows] = own
        return whole


class _WholeBatchLayers(TorchFunctionMode):
    """Batch norm and dropout as they would act on the whole batch.

    torch's SyncBatchNorm runs only on GPUs, and would drop the activation that timm fuses into
    its norm layers. Replacing the functions instead reaches any backbone.
    """

    def __init__(self, share: _Share) -> None:
        super().__init__()
        self.share = share

    def __torch_function__(
        self, function: Any, _: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is functional.batch_norm and kwargs["training"]:
            return self._batch_norm(*args, **kwargs)
        if function is functional.dropout and kwargs["training"] and kwargs["p"]:
            (own,) = args
            rows, count = self.share.rows(own)
            return own * functional.dropout(own.new_ones(count, *own.shape[1:]), kwargs["p"])[rows]
        return function(*args, **kwargs)

    def _batch_norm(
        self,
        own: Tensor,
        running_mean: Tensor | None,
        running_var: Tensor | None,
        *,
        weight: Tensor | None,
        bias: Tensor | None,
        training: bool,
        momentum: float,
        eps: float,
    ) -> Tensor:
        values, others = own.float(), [0, *range(2, own.ndim)]
        per_channel = (-1, *[1] * (own.ndim - 2))
        _, rows = self.share.rows(own)
        own_mean = values.mean(others)
        own_variance = (values - own_mean.view(per_channel)).square().mean(others)
        # In float64, taking the squared mean from the mean square loses nothing.
        moments = torch.stack([own_mean.double(), own_variance + own_mean.double().square()])
        mean, square = _Sum.apply(moments * (len(own) / rows))
        mean, variance = mean.float(), (square - mean.square()).float()
        if running_mean is not None and running_var is not None:
            count = rows * own[0, 0].numel()
            running_mean.lerp_(mean.detach(), momentum)
            running_var.lerp_(variance.detach() * count / (count - 1), momentum)
        scale = (variance + eps).rsqrt() * (1 if weight is None else weight)
        shift = (0 if bias is None else bias) - mean * scale
        return torch.addcmul(shift.view(per_channel), values, scale.view(per_channel)).to(own.dtype)
