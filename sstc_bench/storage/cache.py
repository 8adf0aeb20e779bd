"""The cache folder: where it is, how large it may grow, and objects kept in it."""

import os
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import platformdirs
from filelock import FileLock

from sstc_bench.errors import InputError, unknown
from sstc_bench.storage.writing import atomic

T = TypeVar("T")
SECTIONS = ("features", "paraphrases", "checkpoints", "downloads", "answers")
DEFAULT_LIMIT_GB = 20.0
ABANDONED_SECONDS = 3600
PRUNING_SHARE = 0.01
"""Pruning is slow, so a process prunes at its first write, and then each time it writes this share of the limit."""
_unpruned: dict[Path, int] = {}


def root() -> Path:
    return Path(os.environ.get("SSTC_BENCH_CACHE") or platformdirs.user_cache_dir("sstc-bench")).expanduser()


def limit_bytes() -> int:
    value = os.environ.get("SSTC_BENCH_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(value) * 1e9)
    except (ValueError, OverflowError):
        raise InputError(f"SSTC_BENCH_CACHE_GB is {value!r}. Set it to a number of gigabytes, such as 20.") from None


def _files(section: str) -> Iterator[tuple[Path, os.stat_result]]:
    for folder, _, names in os.walk(root() / section):
        for path in (Path(folder, name) for name in names if not name.endswith(".lock")):
            with suppress(FileNotFoundError):  # another command may be pruning too
                yield path, path.stat()


def usage() -> dict[str, int]:
    """Return bytes in each section."""
    return {section: sum(stat.st_size for _, stat in _files(section)) for section in SECTIONS}


def clear(section: str = "all") -> int:
    """Empty one section, or all but the answers, which were paid for. Return the bytes freed."""
    if section not in (*SECTIONS, "all"):
        raise unknown("cache section", section, (*SECTIONS, "all"))
    files = [entry for name in (SECTIONS[:-1] if section == "all" else [section]) for entry in _files(name)]
    for path, _ in files:
        path.unlink(missing_ok=True)
    return sum(stat.st_size for _, stat in files)


def prune() -> None:
    """Delete the least recently used features until they fit the limit. Other sections cost too much to remake."""
    files = sorted(_files("features"), key=lambda entry: entry[1].st_mtime)
    excess = sum(stat.st_size for _, stat in files) - limit_bytes()
    for path, stat in files:
        abandoned = time.time() - stat.st_mtime > ABANDONED_SECONDS
        if abandoned if path.suffix == ".partial" else excess > 0:
            with suppress(OSError):  # Windows will not delete a mapped file
                path.unlink()
                excess -= stat.st_size


def note_written(size: int) -> None:
    """Count this many new bytes, and prune if it is due."""
    folder, limit = root(), limit_bytes()
    _unpruned[folder] = _unpruned.get(folder, limit) + size
    if _unpruned[folder] >= PRUNING_SHARE * limit:
        _unpruned[folder] = 0
        prune()


class Stopwatch:
    """Counts the time spent filling the cache, so that a run's seconds do not depend on what was there."""

    seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        before, start = self.seconds, time.perf_counter()
        try:
            yield
        finally:
            self.seconds = before + time.perf_counter() - start


filling = Stopwatch()


def remember(name: str, build: Callable[[], T]) -> T:
    """Return the cached object of this name, or build and cache it. A damaged copy is built again."""
    path = root() / "features" / Path(f"{name}.pickle").name  # a saved model's names must not lead elsewhere
    path.parent.mkdir(parents=True, exist_ok=True)
    with filling.running(), FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
            value = pickle.loads(path.read_bytes())
            path.touch()
            return value
        value = build()
        with atomic(path) as partial:
            size = partial.write_bytes(pickle.dumps(value))
    note_written(size)
    return value
