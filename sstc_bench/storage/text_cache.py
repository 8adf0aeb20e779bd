"""A per-text cache on disk: memory-mapped, shared between processes, and safe to interrupt.

Each cache is a folder of immutable Arrow files. Missing texts are dealt into buckets with a lock each, so processes
that need the same texts share the work instead of repeating it.
"""

import functools
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout

from sstc_bench import progress
from sstc_bench.storage import cache
from sstc_bench.storage.digests import text_key
from sstc_bench.storage.writing import atomic

BUCKETS = 16
TIMED_TEXTS = 24
Compute = Callable[[list[str]], Sequence[bytes]]


class TextCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._opened: set[Path] = set()
        self._values: dict[bytes, memoryview] = {}

    def get(self, texts: Sequence[str], compute: Compute, activity: str, chunk: int = 512) -> list[memoryview]:
        """Return the cached bytes of each text. Missing ones are computed and saved `chunk` at a time."""
        keys = [text_key(text) for text in texts]
        if any(key not in self._values for key in keys):
            self._refresh()
            missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._values}
            if missing:
                self.folder.mkdir(parents=True, exist_ok=True)
                with cache.filling.running(), ExitStack() as held:
                    if len(missing) > chunk:
                        with suppress(Timeout):  # another process has already reported the estimate
                            held.enter_context(FileLock(self.folder / "estimate.lock", blocking=False))
                            self._estimate_time(missing, compute, activity)
                    self._fill(missing, compute, activity, chunk)
                cache.note_written(sum(len(self._values[key]) for key in missing))
        return [self._values[key] for key in keys]

    def _estimate_time(self, missing: dict[bytes, str], compute: Compute, activity: str) -> None:
        """Time a few texts, and report how long all will take.

        The keys are hashes, so the lowest ones are a random sample. The first text is not timed, since it loads the
        model.
        """
        first, *timed = sorted(missing)[: 1 + TIMED_TEXTS]
        self._write([first], compute([missing[first]]))
        start = time.perf_counter()
        self._write(timed, compute([missing[key] for key in timed]))
        progress.estimate_time(activity, len(missing), (time.perf_counter() - start) * len(missing) / len(timed))

    def _fill(self, missing: dict[bytes, str], compute: Compute, activity: str, chunk: int) -> None:
        buckets = defaultdict(list)
        for key in missing:
            buckets[key[0] % BUCKETS if len(missing) > chunk else 0].append(key)
        done = 0
        progress.report(activity, done, len(missing))
        for wait in (False, True):  # first the buckets that nobody else is working on
            for bucket in list(buckets):
                with suppress(Timeout), FileLock(self.folder / f"{bucket}.lock", blocking=wait):
                    self._refresh()
                    todo = [key for key in buckets[bucket] if key not in self._values]
                    todo.sort(key=lambda key: (len(missing[key]), key))
                    done += len(buckets.pop(bucket)) - len(todo)
                    for start in range(0, len(todo), chunk):
                        part = todo[start : start + chunk]
                        self._write(part, compute([missing[key] for key in part]))
                        done += len(part)
                        progress.report(activity, done, len(missing))
        progress.report(activity, len(missing), len(missing))

    def _write(self, keys: list[bytes], values: Sequence[bytes]) -> None:
        batch = pa.record_batch({"key": pa.array(keys, pa.binary()), "value": pa.array(values, pa.large_binary())})
        path = self.folder / f"{uuid.uuid4().hex}.arrow"
        with atomic(path) as partial, partial.open("wb") as stream, pa.ipc.new_file(stream, batch.schema) as writer:
            writer.write_batch(batch)
        self._open(path)
        for key, value in zip(keys, values, strict=True):  # if another command pruned the file at once
            self._values.setdefault(key, memoryview(value))

    def _refresh(self) -> None:
        for path in sorted(set(self.folder.glob("*.arrow")) - self._opened):
            self._open(path)

    def _open(self, path: Path) -> None:
        try:
            with pa.memory_map(str(path)) as source:
                batch = pa.ipc.open_file(source).get_batch(0)
            batch.validate()
        except (OSError, pa.ArrowInvalid):  # truncated or gone: its texts count as missing
            path.unlink(missing_ok=True)
            return
        _, offsets, data = batch["value"].buffers()
        bounds, values = memoryview(offsets).cast("q"), memoryview(data).cast("B")
        for row, key in enumerate(batch["key"].to_pylist()):
            self._values.setdefault(key, values[bounds[row] : bounds[row + 1]])
        self._opened.add(path)
        with suppress(OSError):
            path.touch()


_open_cache = functools.lru_cache(maxsize=8)(TextCache)


def open_cache(name: str, section: str = "features") -> TextCache:
    """Return the cache of that name. The name must change with anything that changes its values."""
    return _open_cache(cache.root() / section / Path(name).name)


def as_matrix(rows: Sequence[memoryview]) -> np.ndarray:
    return np.frombuffer(bytearray().join(rows), np.float32).reshape(len(rows), -1 if len(rows) else 0)


def cached_vectors(name: str, texts: Sequence[str], compute: Callable[[list[str]], np.ndarray]) -> np.ndarray:
    """Return `compute(texts)`, one float32 row per text, computed only for the texts that the cache lacks."""

    def as_bytes(missing: list[str]) -> list[bytes]:
        return [row.tobytes() for row in np.asarray(compute(missing), np.float32)]

    return as_matrix(open_cache(name).get(texts, as_bytes, "Encoding texts"))
