"""How long a command's remaining runs will take, judged by those that have ended."""

import time
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from sstc_bench import progress
from sstc_bench.runs.run import Run
from sstc_bench.wording import counted

SECONDS_BETWEEN = 60.0


class Forecast:
    def __init__(self) -> None:
        self._seconds: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._said_at = -SECONDS_BETWEEN

    def learn(self, run: Run, seconds: float) -> None:
        self._seconds[run.method.name, run.corpus.name].append(seconds)

    def remaining(self, waiting: Iterable[Run], workers: int) -> str:
        """Say how long these runs will take, or nothing if that is short or was said a moment ago.

        A method that has no finished run on a data set counts as the mean of the others.
        """
        if not self._seconds or time.monotonic() - self._said_at < SECONDS_BETWEEN:
            return ""
        means = {kind: fmean(seconds) for kind, seconds in self._seconds.items()}
        kinds, usual = [(run.method.name, run.corpus.name) for run in waiting], fmean(means.values())
        seconds = sum(means.get(kind, usual) for kind in kinds) / max(1, min(workers, len(kinds)))
        if seconds < progress.LONG_SECONDS:
            return ""
        self._said_at = time.monotonic()
        said = f"{counted(len(kinds), 'run')} and about {progress.duration(seconds)} remain"
        return said if set(kinds) <= set(means) else f"{said}, if all methods are as fast as those so far"
