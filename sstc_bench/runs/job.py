"""One run as a worker gets it: a method, a task and the test texts. The test labels are never sent."""

import copy
import functools
import importlib.metadata
import platform
import time
import traceback
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sstc_bench import __version__
from sstc_bench.data.corpus import NO_LABEL, Part
from sstc_bench.method import Journal, Labeled, Method, Task, Unlabeled
from sstc_bench.models import pretrained, usage
from sstc_bench.models.cuts import find_cuts, own_prefixes
from sstc_bench.models.precision import forcing
from sstc_bench.plugins import loading, sources
from sstc_bench.plugins.calling import controlled, explain
from sstc_bench.runs.run import Run
from sstc_bench.storage import cache
from sstc_bench.targets import target_of

WATCHED_TEXTS = 1000
PACKAGES = ("torch", "transformers", "scikit-learn", "numpy", "scipy")
_version = functools.cache(importlib.metadata.version)


@dataclass
class Job:
    id: str
    method: Method
    task: Task
    texts: list[str]
    threads: int = 1
    projected: list[str] = field(default_factory=list)
    helpers: sources.Sources = field(default_factory=dict)
    """The user's own files that the method imports, as they were when the run's ID was made."""
    models: dict[str, str] = field(default_factory=dict)
    """The revision of each pretrained model, as in the run's ID."""
    precision: str | None = None
    """The precision that SSTC_BENCH_PRECISION forced, if any."""


@dataclass
class Answer:
    """What a worker returns from a run that finished."""

    predicted: np.ndarray
    probabilities: np.ndarray
    journal: Journal
    seconds: float
    feature_seconds: float
    environment: dict[str, Any]
    vectors: np.ndarray | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    """The fields of the record about how texts were read: what was cut, any prefixes, and what was asked."""


@dataclass
class Failure:
    message: str
    traceback: str = ""


def watched_positions(test_size: int) -> np.ndarray:
    """Return the test texts on which curves and projections are measured; the same for every run."""
    return np.sort(np.random.default_rng(0).permutation(test_size)[:WATCHED_TEXTS])


def _commonest(run: Run) -> int:
    """Return the commonest class of the training file, without the rows that are scored."""
    labels, split = run.corpus.train.labels, run.split
    labels = np.delete(labels, split.test) if split.scored is run.corpus.train else labels
    return int(np.bincount(labels[labels != NO_LABEL]).argmax())


def make_job(run: Run, threads: int) -> Job:
    corpus, split = run.corpus, run.split

    def take(part: Part, rows: np.ndarray) -> Labeled:
        return Labeled([part.texts[row] for row in rows], corpus.target.truth(part.labels[rows]))

    labeled, pool = take(corpus.train, split.labeled), split.pool_texts(corpus)
    texts = [split.scored.texts[row] for row in split.test]
    watched = [texts[i] for i in watched_positions(len(texts))]
    task = Task(
        list(run.corpus.classes),
        labeled,
        Unlabeled(pool),
        take(corpus.dev_source, split.dev),
        run.seed,
        run.method.profile,
        _watched=watched if "curves" in run.extras else (),
        described=run.corpus.described,
        commonest=_commonest(run) if run.method.knows_commonest else None,
        paraphrases={name: corpus.paraphrases.of(name, [*labeled.texts, *pool]) for name in run.paraphrase_columns},
    )
    projected = watched if "projection" in run.extras else []
    identified = loading.helpers(type(run.method)), run.identity["models"], run.identity["forced_precision"]
    return Job(run.id, copy.deepcopy(run.method), task, texts, threads, projected, *identified)


def work(job: Job) -> Answer | Failure:
    """Fit the method and predict the test texts. Any error of the method is returned as a `Failure`."""
    checkpoint = cache.root() / "checkpoints" / f"{job.id}-{__version__}.pt"  # it pickles this version's classes
    task = replace(job.task, checkpoint=checkpoint)
    try:
        with (
            controlled(task.seed, job.threads),
            forcing(job.precision),
            pretrained.at_revisions(job.models),
            usage.recording() as used,
        ):
            sources.serve(job.helpers)
            start, filled = time.perf_counter(), cache.filling.seconds
            rule = target_of(task).fit(job.method, task)
            probabilities = rule.probabilities(job.method, job.texts, len(task.classes))
            filled = cache.filling.seconds - filled
            seconds = time.perf_counter() - start - filled
            vectors = job.method.represent(job.projected) if job.projected else None
            cuts = find_cuts(used, task.profile.reader, [*task.labeled.texts, *task.unlabeled.texts] or job.texts)
            prefixes = own_prefixes(used, task.profile.reader)
        checkpoint.unlink(missing_ok=True)
        reading = {"cuts": cuts, "prefixes": prefixes, "asked": used.asked}
        predicted, environment = rule.decide(job.method, probabilities), _environment(job, used)
        return Answer(predicted, probabilities, task.journal, seconds, filled, environment, vectors, reading)
    except (Exception, SystemExit) as error:
        return Failure(explain(error), traceback.format_exc())


def _environment(job: Job, used: usage.Usage) -> dict[str, Any]:
    from sstc_bench.models import hardware

    return {
        "device": hardware.device().type,
        "precision": used.precision,
        "threads": job.threads,
        "processor": hardware.processor(),
        "encoder_revision": used.revisions.get(job.task.profile.encoder),
        # Our own is not the installed one, since an editable install keeps the version that it was made with.
        "versions": {"python": platform.python_version(), "sstc-bench": __version__}
        | {package: _version(package) for package in PACKAGES},
    }
