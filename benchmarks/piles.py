"""Piles of real texts as analysts have them: a table with the texts and, for scoring only, the truth."""

import functools

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from sstc_bench import load_dataset
from sstc_bench.features import embed
from sstc_bench.profiles import get_profile

PILES = ("ag_news_small", "dbpedia_small", "hwu64", "davidson")
QUICK, INTENTS = get_profile("quick"), 20


@functools.cache
def _rows(name):
    corpus = load_dataset(name)
    if name == "hwu64":
        return corpus, pd.Series(corpus.train.labels).isin(range(0, 3 * INTENTS, 3))
    return corpus.sampled(total=3000), None


def shuffled(name, random):
    """Return about 3,000 training texts of a corpus, in a random order. Of hwu64, they are those of 20 intents."""
    corpus, kept = _rows(name)
    rows = pd.DataFrame({"text": corpus.train.texts, "truth": np.array(corpus.classes)[corpus.train.labels]})
    return (rows if kept is None else rows[kept]).sample(frac=1, random_state=random, ignore_index=True)


def by_keyword(pile, random, most=10):
    """Mark up to `most` texts of each class that hold one of its most telling words."""
    present = CountVectorizer(binary=True, min_df=5).fit_transform(pile.text).toarray() > 0
    marked = np.zeros(len(pile), bool)
    for name in pile.truth.unique():
        own = (pile.truth == name).to_numpy()
        word = random.choice(np.argsort(present[own].sum(0) / (present.sum(0) + 5))[-3:])
        marked[np.flatnonzero(own & present[:, word])[:most]] = True
    return marked


def easiest(pile, most=5):
    """Mark the texts of each class of which a classifier that knows all labels is surest."""
    vectors = embed(pile.text.tolist(), QUICK)
    model = LogisticRegression().fit(vectors, pile.truth)
    sure = model.predict_proba(vectors)[pile.index, model.classes_.searchsorted(pile.truth)]
    return (pd.Series(sure).groupby(pile.truth).rank(method="first", ascending=False) <= most).to_numpy()


def new_classes(rows, random):
    """Mark the rows of a fifth of the classes. The largest class of a skewed pile is never new."""
    shares = rows.truth.value_counts(normalize=True)
    names = random.permutation(sorted(shares.index[shares.between(0.3 / len(shares), 0.5)]))
    return rows.truth.isin(names[: max(1, round(len(shares) / 5))])


def with_new_classes(known, new, size=500):
    """Return a file in which a fifth of the rows are of new classes."""
    return pd.concat([known[: size * 4 // 5].assign(new=False), new[: size // 5].assign(new=True)], ignore_index=True)


def with_changed_mix(rows, random, size=500):
    """Return a file in which the larger classes, which hold half of the rows or more, keep a fifth of their odds."""
    shares = rows.truth.value_counts(normalize=True)
    falling = rows.truth.isin(shares.index[: shares.cumsum().searchsorted(0.45) + 1])
    return rows[~falling | (random.random(len(rows)) < 0.2)][:size].reset_index(drop=True)
