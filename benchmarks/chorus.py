"""Chorus in `strong` with cached features: its time and memory as texts and labels grow, and its calibration.

As in `pile`, the larger piles are AG News texts made distinct by a number, with the originals' vectors plus noise.
"""

import resource
from unittest import mock

import numpy as np

from benchmarks.timing import seconds
from sstc_bench import load_dataset
from sstc_bench.features import ensemble, name_views, views
from sstc_bench.method import Labeled, Task, Unlabeled
from sstc_bench.plugins import registry
from sstc_bench.profiles import get_profile

SAMPLES = {"ag_news_small": 400, "imdb": 400, "dbpedia_small": 100, "tweet_emotion": 400}
SIZES = ((20_000, 40), (200_000, 40), (20_000, 1000), (20_000, 10_000))
"""Unlabelled and labelled texts."""
STRONG, CHORUS = get_profile("strong"), registry.discover()["chorus"]


def calibration(name):
    corpus = load_dataset(name).sampled(SAMPLES[name], total=3000)
    texts, labels, confidences, right = np.array(corpus.train.texts, object), corpus.train.labels, [], []
    for seed in range(2):
        order = np.random.default_rng(seed).permutation(len(labels))
        scored, rest = order[:300], order[300:]
        few = np.concatenate([rest[labels[rest] == c][:10] for c in range(len(corpus.classes))])
        labeled, pool = Labeled(list(texts[few]), labels[few]), Unlabeled(list(texts[np.setdiff1d(rest, few)]))
        (method := CHORUS()).fit(Task(corpus.classes, labeled, pool, profile=STRONG, described=corpus.described))
        found = method.predict_proba(list(texts[scored]))
        confidences += found.max(1).tolist()
        right += (found.argmax(1) == labels[scored]).tolist()
    return f"{name}: mean confidence {np.mean(confidences):.1%}, accuracy {np.mean(right):.1%}"


def growth():
    corpus, random = load_dataset("ag_news_small").sampled(400, total=3000), np.random.default_rng(0)
    usual = corpus.train.texts
    vectors, names = (
        dict(enumerate(views.encoder_vectors(usual, STRONG.readers))),
        name_views(usual, corpus.descriptions, STRONG),
    )

    def stand_in(real):
        def look_up(texts, *_):
            rows = [int(text.rpartition("\n")[2]) % len(usual) for text in texts]
            found = {name: values[rows] for name, values in real.items()}
            return {name: v + v.std() / 2 * random.standard_normal(v.shape, np.float32) for name, v in found.items()}

        return look_up

    def one_run(pool, labels):
        texts = [f"{usual[row % len(usual)]}\n{row}" for row in range(labels + pool + 7600)]
        labeled = Labeled(texts[:labels], corpus.train.labels[np.arange(labels) % len(usual)])
        task = Task(corpus.classes, labeled, Unlabeled(texts[labels:-7600]), profile=STRONG, described=corpus.described)
        (method := CHORUS()).fit(task)
        method.predict_proba(texts[-7600:])

    with (
        mock.patch.object(views, "encoder_vectors", lambda texts, _: list(stand_in(vectors)(texts).values())),
        mock.patch.object(ensemble, "name_views", stand_in(names)),
    ):
        times = [seconds(lambda size=size: one_run(*size)) for size in SIZES]
    for (pool, labels), time in zip(SIZES, times, strict=True):
        yield f"{pool:,} unlabelled and {labels:,} labelled texts: {time:.1f} s, {time / times[0]:.1f}x"
    yield f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"


def measure():
    yield from map(calibration, SAMPLES)
    yield from growth()
