"""Devices that lack bfloat16, or on which channels last fails."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

from nosepose.modules.hardware import memory_format
from nosepose.modules.optimizers import named_optimizer


@pytest.mark.parametrize(
    ("capability", "expected"), [("AVX2", torch.float32), ("AVX512", torch.bfloat16)]
)
def test_muon_uses_bfloat16_only_where_the_cpu_has_it(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    types = set()

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, _, args=(), kwargs=None):
            if function is torch.addmm:
                types.add(args[0].dtype)
            return function(*args, **kwargs or {})

    layer = torch.nn.Linear(16, 16)
    layer(torch.randn(4, 16)).sum().backward()
    with Watch():
        named_optimizer(layer, "muon", 0.01, 0).step()
    assert types == {expected}


def test_apples_gpu_is_not_given_channels_last():
    assert memory_format(torch.device("mps")) == torch.contiguous_format
    assert memory_format(torch.device("cpu")) == torch.channels_last
