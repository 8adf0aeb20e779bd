"""Every method that reads frozen vectors, with its defaults, on vectors whose classes are known to be separable."""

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
SHAPES = {2: (10, 2.2), 100: (5, 5.0)}
"""For each number of classes: the labels of each, and how far its centre lies out."""


@pytest.mark.parametrize("classes", SHAPES)
@pytest.mark.parametrize("name", METHODS)
def test_no_method_collapses(name, classes, quick, monkeypatch):
    (few, reach), random = SHAPES[classes], np.random.default_rng(0)
    labels, first = np.arange(few * classes + 1500) % classes, few * classes
    centres = np.linalg.qr(random.normal(size=(128, 128)))[0][:classes] * reach
    vectors = np.float32(3 + centres[labels] + random.normal(size=(len(labels), 128)))  # all to one side of the origin
    words = np.where(
        random.random((len(labels), 2)) < 0.5, labels[:, None], random.integers(0, classes, (len(labels), 2))
    )
    texts = [f"word{a} word{b} {classes}_{row}" for row, (a, b) in enumerate(words)]
    rows = {text: row for row, text in enumerate(texts)}
    monkeypatch.setattr(Reader, "vectors", lambda _, some: vectors[[rows[text] for text in some]])

    labeled, pool = Labeled(texts[:first], labels[:first]), Unlabeled(texts[first:-500])
    with controlled(0, 1):
        (method := KNOWN[name]().adopt(quick)).fit(Task(list(map(str, range(classes))), labeled, pool, profile=quick))
        predicted = method.predict_proba(texts[-500:]).argmax(1)
    centred = vectors - vectors.mean(0)
    nearest_mean = (centred[-500:] @ np.eye(classes)[labels[:first]].T.dot(centred[:first]).T).argmax(1)
    ours, plain = (f1_score(labels[-500:], each, average="macro") for each in (predicted, nearest_mean))
    assert np.bincount(predicted).max() < 500 * (1 / classes + 0.25)
    assert ours > plain - 0.15
