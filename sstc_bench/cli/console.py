"""Standard error: messages, progress bars, and errors without tracebacks."""

import errno
import functools
import io
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer

from sstc_bench import progress
from sstc_bench.errors import InputError, MethodError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
SECONDS_BETWEEN_LINES, SECONDS_TO_JUDGE = 30, 5
"""In a log file: the least time between two progress lines, and how long work runs before its speed is estimated."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}.get(record.levelno, "")
        with suppress(OSError):  # a log file on a full disk
            say(prefix + record.getMessage())


@contextmanager
def _bars() -> Iterator[progress.Listener]:
    from rich import progress as rich
    from rich.console import Console

    columns = (rich.TextColumn("{task.description}", markup=False), rich.BarColumn(), rich.TaskProgressColumn())
    bars = rich.Progress(
        *columns,
        rich.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=3600,
    )
    tasks: dict[str, Any] = {}
    lock = threading.Lock()  # workers' reports arrive on another thread

    def show(activity: str, done: int, total: int) -> None:
        with lock:
            if done < total:
                if activity not in tasks:
                    bars.start()
                    tasks[activity] = bars.add_task(activity)
                bars.update(tasks[activity], completed=done, total=total)
            elif activity in tasks:
                bars.remove_task(tasks.pop(activity))
                if not tasks or (activity == "Runs" and "Trials" not in tasks):
                    bars.stop()

    try:
        yield show
    finally:
        bars.stop()


@contextmanager
def _lines() -> Iterator[progress.Listener]:
    """Report progress as lines, for a log file, where a bar cannot be redrawn."""
    last = -math.inf
    begun: dict[str, tuple[float, int]] = {}

    def show(activity: str, done: int, total: int) -> None:
        nonlocal last
        now = time.monotonic()
        if done >= total or activity in ("Runs", "Trials"):  # each run that ends has a line of its own already
            since, _ = begun.pop(activity, (now, 0))
            if now - since > SECONDS_TO_JUDGE:
                begun.clear()  # time spent on inner work, such as encoding, says nothing of the training's speed
            return
        since, first = begun.setdefault(activity, (now, done))
        if done > first and now - since > SECONDS_TO_JUDGE and now - last > SECONDS_BETWEEN_LINES:
            last, left = now, (now - since) * (total - done) / (done - first)
            rest = f" of {total:,}, about {progress.duration(left)} left" if total < sys.maxsize else ""
            say(f"{activity}: {done:,}{rest}")

    yield show


@contextmanager
def _reporting() -> Iterator[None]:
    logger, handler = logging.getLogger("sstc_bench"), _Messages()
    before = logger.level, logger.propagate
    logger.setLevel(logging.DEBUG if os.environ.get("SSTC_BENCH_DEBUG") else logging.INFO)
    logger.addHandler(handler)
    logger.propagate = False
    try:
        with _bars() if sys.stderr.isatty() else _lines() as listener, progress.listening(listener):
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before[0])
        logger.propagate = before[1]


def _explain(error: OSError) -> tuple[str, int]:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "The disk is full. Finished runs are kept: free some space and repeat the command.", FAILED
    if error.filename:
        return f"Cannot use {error.filename2 or error.filename}: {error.strerror}. Check the path.", BAD_INPUT
    return str(error), FAILED


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that it shows progress, and ends with a message and an exit status, not a traceback."""

    @functools.wraps(command)
    def wrapper(*arguments: Any, **options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        try:
            with _reporting():
                command(*arguments, **options)
        except KeyboardInterrupt:
            say("Interrupted. Finished work is kept; repeat the command to continue.")
            raise typer.Exit(INTERRUPTED) from None
        except BrokenPipeError:  # as from `| head`, which Typer ends quietly
            raise
        except MemoryError:
            say("Error: The memory is full. Use a sample of the texts, or fewer --jobs.")
            raise typer.Exit(FAILED) from None
        except MethodError as error:
            say(f"Error: {error}")
            raise typer.Exit(FAILED) from None
        except (InputError, OSError) as error:
            message, status = _explain(error) if isinstance(error, OSError) else (str(error), BAD_INPUT)
            say(f"Error: {message}")
            raise typer.Exit(status) from None

    return wrapper
