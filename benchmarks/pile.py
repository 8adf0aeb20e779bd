"""One quick run with 20,000 and with 200,000 unlabelled texts, features cached, each in a fresh process.

No corpus here has that many, so the pile is 3,000 AG News texts made distinct by a number, and their cached vectors are
the originals' plus noise. That serves for time and memory; no score is read.
"""

import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from unittest import mock

import numpy as np

from sstc_bench import load_dataset, plan
from sstc_bench.features import embed
from sstc_bench.method import Unlabeled
from sstc_bench.models.encoder import FrozenEncoder
from sstc_bench.models.readers import ABOUT
from sstc_bench.profiles import get_profile
from sstc_bench.runs.job import make_job, work
from sstc_bench.storage import cache

SIZES = (20_000, 200_000)


def corpus():
    return load_dataset("ag_news_small").sampled(test=500, total=3000)


def job_of(method, size):
    job = make_job(plan(method, corpus(), seeds=1, baseline=None, profile="quick")[0], 1)
    usual = job.task.unlabeled.texts
    pile = Unlabeled([f"{usual[row % len(usual)]}\n{row}" for row in range(size)])
    return replace(job, task=replace(job.task, unlabeled=pile))


def one_run(method, size):
    work(job_of(method, 200))  # imports
    answer = work(job_of(method, size))
    with open("/proc/self/status") as status:  # unlike getrusage's, this peak is not inherited from the parent
        return answer.seconds, next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1e6


def measure(methods=("pgpl", "protograph", "chorus", "cotrain", "labelspread")):
    profile, random, scored = get_profile("quick"), np.random.default_rng(0), job_of("pgpl", 1).texts
    texts = ["", *map(ABOUT.format, corpus().descriptions), *corpus().train.texts, *scored]
    real = dict(zip(texts, embed(texts, profile)[:, None], strict=True))

    def jittered(_, some, *__):
        vectors = [real[text] if text in real else real[text.rpartition("\n")[0]] for text in some]
        return [v + v.std() / 2 * random.standard_normal(v.shape, np.float32) for v in vectors]

    downloads = cache.root().absolute() / "downloads"
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, SSTC_BENCH_CACHE=scratch):
        os.symlink(downloads, f"{scratch}/downloads")
        with mock.patch.object(FrozenEncoder, "encode", jittered):
            embed(texts + job_of("pgpl", max(SIZES)).task.unlabeled.texts, profile)
        for method in methods:
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
                (few, low), (many, high) = processes.map(one_run, [method] * 2, SIZES)
            yield f"{method}: {few:.1f} s and {low:.1f} GB, then {many:.1f} s and {high:.1f} GB, {many / few:.1f}x"
