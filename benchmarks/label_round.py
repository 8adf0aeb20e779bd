"""The CPU time of a further round of `label` on 5,000 texts, beside that of another installation.

SSTC_BENCH_RIVAL_PYTHON names the Python of that installation, such as the last release's. A first round fills the
cache, and is not timed.
"""

import os
import sys
import tempfile

import numpy as np
import pandas as pd

from benchmarks.command import usage_of
from sstc_bench import load_dataset

TEXTS, FIRST_LABELS, LATER_LABELS = 5000, 150, 250


def write_round(path, labels):
    corpus = load_dataset("stackoverflow")
    rows = np.random.default_rng(0).permutation(len(corpus.train.texts))[:TEXTS]
    names = [corpus.classes[c] for c in corpus.train.labels[rows[:labels]]] + [""] * (TEXTS - labels)
    pd.DataFrame({"text": [corpus.train.texts[row] for row in rows], "label": names}).to_csv(path, index=False)


def round_seconds(python, labels):
    with tempfile.TemporaryDirectory() as folder:
        write_round(source := f"{folder}/texts.csv", labels)
        return usage_of(python, ["label", source, "--out", f"{folder}/out.csv", "--random-labels"])[0]


def measure():
    rival, first = os.environ.get("SSTC_BENCH_RIVAL_PYTHON"), None
    for name, python in {**({"the rival": rival} if rival else {}), "ours": sys.executable}.items():
        round_seconds(python, FIRST_LABELS)
        seconds = round_seconds(python, LATER_LABELS)
        first = first or seconds
        yield f"{name}: {seconds:.1f} CPU seconds, {seconds / first:.2f} times the first"
