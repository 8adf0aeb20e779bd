"""Do the runs that are not stored yet, and store each as it ends."""

import contextlib
import logging
import os
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sstc_bench import progress
from sstc_bench.errors import InputError
from sstc_bench.method import Method
from sstc_bench.models.endpoint.address import check_cap
from sstc_bench.plugins.calling import explain
from sstc_bench.plugins.loading import plugin_file
from sstc_bench.runs.cluster import Cluster, default_jobs, open_cluster
from sstc_bench.runs.cost import cost_of_runs
from sstc_bench.runs.folder import ResultsFolder
from sstc_bench.runs.forecast import Forecast
from sstc_bench.runs.job import Answer, Failure, Job, make_job, work
from sstc_bench.runs.record import FORMAT_VERSION, TITLES, FailedRun, Record
from sstc_bench.runs.run import Run, data_info
from sstc_bench.runs.score import score
from sstc_bench.settings import recordable
from sstc_bench.storage import cache

logger = logging.getLogger(__name__)


@dataclass
class Outcome:
    records: dict[str, Record] = field(default_factory=dict)
    failures: dict[str, FailedRun] = field(default_factory=dict)
    """The runs that failed. Both dicts are keyed by run ID."""


@dataclass
class InProcess:
    """A cluster of one, in the caller's process, where a debugger can follow."""

    jobs: list[Job] = field(default_factory=list)

    def slots(self) -> int:
        return 1

    def submit(self, job: Job) -> None:
        self.jobs.append(job)

    def finished(self) -> list[tuple[str, Answer | Failure]]:
        if not self.jobs:
            time.sleep(0.2)
            return []
        job = self.jobs.pop()
        return [(job.id, work(job))]


def prepare(method: Method) -> Failure | None:
    """Call a method's `prepare`. Bad input stops the command; any other error fails only this method's runs."""
    try:
        method.prepare()
    except InputError:
        raise
    except Exception as error:
        return Failure(explain(error))
    return None


class Executor(contextlib.ExitStack):
    """Does runs, and stores them. Workers start when a run first needs them, and stay until the `with` block ends."""

    def __init__(self, out: str | Path, jobs: int | None = 1, threads: int = 1, scheduler: str | None = None) -> None:
        super().__init__()
        for flag, value in (("--jobs", jobs), ("--threads", threads)):
            if value is not None and value < 1:
                raise InputError(f"{flag} is {value}. Give 1 or more.")
        cache.limit_bytes()
        self.results, self.jobs, self.threads, self.scheduler = ResultsFolder(out), jobs, threads, scheduler
        self._cluster: Cluster | None = None

    def execute(self, runs: Sequence[Run]) -> Outcome:
        outcome = Outcome({run.id: record for run in runs if (record := self.results.get(run.id))})
        pending = list({run.id: run for run in runs if run.id not in outcome.records}.values())
        if stored := len(outcome.records):
            logger.info("%d of %d runs are already in %s.", stored, stored + len(pending), self.results.folder)
        if pending:
            if os.environ.get("SSTC_BENCH_DEVICE", "cpu") != "cpu" and not self.scheduler:
                from sstc_bench.models import hardware

                hardware.precision()  # refuses a device that is not here
            broken = {method: prepare(method) for method in dict.fromkeys(run.method for run in pending)}
            check_cap(cost_of_runs(run for run in pending if not broken[run.method]).requests)
            self.results.check_writable()
            Dispatcher(self.results, outcome, self._workers(pending), self.threads, broken).drain(pending)
        return outcome

    def _workers(self, pending: Sequence[Run]) -> Cluster | InProcess:
        if self._cluster is None:
            jobs = min(len(pending), self.jobs or default_jobs(pending[0].method.profile.gigabytes, self.threads))
            if not self.scheduler and jobs == 1:
                return InProcess()
            self._cluster = self.enter_context(open_cluster(jobs, self.scheduler))
        return self._cluster


def execute(
    runs: Sequence[Run], out: str | Path, jobs: int | None = 1, threads: int = 1, scheduler: str | None = None
) -> Outcome:
    """Do the runs that `out` lacks. `jobs=None` suits the cores and the memory. The outcome lists any failures."""
    with Executor(out, jobs, threads, scheduler) as executor:
        return executor.execute(runs)


@dataclass
class Dispatcher:
    """Keeps each worker busy with one run. A run that another command is doing goes to the back of the queue."""

    store: ResultsFolder
    outcome: Outcome
    workers: Cluster | InProcess
    threads: int
    broken: dict[Method, Failure | None]
    active: dict[str, tuple[Run, FileLock]] = field(default_factory=dict)
    forecast: Forecast = field(default_factory=Forecast)

    def drain(self, runs: list[Run]) -> None:
        queue = deque(runs)
        try:
            self._start_some(queue)
            while queue or self.active:
                progress.report("Runs", len(runs) - len(queue) - len(self.active), len(runs))
                ended = self.workers.finished()
                self._start_some(queue, ending=len(ended))  # before scoring, so that no worker waits for it
                for run_id, answer in ended:
                    self._finish(run_id, answer)
                if ended:
                    self._say_what_remains(queue)
            progress.report("Runs", len(runs), len(runs))
        finally:
            for _, claim in self.active.values():
                claim.release()

    def _say_what_remains(self, queue: deque[Run]) -> None:
        if said := self.forecast.remaining([*queue, *(run for run, _ in self.active.values())], self.workers.slots()):
            logger.info("%s.", said)

    def _start_some(self, queue: deque[Run], ending: int = 0) -> None:
        slots = self.workers.slots() + ending
        for _ in range(len(queue)):
            if len(self.active) >= slots:
                return
            run = queue.popleft()
            claim = self.store.claim(run.id)
            try:
                claim.acquire()
            except Timeout:
                queue.append(run)
                continue
            if record := self.store.get(run.id):
                self.outcome.records[run.id] = record
                claim.release()
                continue
            self.active[run.id] = (run, claim)
            try:
                if not (failure := self.broken[run.method]):
                    self.workers.submit(make_job(run, self.threads))
            except Exception as error:  # such as a method that cannot be pickled
                failure = Failure(explain(error))
            if failure:
                self._finish(run.id, failure)

    def _finish(self, run_id: str, answer: Answer | Failure) -> None:
        run, claim = self.active[run_id]
        if isinstance(answer, Answer):
            try:
                record, predictions = score(run, answer)
            except Exception as error:
                answer = Failure(explain(error))
            else:
                self.store.put(record, predictions)
                self.outcome.records[run_id] = record
                self.forecast.learn(run, record.seconds)
                metric = run.corpus.target.metrics[0]
                percent = 100 * (record.score(metric) or 0)
                logger.info("%s: %s %.1f%% in %.0f s", run, TITLES[metric], percent, record.seconds)
        if isinstance(answer, Failure):
            self.outcome.failures[run_id] = failed = _failed_run(run, answer)
            self.store.put_failure(failed)
            logger.error("%s failed. %s", run, answer.message)
            logger.debug("%s", answer.traceback)
        del self.active[run_id]
        claim.release()


def _failed_run(run: Run, failure: Failure) -> FailedRun:
    """Record a failure, calling nothing of the method, which may be what broke."""
    given, data = recordable(run.method.given), data_info(run.corpus)
    about: dict[str, Any] = {"format_version": FORMAT_VERSION, "id": run.id, "plugin": plugin_file(type(run.method))}
    return FailedRun(**run.identity, **about, given=given, data=data, error=failure.message)
