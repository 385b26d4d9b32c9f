"""Where PyTorch runs, and at what precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch


@cache
def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@cache
def precision() -> torch.dtype:
    """bfloat16 where the hardware has it, which is about three times as fast, and else float32."""
    if device().type == "cpu":
        found = torch.cpu.get_capabilities()
        native = found.get("avx512_bf16") or found.get("amx_bf16")
    else:
        native = device().type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


@contextmanager
def without_denormals() -> Iterator[None]:
    """Take tiny floats for zero in this thread. On Intel's CPUs they slow training five times."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Hold each PyTorch operation to one thread, so that no sum depends on the worker count."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
