"""The optimisers that have names here."""

from typing import Any

import torch
from timm.optim import create_optimizer_v2, muon
from torch import Tensor, nn

from nosepose.modules.hardware import has_bfloat16

_newton_schulz = muon.zeropower_via_newtonschulz


def _newton_schulz_natively(update: Tensor, *args: Any, **options: Any) -> Tensor:
    options.setdefault("dtype", torch.bfloat16 if has_bfloat16(update.device) else torch.float32)
    return _newton_schulz(update, *args, **options)


# Neither timm's Muon nor torch's has an option for this type.
muon.zeropower_via_newtonschulz = _newton_schulz_natively  # type: ignore[assignment]


def named_optimizer(
    network: nn.Module, name: str, lr: float, weight_decay: float
) -> torch.optim.Optimizer:
    # Muon's steps are scaled to AdamW's size, so that one learning rate suits both.
    for_muon: dict[str, Any] = {"adjust_lr_fn": "match_rms_adamw", "nesterov": True}
    options = for_muon if name == "muon" else {}
    return create_optimizer_v2(network, name, lr, weight_decay, **options)
