"""The numeric precision that the user, or a saved model, has forced. Reading it does not import torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sstc_bench.errors import unknown
from sstc_bench.models.usage import COARSEST_FIRST

_insisted: list[str | None] = []


def forced_precision() -> str | None:
    chosen = (_insisted and _insisted[-1]) or os.environ.get("SSTC_BENCH_PRECISION") or None
    if chosen not in (None, *COARSEST_FIRST):
        raise unknown("SSTC_BENCH_PRECISION", str(chosen), COARSEST_FIRST)
    return chosen


@contextmanager
def forcing(precision: str | None) -> Iterator[None]:
    """Compute in this precision within the block, whatever the hardware and SSTC_BENCH_PRECISION say.

    None forces nothing.
    """
    _insisted.append(precision)
    try:
        yield
    finally:
        _insisted.pop()
