"""Choose the device and the numeric precision that are fastest on this machine."""

import ctypes
import functools
import os
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch

from sstc_bench.errors import InputError, unknown
from sstc_bench.models.precision import forced_precision

PRECISIONS = {"int8": torch.float32, "bf16": torch.bfloat16, "fp32": torch.float32}
"""The dtype of torch's tensors in each precision. In int8, only ONNX Runtime computes with integers."""
DEVICES = ("cuda", "mps", "cpu")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # the numbers of glibc's malloc.h
KEPT_BYTES = 512 << 20


def _has(name: str) -> bool:
    if name == "cuda":
        return torch.cuda.is_available()
    return name == "cpu" or torch.backends.mps.is_available()


def device() -> torch.device:
    """Return the first of DEVICES that is here, unless SSTC_BENCH_DEVICE names one."""
    chosen = os.environ.get("SSTC_BENCH_DEVICE") or next(filter(_has, DEVICES))
    if chosen not in DEVICES:
        raise unknown("SSTC_BENCH_DEVICE", chosen, DEVICES)
    if not _has(chosen):
        raise InputError(f"SSTC_BENCH_DEVICE is {chosen}, but torch finds no such device. Unset it, or give cpu.")
    return torch.device(chosen)


@functools.cache
def _cpu_name() -> str:
    return str(torch.cpu.get_capabilities().get("cpu_name") or platform.processor() or platform.machine())


def processor() -> str:
    """Return the name of the GPU or CPU, so that a table can tell which runs' times are comparable."""
    return torch.cuda.get_device_name() if device().type == "cuda" else _cpu_name()


def precision() -> str:
    """Return the precision for frozen layers. On a CPU, bf16 is faster than int8 only with AMX instructions."""
    kind = device().type
    if chosen := forced_precision():
        if chosen == "int8" and kind != "cpu":
            raise InputError("int8 runs on a CPU only. Set SSTC_BENCH_DEVICE=cpu, or unset SSTC_BENCH_PRECISION.")
        return chosen
    if kind == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    if kind == "mps":
        return "fp32"
    features = torch.cpu.get_capabilities()
    if features.get("amx_bf16") and has_bf16_kernels():
        return "bf16"
    return "int8" if features.get("avx2") or features.get("neon") else "fp32"


@functools.cache
def has_bf16_kernels() -> bool:
    """Return whether oneDNN can run prepacked bf16 layers here. Its operators are private, so they are tried."""
    try:
        weight = torch.ones(8, 8, dtype=torch.bfloat16)
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 1024)
        torch.ops.mkldnn._linear_pointwise(weight, packed, weight[0], "gelu", [], "none")
    except (AttributeError, RuntimeError):
        return False
    return True


def torch_precision() -> str:
    """Return the precision for training and other work in torch. It is bf16 where the hardware supports that."""
    if precision() != "int8":
        return precision()
    native = not forced_precision() and torch.cpu.get_capabilities().get("avx512_bf16")
    return "bf16" if native and has_bf16_kernels() else "fp32"


@contextmanager
def repeatable() -> Iterator[None]:
    """On CUDA, ask for deterministic kernels, and keep attention off cuDNN, which builds a plan for each shape."""
    if device().type != "cuda":
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS repeats only with a fixed workspace
    strict = torch.are_deterministic_algorithms_enabled()
    lenient = torch.is_deterministic_algorithms_warn_only_enabled()
    cudnn_attention = torch.backends.cuda.cudnn_sdp_enabled()
    deterministic: Any = torch.utils.deterministic
    fills = deterministic.fill_uninitialized_memory
    torch.use_deterministic_algorithms(True, warn_only=True)  # a plug-in's operator may have no such kernel
    deterministic.fill_uninitialized_memory = False  # it would cost a kernel for every new tensor
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(strict, warn_only=lenient)
        deterministic.fill_uninitialized_memory = fills
        torch.backends.cuda.enable_cudnn_sdp(cudnn_attention)


def repeatable_gradients() -> AbstractContextManager[object]:
    """On CUDA, train with plain attention. The fused kernels' backward pass adds in an order that varies."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    return sdpa_kernel(SDPBackend.MATH) if device().type == "cuda" else nullcontext()


def seed_torch(seed: int) -> None:
    """Seed torch. On a CPU, leave the other devices alone: putting off their seeding records the whole call stack."""
    (torch.default_generator if device().type == "cpu" else torch).manual_seed(seed)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch on the CPU and on the device for the block, and then put the caller's random numbers back."""
    kind = device().type
    with torch.random.fork_rng([] if kind == "cpu" else None, device_type=kind):
        torch.default_generator.manual_seed(seed)
        if kind != "cpu":
            torch.get_device_module(kind).manual_seed(seed)
        yield


def dtype() -> torch.dtype:
    return PRECISIONS[torch_precision()]


def autocast() -> AbstractContextManager[object]:
    return torch.autocast(device().type, torch.bfloat16, enabled=torch_precision() == "bf16")


def to_device(values: torch.Tensor | np.ndarray) -> torch.Tensor:
    """Move a tensor or an array to the device, without making the host wait."""
    target, tensor = device(), torch.from_numpy(values) if isinstance(values, np.ndarray) else values
    if target.type == "cuda":
        return tensor.pin_memory().to(target, non_blocking=True)
    if target.type == "mps":  # it has no float64
        return tensor.to(target, torch.float32 if tensor.dtype == torch.float64 else tensor.dtype)
    return tensor


@functools.cache
def keep_freed_memory() -> None:
    """Make glibc keep freed memory. Otherwise it unmaps each activation, and the next step faults its pages in again.

    Dask starts its workers with glibc set to release memory eagerly, which doubles the time of a short run.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for size in (32 << 20, 256 << 20):  # an older glibc refuses the second
            libc.mallopt(M_MMAP_THRESHOLD, size)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)


@contextmanager
def keeping_all_freed_memory() -> Iterator[None]:
    """Keep freed memory without limit in the block, and then hand it back. A step of BERT-base frees gigabytes."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    keep_freed_memory()
    libc = ctypes.CDLL(None)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        libc.malloc_trim(0)
