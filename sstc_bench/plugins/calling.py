"""Call a method under controlled conditions, and check what it returns."""

import contextlib
import errno
import random
import sys
import threading
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from sstc_bench.errors import InputError, describe_error
from sstc_bench.method import NO_ANSWER, Journal, Method

_one_at_a_time = threading.RLock()  # random numbers and thread counts belong to the process


class ContractError(Exception):
    """A method returned something other than class probabilities."""


@contextlib.contextmanager
def controlled(seed: int, threads: int) -> Iterator[None]:
    """Seed every global generator, fix the thread count, and keep a method's prints out of the table."""
    import sklearn.linear_model  # noqa: F401  # loads the BLAS and OpenMP libraries, which must be there to be limited
    import torch

    from sstc_bench.models import hardware

    hardware.keep_freed_memory()
    with _one_at_a_time, hardware.repeatable(), contextlib.redirect_stdout(sys.stderr):
        before = torch.get_num_threads()
        with threadpool_limits(threads):
            torch.set_num_threads(threads)
            random.seed(seed)
            np.random.seed(seed)
            torch.manual_seed(seed)
            try:
                yield
            finally:
                torch.set_num_threads(before)


def checked_probabilities(method: Method, texts: list[str], classes: int) -> np.ndarray:
    """Call `predict_proba`, and raise `ContractError` unless it returns class probabilities."""
    returned, who = method.predict_proba(list(texts)), f"{type(method).__name__}.predict_proba"
    try:
        array = np.asarray(returned, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        raise ContractError(f"{who} returned a {type(returned).__name__} that is not an array of numbers.") from None
    if array.shape != (len(texts), classes):
        found = "None" if returned is None else f"shape {array.shape}"
        raise ContractError(f"{who} returned {found}, not shape {(len(texts), classes)}: texts by classes.")
    if not np.isfinite(array).all():
        raise ContractError(f"{who} returned NaN or infinity for {(~np.isfinite(array)).any(1).sum()} texts.")
    if (array < -1e-6).any() or not np.allclose(array.sum(1), 1, atol=0.01):
        raise ContractError(f"{who} must return probabilities: no negative value, and each row summing to 1.")
    return array


def decisions(method: Method, probabilities: np.ndarray) -> np.ndarray:
    """Return each text's likeliest class, or NO_ANSWER where the method abstains."""
    return np.where(method.may_abstain & (np.ptp(probabilities, axis=1) == 0), NO_ANSWER, probabilities.argmax(1))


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
