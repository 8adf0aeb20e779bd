"""What a teacher adds in `quick`, at 10 labels per class: accuracy on held-out training rows, over three seeds.

The simulated teachers answer for 500 training texts, rightly 90% of the time or at random.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from sstc_bench import load_dataset, run

CORPORA, ASKED = ("tweet_emotion", "sst5"), 500
MODEL = "google/flan-t5-base"


def simulate(corpus, right, path):
    random, classes = np.random.default_rng(0), len(corpus.classes)
    truth = corpus.train.labels
    wrong = (truth + random.integers(1, classes, len(truth))) % classes
    answers = np.where(random.random(len(truth)) < (right or 1 / classes), truth, wrong)
    pd.DataFrame({"text": corpus.train.texts, "label": np.array(corpus.classes)[answers]}).to_csv(path, index=False)
    return str(path)


def measure():
    for name in CORPORA:
        corpus = load_dataset(name).sampled(total=3000)
        with tempfile.TemporaryDirectory() as out:
            teachers = {"none": "", "90% right": simulate(corpus, 0.9, Path(out, "good.csv"))}
            teachers["random"] = simulate(corpus, None, Path(out, "random.csv"))
            for kind, teacher in (teachers | {MODEL: MODEL}).items():
                settings = {"all.teacher": teacher, "lgcotrain.teacher_texts": ASKED} | (
                    {"all.teacher_texts": ASKED} if teacher else {}
                )
                runs = run(
                    "chorus,lgcotrain",
                    corpus,
                    profile="quick",
                    labels=10,
                    seeds=3,
                    holdout=True,
                    settings=settings,
                    baseline=None,
                    out=out,
                )
                means = runs.groupby("method").accuracy.mean()
                yield f"{name}, teacher {kind}: chorus {means.chorus:.1%}, lgcotrain {means.lgcotrain:.1%}"
