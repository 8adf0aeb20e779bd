"""How often each test marks two equally good methods, and how often it finds a true difference. All seeded.

The real predictions are of held-out AG News training rows. A pair's true difference is that over all its stored seeds
and texts; a draw of both, with replacement, is falsely marked if its interval misses that difference.
"""

import itertools
import tempfile
from dataclasses import replace

import numpy as np

from sstc_bench import load_dataset, plan
from sstc_bench.runs.execute import execute
from sstc_bench.stats.crossed import Crossed, contributions
from sstc_bench.stats.paired import ALPHA

SEEDS, TEXTS, METRICS = (3, 6, 20), (200, 1000, 5000), ("accuracy", "macro_f1")
DRAWS, STORED_SEEDS = 2000, 30


def synthetic(classes, skew, by_text, by_seed, lead=0.0):
    """A method is right where a sum of normal terms is high: the text's ease, its ease for this method, the seed's
    luck, and noise. The two methods are exchangeable, but for `lead`."""
    shares = 1 / np.arange(1, classes + 1) ** skew

    def draw(random, seeds, texts):
        truth, ease = random.choice(classes, texts, p=shares / shares.sum()), random.normal(0.8, 0.7, texts)
        lure = (truth + random.integers(1, classes, texts)) % classes  # what a text is mistaken for
        pair = []
        for own in (lead, 0.0):
            level = ease + own + by_text * random.normal(size=texts) + by_seed * random.normal(size=(seeds, 1))
            pair.append(np.where(level + 0.4 * random.standard_normal((seeds, texts), np.float32) > 0, truth, lure))
        return truth, *pair

    return draw, dict.fromkeys(METRICS, 0.0)


def real(methods, labels):
    corpus = load_dataset("ag_news").sampled(1500)
    runs = plan(methods, corpus, labels=labels, holdout=True, seeds=STORED_SEEDS, profile="quick", baseline=None)
    with tempfile.TemporaryDirectory() as out:
        records = execute(runs, out).records
    found = [records[run.id].predictions for run in runs]
    truth, predicted = found[0].label, np.stack([each.predicted for each in found])
    first, second = predicted[0::2], predicted[1::2]

    def draw(random, seeds, texts):
        rows = np.ix_(random.integers(STORED_SEEDS, size=seeds), columns := random.integers(len(truth), size=texts))
        return truth[columns], first[rows], second[rows]

    return draw, {metric: differences(metric, truth, first, second).mean() for metric in METRICS}


def differences(metric, truth, first, second):
    return contributions(metric, truth, first) - contributions(metric, truth, second)


def marked(draw, true, seeds, texts, draws):
    """Percentages, by test and metric."""
    random, found = np.random.default_rng([seeds, texts]), np.zeros((2, len(METRICS)))
    for _ in range(draws):
        sample = draw(random, seeds, texts)
        for m, metric in enumerate(METRICS):
            table = differences(metric, *sample) - true[metric]
            crossed = Crossed.of(table)
            by_seed = replace(crossed, of_texts=0.0)  # which is the t-test
            found[:, m] += [each.p is not None and each.p < ALPHA for each in (crossed, by_seed)]
    return 100 * found / draws


def measure():
    nulls = {
        "synthetic, seed noise only": lambda: synthetic(4, 0, 0.0, 0.15),
        "synthetic, right on different texts": lambda: synthetic(4, 0, 0.6, 0.0),
        "synthetic, both, 20 skewed classes": lambda: synthetic(20, 1, 0.6, 0.1),
        "real, selftrain and bert+svm, 10 labels": lambda: real("selftrain,bert+svm", 10),
        "real, tfidf+svm and bert+svm, 200 labels": lambda: real("tfidf+svm,bert+svm", 200),
    }
    sizes = list(itertools.product(SEEDS, TEXTS))
    for name, make in nulls.items():
        world = make()
        rates = np.array([marked(*world, seeds, texts, DRAWS) for seeds, texts in sizes])
        for (t, test), (m, metric) in itertools.product(enumerate(("crossed", "ttest")), enumerate(METRICS)):
            cells = " ".join(f"{rate:.1f}" for rate in rates[:, t, m])
            yield f"false marks %, {name}, {metric}, {test}: {cells} (seeds {SEEDS}, each with texts {TEXTS})"
    for seeds, texts in sizes:
        lead = 3 * np.sqrt(2 * (0.15**2 + 0.9 / texts) / seeds)  # about three standard errors
        crossed, ttest = marked(*synthetic(4, 0, 0.0, 0.15, lead), seeds, texts, DRAWS // 4)
        yield f"power %, seed noise only, {seeds} seeds, {texts} texts, {METRICS}: crossed {crossed}, ttest {ttest}"
