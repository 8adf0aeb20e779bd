"""Progress reports. Slow code calls `report`, and a listener, such as the command line's bar, shows it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Listener = Callable[[str, int, int], None]
LONG_SECONDS = 60
_listeners: list[Listener] = []
logger = logging.getLogger(__name__)


def report(activity: str, done: int, total: int) -> None:
    if _listeners:
        _listeners[-1](activity, done, total)


def duration(seconds: float) -> str:
    """Return a time to wait in round words, such as "40 s", "12 min" or "3.5 h"."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 2 * 3600 else f"{seconds / 3600:,.1f} h"


def estimate_time(activity: str, texts: int, seconds: float) -> None:
    """Log how long filling the cache will take, if that is a minute or more."""
    if seconds >= LONG_SECONDS:
        logger.info(
            f"{activity}: {texts:,} texts will take about {duration(seconds)}, less with several jobs. "
            "Each result is cached, so an interrupted command loses no work."
        )


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
