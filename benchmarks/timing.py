import statistics
import time

import torch


def seconds(work):
    start = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def in_turn(works, rounds):
    """Median seconds of each `work(round)`. They take turns, so a slow spell hits all; round 0 only warms up."""
    times = [[seconds(lambda: work(number)) for work in works] for number in range(rounds + 1)]  # noqa: B023
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def ratio(what, plain, ours):
    return f"{what}: {plain:.2f} s against our {ours:.2f} s, {plain / ours:.2f}x"
