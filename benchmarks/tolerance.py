"""How far a run's score moves when only the arithmetic does, as on another processor: int8 against fp32."""

import tempfile

from sstc_bench import load_dataset, run
from sstc_bench.models.precision import forcing

CORPORA, METHODS = ("hwu64", "tweet_emotion"), "pgpl,selftrain,chorus"


def scores(corpus, precision):
    with forcing(precision), tempfile.TemporaryDirectory() as out:
        runs = run(METHODS, corpus, profile="quick", labels=10, seeds=3, holdout=True, out=out)
    return 100 * runs.set_index(["method", "seed"]).accuracy


def measure():
    for name in CORPORA:
        corpus = load_dataset(name).sampled(total=3000)
        gaps = scores(corpus, "int8") - scores(corpus, "fp32")
        single, mean = gaps.abs(), gaps.groupby("method").mean().abs().max()
        yield f"{name}: runs move by {single.median():.1f}, at most {single.max():.1f}; means by up to {mean:.1f}"
