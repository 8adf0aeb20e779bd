"""Several labels per text: the default's scores, its shares' intervals, its time, and the crossed test's false marks.

No test row is read.
"""

import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from benchmarks.timing import in_turn
from sstc_bench import label, load_dataset, plan
from sstc_bench.classifiers.per_label import balanced_regressions, linear_scores
from sstc_bench.features.inputs import Inputs
from sstc_bench.method import Labeled, Unlabeled
from sstc_bench.runs.job import make_job, work
from sstc_bench.stats.crossed import Crossed, contributions
from sstc_bench.stats.paired import ALPHA

CORPORA = ("nlupp_banking", "nlupp_hotels", "goemotions_multi", "brighter_spanish")
LABELS, SEEDS, DRAWS, PILE = 150, 6, 20, 700
METRICS = ("micro_f1", "macro_f1", "exact_match")


def scores(name):
    """Label random rows, not stratified ones. The rival gets the shared inputs, and its best C for each score."""
    corpus, found = load_dataset(name).sampled(total=4000), []
    for run in plan("chorus", corpus, labels="all", holdout=True, seeds=SEEDS, profile="quick", baseline=None):
        job, truth = make_job(run, 1), corpus.target.truth(corpus.train.labels[run.split.test])
        texts, labels = np.array(job.task.labeled.texts, object), job.task.labeled.labels
        rows, pool = np.split(np.random.default_rng(run.seed).permutation(len(texts)), [LABELS])
        job.task = replace(
            job.task, labeled=Labeled(list(texts[rows]), labels[rows]), unlabeled=Unlabeled(list(texts[pool]))
        )
        inputs = Inputs(job.task)
        solutions = (balanced_regressions(inputs(list(texts[rows])), labels[rows], c) for c in (0.3, 1, 3, 10, 100))
        rivals = [linear_scores(inputs(job.texts), solution) > 0 for solution in solutions]
        scored = [corpus.target.scores(truth, each.astype(np.int8)) for each in (work(job).predicted, *rivals)]
        found.append([[each[metric] for metric in METRICS[:2]] for each in scored])
    ours, *rivals = 100 * np.mean(found, axis=0)
    return "{}: micro / macro-F1 {:.1f} / {:.1f}; balanced logistic regressions {:.1f} / {:.1f}".format(
        name, *ours, *np.max(rivals, axis=0)
    )


def shares(name):
    corpus = load_dataset(name).sampled(total=4000)
    rows = np.random.default_rng(0).permutation(len(corpus.train.texts))[:PILE]
    truth, held, widths = corpus.target.truth(corpus.train.labels[rows]), [], []
    true, sets = pd.Series(truth.mean(0), corpus.classes), corpus.target.named(truth, corpus.classes)
    for draw in range(DRAWS):
        known = np.random.default_rng(draw).permutation(PILE) < LABELS
        cells = [own if is_known else None for own, is_known in zip(sets, known, strict=True)]
        pile = pd.DataFrame({"text": [corpus.train.texts[row] for row in rows], "label": cells})
        if (found := label(pile, random_labels=True, seed=draw, language=corpus.language).shares) is not None:
            held.append(true[found.index].between(found.low - 1e-9, found.high + 1e-9))
            widths.append((found.high - found.low).mean())
    held = pd.concat(held)
    return (
        f"{name}: {held.mean():.1%} of {len(held)} intervals hold the true share, in {len(widths)} of {DRAWS} draws; "
        f"{held.groupby(level=0).mean().min():.0%} for the worst label; mean width {100 * np.mean(widths):.1f} points"
    )


def time_of_fifty():
    """Both files have the same texts, of 50 intents. In one, every other intent brings the next one with it."""
    corpus = load_dataset("clinc150").sampled(total=3000)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(corpus.train.labels < 50))
    classes = corpus.train.labels[rows[:300]]
    files = [[";".join(corpus.classes[c : c + 1 + more * (1 - c % 2)]) for c in classes] for more in (0, 1)]
    table = pd.DataFrame({"text": [corpus.train.texts[row] for row in rows]})
    with tempfile.TemporaryDirectory() as folder:

        def command(labels, **flags):
            frame = table.assign(label=pd.Series(labels))
            return lambda _: label(frame, f"{folder}/out.csv", random_labels=True, review=30, force=True, **flags)

        one, several = in_turn([command(files[0]), command(files[1], separator=";")], 3)
    return (
        f"label on {len(rows)} rows: {one:.2f} s with 50 classes, {several:.2f} s with 50 labels, {several / one:.2f}x"
    )


def false_marks(seeds, texts, by_seed, draws=1000):
    """Two exchangeable methods, each better on its own texts, find 20 labels whose shares fall from 30% to 1.5%."""
    random, marked, shares = np.random.default_rng([seeds, texts]), np.zeros(len(METRICS)), 0.3 / np.arange(1, 21)
    for _ in range(draws):
        truth = random.random((texts, 20)) < shares
        level = 2.5 * truth + scipy.special.ndtri(shares) - 0.5 + 0.6 * random.normal(size=truth.shape)
        own = 0.4 * random.normal(size=(2, 1, texts, 20)) + by_seed * random.normal(size=(2, seeds, 1, 20))
        first, second = level + own + 0.4 * random.standard_normal((2, seeds, texts, 20), np.float32) > 0
        tests = (Crossed.of(contributions(m, truth, first) - contributions(m, truth, second)) for m in METRICS)
        marked += [test.p is not None and test.p < ALPHA for test in tests]
    return f"false marks %, {seeds} seeds, {texts} texts, seed noise {by_seed}, {METRICS}: {100 * marked / draws}"


def measure():
    yield from map(scores, CORPORA)
    yield from map(shares, CORPORA)
    yield time_of_fifty()
    for size in ((3, 200, 0.2), (6, 200, 0.0), (6, 200, 0.2), (6, 1000, 0.2)):
        yield false_marks(*size)
