"""Every answer that was paid for, kept from the moment that it arrives. The cache never prunes them."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from filelock import FileLock

from sstc_bench import progress
from sstc_bench.errors import InputError
from sstc_bench.models.address import check_cap, limit, revision
from sstc_bench.storage import cache

Question = TypeVar("Question")


class Answer(NamedTuple):
    value: bytes
    tokens: int


def _path(name: str) -> Path:
    return cache.root() / "answers" / f"{revision(name)}.sqlite"


@contextmanager
def _opened(name: str) -> Iterator[sqlite3.Connection]:
    (path := _path(name)).parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as table:
            table.execute("PRAGMA synchronous = OFF")  # a kill loses nothing, and no answer waits for the disk
            table.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, value BLOB, tokens INTEGER)")
            yield table
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot use the answers in {path} ({error}). Free some space, or move it away.") from None


def stored(name: str, keys: Sequence[str]) -> dict[str, Answer]:
    with _opened(name) as table:
        rows = (
            (key, table.execute("SELECT value, tokens FROM answers WHERE key = ?", [key]).fetchone()) for key in keys
        )
        return {key: Answer(*row) for key, row in rows if row}


def answered(
    name: str, questions: Mapping[str, Question], ask: Callable[[list[Question]], list[Answer]], batch: int = 1
) -> dict[str, Answer]:
    """Return the answer to each question, by its key. Those that are not stored are asked, `batch` to a request."""
    if len(found := stored(name, list(questions))) == len(questions):
        return found
    # Runs side by side often have the same questions, so they take turns.
    with cache.filling.running(), FileLock(_path(name).with_suffix(".lock")), _opened(name) as table:
        found |= stored(name, [key for key in questions if key not in found])
        missing = [key for key in questions if key not in found]
        requests = [missing[start : start + batch] for start in range(0, len(missing), batch)]
        check_cap(len(requests))

        def keep(keys: list[str], answers: list[Answer]) -> None:
            found.update(new := dict(zip(keys, answers, strict=True)))
            table.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", [(k, *a) for k, a in new.items()])
            progress.report(f"Asking {name}", len(found), len(questions))

        # The first goes alone: it finds what the server accepts, and a wrong key or name costs one request.
        for part in (requests[:1], requests[1:]):
            _side_by_side(part, lambda keys: ask([questions[key] for key in keys]), keep)
    return found


def _side_by_side(
    requests: list[list[str]], ask: Callable[[list[str]], list[Answer]], keep: Callable[[list[str], list[Answer]], None]
) -> None:
    """Ask in threads. After an error or an interruption, keep the answers that were on their way."""
    with ThreadPoolExecutor(max(1, limit("SSTC_BENCH_CONCURRENCY"))) as threads:
        waiting = {threads.submit(ask, keys): keys for keys in requests}
        try:
            for future in as_completed(waiting):
                keep(waiting.pop(future), future.result())
        finally:
            threads.shutdown(cancel_futures=True)
            for future, keys in waiting.items():
                if not future.cancelled() and not future.exception():
                    keep(keys, future.result())
