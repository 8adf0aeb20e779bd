"""Every method that reads frozen vectors, with its defaults, on vectors whose classes are known to be separable."""

import functools
import itertools

import numpy as np
import pytest
from sklearn.metrics import f1_score

from sstc_bench.method import Labeled, Task, Unlabeled
from sstc_bench.models.readers import Reader
from sstc_bench.plugins import registry
from sstc_bench.plugins.calling import controlled

READ_NO_VECTORS = {"majority", "zeroshot", "setfit", "tapt", "vampire", "deltatrain", "flitext", "salnet"}
READ_NO_VECTORS |= {"fewshot", "lgcotrain", "tfidf+svm", "tfidf+bsvm"}
KNOWN = {name: kind for name, kind in registry.discover().items() if kind.__module__.startswith("sstc_methods")}
METHODS = sorted(name for name, kind in KNOWN.items() if kind.listed and name not in READ_NO_VECTORS)
SHAPES = {2: (10, 2.2), 3: (10, 2.2), 100: (5, 5.0)}
"""For each number of classes: the labels of each, and how far its centre lies out."""
MUST_GAIN = {name: 2 for name in METHODS if name not in ("cotrain", "bert+svm")} | {"marginmatch": 3}
"""The number of classes on which a method must gain from the pool. With two, MarginMatch gains nothing."""
CASES = sorted({*itertools.product(METHODS, (2, 100)), *MUST_GAIN.items()})


class Clouds:
    """A Gaussian cloud of vectors for each class. The labelled rows come first, and the 500 test rows last."""

    def __init__(self, classes):
        (few, reach), random = SHAPES[classes], np.random.default_rng(0)
        self.classes, self.first = classes, few * classes
        self.labels = labels = np.arange(self.first + 1500) % classes
        centres = np.linalg.qr(random.normal(size=(128, 128)))[0][:classes] * reach
        # All lie to one side of the origin.
        self.vectors = np.float32(3 + centres[labels] + random.normal(size=(len(labels), 128)))
        shape = len(labels), 2
        words = np.where(random.random(shape) < 0.5, labels[:, None], random.integers(0, classes, shape))
        self.texts = [f"word{a} word{b} {classes}_{row}" for row, (a, b) in enumerate(words)]

    def predictions(self, name, profile, with_pool=True):
        rows = {text: row for row, text in enumerate(self.texts)}
        labeled = Labeled(self.texts[: self.first], self.labels[: self.first])
        pool = Unlabeled(self.texts[self.first : -500] if with_pool else [])
        with pytest.MonkeyPatch.context() as patch, controlled(0, 1):
            patch.setattr(Reader, "vectors", lambda _, some: self.vectors[[rows[text] for text in some]])
            method = KNOWN[name]().adopt(profile)
            method.fit(Task(list(map(str, range(self.classes))), labeled, pool, profile=profile))
            return method.predict_proba(self.texts[-500:]).argmax(1)

    def nearest_mean(self):
        centred = self.vectors - self.vectors.mean(0)
        sums = np.eye(self.classes)[self.labels[: self.first]].T @ centred[: self.first]
        return (centred[-500:] @ sums.T).argmax(1)


@functools.cache
def without_a_pool(classes, profile):
    return Clouds(classes).predictions("supervised", profile, with_pool=False)


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_no_method_collapses_and_unlabelled_text_helps(name, classes, quick):
    """The shared inputs learn from the pool too, so this holds a method to keeping that gain, not to adding one."""
    clouds = Clouds(classes)
    predicted, truth = clouds.predictions(name, quick), clouds.labels[-500:]
    ours, plain = (f1_score(truth, each, average="macro") for each in (predicted, clouds.nearest_mean()))
    assert np.bincount(predicted).max() < 500 * (1 / classes + 0.25)
    assert ours > plain - 0.15
    if MUST_GAIN.get(name) == classes:
        assert (predicted == truth).mean() > (without_a_pool(classes, quick) == truth).mean() + 0.02
