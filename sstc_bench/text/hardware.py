"""The device and the precision that this machine computes best with."""

import ctypes
import functools
import os
import platform
from contextlib import AbstractContextManager

import torch

from sstc_bench.errors import unknown

PRECISIONS = {"bf16": torch.bfloat16, "fp32": torch.float32}


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def precision() -> str:
    """bf16 where the hardware has instructions for it (emulated, it is slower than fp32)."""
    if chosen := os.environ.get("SSTC_BENCH_PRECISION"):
        if chosen not in PRECISIONS:
            raise unknown("SSTC_BENCH_PRECISION", chosen, PRECISIONS)
        return chosen
    if device().type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    features = torch.cpu.get_capabilities()
    return "bf16" if features.get("avx512_bf16") or features.get("amx_bf16") else "fp32"


def dtype() -> torch.dtype:
    return PRECISIONS[precision()]


def autocast() -> AbstractContextManager[object]:
    return torch.autocast(device().type, torch.bfloat16, enabled=precision() == "bf16")


def to_device(tensor: torch.Tensor) -> torch.Tensor:
    """Move a tensor without making the host wait for the device."""
    return tensor.pin_memory().to(device(), non_blocking=True) if device().type == "cuda" else tensor


@functools.cache
def keep_freed_memory() -> None:
    """Stop glibc from unmapping each freed activation, only to fault its pages in again on the next step.

    Dask starts its workers with glibc told to do just that, which doubles the time of a short run.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        for size in (32 << 20, 256 << 20):  # an older glibc refuses the second
            libc.mallopt(mmap_threshold, size)
        libc.mallopt(trim_threshold, 512 << 20)


def release_freed_memory() -> None:
    """Hand back what `keep_freed_memory` kept, so that it does not add to the next run's."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
