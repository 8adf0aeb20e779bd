"""Do several runs at once with dask.distributed, on a local cluster or an existing one."""

import asyncio
import contextlib
import functools
import gc
import logging
import os
import shutil
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

import cloudpickle
import psutil

from sstc_bench import __version__, progress
from sstc_bench.errors import InputError
from sstc_bench.plugins import sources
from sstc_bench.plugins.calling import explain
from sstc_bench.plugins.loading import pickled
from sstc_bench.runs.job import Answer, Failure, Job, work

TOPIC = "sstc-bench"
CONNECT_SECONDS = 10
logger = logging.getLogger(__name__)


def gpu_count() -> int:
    if os.environ.get("SSTC_BENCH_DEVICE") == "cpu" or not shutil.which("nvidia-smi"):
        return 0  # without importing torch
    import torch

    return torch.cuda.device_count()


def default_jobs(gigabytes_per_run: float, threads: int) -> int:
    """Return one run per GPU; without one, as many as the cores and the free memory allow."""
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    cores = min(CPU_COUNT, psutil.cpu_count(logical=False) or CPU_COUNT)
    memory = min(MEMORY_LIMIT, psutil.virtual_memory().available) / 1e9
    return gpu_count() or max(1, min(cores // threads, int(memory / gigabytes_per_run)))


@functools.cache
def _keep_to_card(number: int) -> None:
    """Hide all GPUs but this one, before CUDA starts. A library that sees several spreads its batches over them."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[number].strip() if visible else str(number)


def _forwarder(worker: Any) -> progress.Listener:
    """Send a worker's progress to the caller: each activity's start and end, and otherwise a report a second.

    Each activity has its own clock. With one for all, small jobs within a long one would use up its turns.
    """
    sent_at: dict[str, float] = {}

    def forward(activity: str, done: int, total: int) -> None:
        now = time.monotonic()
        if done >= total:
            sent_at.pop(activity, None)
        elif activity in sent_at and now - sent_at[activity] < 1:
            return
        else:
            sent_at[activity] = now
        worker.log_event(TOPIC, [f"{activity} (worker {worker.name})", done, total])

    return forward


def _on_worker(payload: bytes, version: str, gpus: int) -> Answer | Failure:
    from distributed import get_worker

    if version != __version__:
        return Failure(f"A worker has sstc-bench {__version__}, the caller {version}. Install the same on both.")
    worker = get_worker()
    logging.getLogger(progress.__name__).setLevel(logging.INFO)
    if gpus:
        _keep_to_card(int(worker.name) % gpus)
    with progress.listening(_forwarder(worker)):
        helpers, job = cloudpickle.loads(payload)
        sources.serve(helpers)  # the job may refer to them
        return work(cloudpickle.loads(job))


class Cluster:
    def __init__(self, client: Any, local_workers: int = 0, gpus: int = 0) -> None:
        self.client, self.local_workers, self.gpus = client, local_workers, gpus
        self.futures: dict[str, Any] = {}
        self.resources: dict[str, int] | None = None
        client.subscribe_topic(TOPIC, lambda event: progress.report(*event[1]))
        client.forward_logging(progress.__name__)

    def slots(self) -> int:
        """Count the workers, each of which takes one run. Where workers declare GPUs, only those count."""
        if self.local_workers:
            return self.local_workers
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        with_gpu = [worker for worker in workers if worker.get("resources", {}).get("GPU")]
        self.resources = {"GPU": 1} if with_gpu else None
        return len(with_gpu or workers)

    def submit(self, job: Job) -> None:
        # As bytes, so that the scheduler need not import the method.
        payload = pickled((job.helpers, pickled(job)))
        self.futures[job.id] = self.client.submit(
            _on_worker, payload, __version__, self.gpus, pure=False, resources=self.resources
        )

    def finished(self) -> list[tuple[str, Answer | Failure]]:
        """Return the runs that end within a short wait."""
        from distributed import KilledWorker, wait

        if self.client.status != "running":
            raise ConnectionError("The scheduler is gone. Finished runs are stored; repeat the command to go on.")
        if not self.futures:
            time.sleep(0.2)
            return []
        with contextlib.suppress(Exception):  # a time-out, or a cancellation that result() reports below
            wait(list(self.futures.values()), timeout=1, return_when="FIRST_COMPLETED")
        answers: list[tuple[str, Answer | Failure]] = []
        for run_id in [run_id for run_id, future in self.futures.items() if future.done()]:
            try:
                answers.append((run_id, self.futures.pop(run_id).result()))
            except KilledWorker:
                answers.append((run_id, Failure("Its worker died on every try. If memory ran out, lower --jobs.")))
            except Exception as error:
                answers.append((run_id, Failure(explain(error))))
        return answers


@contextlib.contextmanager
def _main_hidden() -> Iterator[None]:
    """Hide the caller's script, which a spawned worker would run again. Methods travel by value instead."""
    main = vars(sys.modules["__main__"])
    saved: dict[str, Any] = {key: main.pop(key) for key in ("__file__", "__spec__") if key in main}
    main["__spec__"] = None
    try:
        yield
    finally:
        main.update(saved)


@contextlib.contextmanager
def open_cluster(jobs: int, scheduler: str | None) -> Iterator[Cluster]:
    import dask
    from distributed import Client, LocalCluster

    quiet = {
        "distributed.admin.large-graph-warning-threshold": "4GB",
        "distributed.worker.daemon": False,  # lets a method start processes of its own
        "distributed.worker.profile.enabled": False,  # this and the next three watch Dask itself, on the runs' cores
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "5s",
        "distributed.admin.system-monitor.gil.enabled": False,
        "distributed.scheduler.worker-ttl": None,  # a long call into C holds the worker's heartbeat up
        "distributed.scheduler.allowed-failures": 2,
    }
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(quiet))
        if scheduler:
            try:
                client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS))
            except (OSError, ValueError):
                raise InputError(f"No Dask scheduler answers at {scheduler}. Start one or check the address.") from None
            cluster = Cluster(client)
            if not cluster.slots():
                logger.warning("The scheduler has no workers yet. Waiting for one.")
            yield cluster
            return
        gpus = gpu_count()
        if gpus and jobs > gpus:
            logger.warning("Running %d at a time: one run per GPU.", jobs := gpus)
        stack.enter_context(_main_hidden())
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", message="Port .* is already in use")
        local = LocalCluster(
            n_workers=jobs,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False},
            dashboard_address="127.0.0.1:0",
            memory_limit=0,  # mapped features count as a worker's memory, though the system can drop them at will
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(local)
        stack.callback(local.sync, _close_all, local)
        client = stack.enter_context(Client(local))
        client.run(_ignore_interrupts)
        client.run(gc.set_threshold, *gc.get_threshold())  # the command line's is high, which speeds up imports
        yield Cluster(client, jobs, gpus)


def _ignore_interrupts() -> None:
    """Ignore Ctrl-C, which reaches every process. The caller alone answers it, and ends the workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


async def _close_all(local: Any) -> None:
    """Kill the workers. They hold nothing worth keeping, and a busy one would delay the exit."""

    async def close(nanny: Any) -> None:
        # Not through a short time-out: if that passes before a large process is gone, older Dask waits for ever.
        pid, closing = nanny.pid, asyncio.ensure_future(nanny.close(timeout=60))
        await asyncio.wait([closing], timeout=0.4)
        if pid and not closing.done():
            with contextlib.suppress(psutil.Error):
                psutil.Process(pid).kill()
        await closing

    await asyncio.gather(*map(close, list(local.workers.values())), return_exceptions=True)
