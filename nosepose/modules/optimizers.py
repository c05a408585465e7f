"""Optimisers and learning-rate schedules, by name or of the user's own."""

import inspect
import math
from collections.abc import Callable
from typing import Annotated, Any

import torch
from lightning import Trainer
from pydantic import AfterValidator
from timm.optim import create_optimizer_v2, list_optimizers, muon
from torch import Tensor, nn
from torch.optim import Optimizer, lr_scheduler

from nosepose.modules.hardware import has_bfloat16

MakeOptimizer = Callable[..., Optimizer]
"""Given the parameters, such as `torch.optim.Adam` or a partial of it."""
MakeScheduler = Callable[[Optimizer], lr_scheduler.LRScheduler]

_WARM_UP = 0.04
_newton_schulz = muon.zeropower_via_newtonschulz


def _newton_schulz_natively(update: Tensor, *args: Any, **options: Any) -> Tensor:
    options.setdefault("dtype", torch.bfloat16 if has_bfloat16(update.device) else torch.float32)
    return _newton_schulz(update, *args, **options)


# Neither timm's Muon nor torch's has an option for this type.
muon.zeropower_via_newtonschulz = _newton_schulz_natively  # type: ignore[assignment]


def check_optimizer_name(name: str) -> str:
    if name not in list_optimizers():
        raise ValueError("choose muon, adamw, sgd or another of timm's, or give a _target_")
    return name


OptimizerName = Annotated[str, AfterValidator(check_optimizer_name)]


def named_optimizer(network: nn.Module, name: str, lr: float, weight_decay: float) -> Optimizer:
    # Muon's steps are scaled to AdamW's size, so that one learning rate suits both.
    for_muon: dict[str, Any] = {"adjust_lr_fn": "match_rms_adamw", "nesterov": True}
    options = for_muon if name == "muon" else {}
    return create_optimizer_v2(network, name, lr, weight_decay, **options)


def build_optimizer(
    module: nn.Module, make: str | MakeOptimizer, lr: float, weight_decay: float
) -> Optimizer:
    """A partial's own `lr` and `weight_decay` come first."""
    if isinstance(make, str):
        return named_optimizer(module, make, lr, weight_decay)
    unset = inspect.signature(make).parameters.keys() - getattr(make, "keywords", {})
    options = {k: v for k, v in {"lr": lr, "weight_decay": weight_decay}.items() if k in unset}
    return make([weights for weights in module.parameters() if weights.requires_grad], **options)


def scheduler_config(
    optimizer: Optimizer, make: MakeScheduler | None, trainer: Trainer, monitor: str
) -> dict[str, Any]:
    """Schedulers move with each step, or with each epoch if they watch for a plateau."""
    if make:
        scheduler = make(optimizer)
    else:
        steps = trainer.estimated_stepping_batches
        scheduler = lr_scheduler.LambdaLR(optimizer, lambda step: _rise_and_fall(step, steps))
    if isinstance(scheduler, lr_scheduler.ReduceLROnPlateau):
        return {"scheduler": scheduler, "monitor": monitor}
    return {"scheduler": scheduler, "interval": "step"}


def _rise_and_fall(step: int, steps: float) -> float:
    if not 0 < steps < math.inf:  # a training without a set end
        return 1
    done = (step + 0.5) / steps
    return max(0, min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)))
