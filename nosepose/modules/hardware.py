"""What is fast, and what works at all, on each kind of device."""

import torch


def has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, bfloat16 is up to 20 times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        device.type == "cpu"
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
    )


def memory_format(device: torch.device) -> torch.memory_format:
    """Channels last is faster, but on Apple's MPS it breaks batch norm's backward pass."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last
