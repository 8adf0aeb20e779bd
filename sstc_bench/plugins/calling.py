"""Call a method under controlled conditions, and check what it returns."""

import contextlib
import errno
import functools
import random
import sys
import threading
from collections.abc import Iterator

import numpy as np
from threadpoolctl import ThreadpoolController

from sstc_bench.errors import ContractError, InputError, describe_error
from sstc_bench.method import Journal

_one_at_a_time = threading.RLock()  # random numbers and thread counts belong to the process


@functools.lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Find the loaded libraries that have threads. The search is slow, so it is repeated only after an import."""
    return ThreadpoolController()


@contextlib.contextmanager
def controlled(seed: int, threads: int) -> Iterator[None]:
    """Seed every global generator, fix the thread count, and keep a method's prints out of the table."""
    import sklearn.linear_model  # noqa: F401  # loads the BLAS and OpenMP libraries, which must be there to be limited
    import torch

    from sstc_bench.models import hardware

    hardware.keep_freed_memory()
    with _one_at_a_time, hardware.repeatable(), contextlib.redirect_stdout(sys.stderr):
        before = torch.get_num_threads()
        with _thread_pools(len(sys.modules)).limit(limits=threads):
            torch.set_num_threads(threads)
            random.seed(seed)
            np.random.seed(seed)
            hardware.seed_torch(seed)
            try:
                yield
            finally:
                torch.set_num_threads(before)


def explain(error: BaseException) -> str:
    if isinstance(error, ContractError | InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space (see `sstc-bench cache`) and repeat the command."
    return describe_error(error)


def check_pseudo_labels(journal: Journal, pool_size: int) -> None:
    for _, _, rows, labels in journal.pseudo_labels:
        if rows.ndim != 1 or rows.shape != labels.shape or ((rows < 0) | (rows >= pool_size)).any():
            raise ContractError("report_pseudo_labels needs positions in task.unlabeled.texts, and a label for each.")
