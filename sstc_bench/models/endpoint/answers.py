"""The cache of the endpoint's answers. Each is stored as it arrives and is never pruned, since it was paid for."""

import functools
import itertools
import logging
import queue
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from filelock import FileLock

from sstc_bench import progress
from sstc_bench.errors import InputError
from sstc_bench.models.endpoint.address import check_cap, limit, revision
from sstc_bench.models.endpoint.replies import is_doubtful
from sstc_bench.storage import cache

Question = TypeVar("Question")
LOOKUP = "SELECT value, tokens, key IN shortened FROM answers WHERE key = ?"
logger = logging.getLogger(__name__)


class Answer(NamedTuple):
    value: bytes
    tokens: int
    is_shortened: bool = False
    """Whether the question was too long for the server, so that this answers a shortened one."""
    is_failure: bool = False
    """Whether the model gave no answer. A failure is not stored, so the next command asks again."""


def _path(name: str) -> Path:
    return cache.root() / "answers" / f"{revision(name)}.sqlite"


@contextmanager
def _opened(name: str) -> Iterator[sqlite3.Connection]:
    (path := _path(name)).parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as table:
            table.execute("PRAGMA synchronous = OFF")  # a kill loses nothing, and no answer waits for the disk
            table.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, value BLOB, tokens INTEGER)")
            table.execute("CREATE TABLE IF NOT EXISTS shortened (key TEXT PRIMARY KEY)")
            yield table
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot use the answers in {path} ({error}). Free some space, or move it away.") from None


def stored(name: str, keys: Sequence[str]) -> dict[str, Answer]:
    with _opened(name) as table:
        rows = ((key, table.execute(LOOKUP, [key]).fetchone()) for key in keys)
        return {key: Answer(*row) for key, row in rows if row and not is_doubtful(row[0])}


def answered(
    name: str,
    questions: Mapping[str, Question],
    ask: Callable[[list[Question]], list[Answer]],
    batch: int = 1,
    check: Callable[[list[Answer]], None] = lambda _: None,
) -> dict[str, Answer]:
    """Return the answer to each question, by its key. Those that are not stored are asked, `batch` in each request.

    Before a request's answers are stored, `check` is called with them and one earlier answer, and may raise.
    """
    if len(found := stored(name, list(questions))) < len(questions):
        # Parallel runs often have the same questions, so they take turns.
        with cache.filling.running(), FileLock(_path(name).with_suffix(".lock")), _opened(name) as table:
            found |= stored(name, [key for key in questions if key not in found])
            missing = [key for key in questions if key not in found]
            requests = [missing[start : start + batch] for start in range(0, len(missing), batch)]
            check_cap(len(requests))

            def keep(keys: list[str], answers: list[Answer]) -> None:
                check([*itertools.islice(found.values(), 1), *answers])
                found.update(new := dict(zip(keys, answers, strict=True)))
                _store(table, new)
                progress.report(f"Asking {name}", len(found), len(questions))

            # Send the first request alone. It finds the options that the server accepts, and a wrong key or name costs
            # only one request.
            for part in (requests[:1], requests[1:]):
                _side_by_side(part, lambda keys: ask([questions[key] for key in keys]), keep)
    if shortened := sum(answer.is_shortened for answer in found.values()):
        _warn_once(
            f"{shortened:,} of {len(found):,} inputs were too long for {name}, and were cut to fit. "
            f"To send them whole, give the server a longer context and delete {_path(name)}."
        )
    return found


@functools.cache
def _warn_once(message: str) -> None:
    logger.warning(message)


def _store(table: sqlite3.Connection, answers: dict[str, Answer]) -> None:
    kept = {key: answer for key, answer in answers.items() if not answer.is_failure}
    table.executemany("INSERT OR IGNORE INTO shortened VALUES (?)", [[key] for key in kept if kept[key].is_shortened])
    rows = [(key, answer.value, answer.tokens) for key, answer in kept.items()]
    table.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", rows)


def _side_by_side(
    requests: list[list[str]], ask: Callable[[list[str]], list[Answer]], keep: Callable[[list[str], list[Answer]], None]
) -> None:
    """Send requests in parallel threads. After an error, send no more, but keep the answers that are on their way.

    The threads are daemons, so that Ctrl-C exits at once. A thread pool would wait for a stalled request to end.
    """
    waiting, arrived = iter(requests), queue.SimpleQueue[tuple[list[str], list[Answer] | Exception]]()

    def work(keys: list[str]) -> None:
        try:
            arrived.put((keys, ask(keys)))
        except Exception as error:
            arrived.put((keys, error))

    def start(count: int) -> int:
        batch = list(itertools.islice(waiting, count))
        for keys in batch:
            threading.Thread(target=work, args=(keys,), daemon=True).start()
        return len(batch)

    running, errors = start(max(1, limit("SSTC_BENCH_CONCURRENCY"))), list[Exception]()
    while running:
        try:
            keys, result = arrived.get(timeout=0.2)  # on Windows, Ctrl-C cannot end a wait that has no timeout
        except queue.Empty:
            continue
        if isinstance(result, Exception):
            errors.append(result)
        else:
            keep(keys, result)
        running += (0 if errors else start(1)) - 1
    if errors:
        raise errors[0]
