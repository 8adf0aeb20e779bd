"""Judge class names as evidence: whether they are real words, whether the labels agree, and which texts they fit."""

import re
from collections.abc import Sequence

import numpy as np
import scipy

RIGHT_NAME_SCORE, RIGHT_NAME_ODDS = 0.7, 20
"""A text's expected score for its class's name if the name is right, and the prior odds that it is right."""
STAND_INS, LEAST_LEAD = 25, 0.7


def are_informative(descriptions: Sequence[str]) -> bool:
    """Return False for class names such as 0, 1, 2, or A, B, C, or LABEL_0, LABEL_1."""
    return len({tuple(re.findall(r"[^\W\d_]{2,}|[^\x00-\x7f]", each)) for each in descriptions}) > 1


def standard_of(scores: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each name's mean score, and the factor that gives the centred scores a standard deviation of 1."""
    spread = float((scores - scores.mean(0)).std())  # mere rounding if the encoder reads all names alike
    return scores.mean(0), 1 / spread if spread > 1e-4 else 0.0


def name_trust(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the probability that each class's name is right, from how its labelled texts score for that name.

    A text's score is normal with variance 1, about RIGHT_NAME_SCORE for a right name and about 0 for a wrong one.
    """
    evidence = RIGHT_NAME_SCORE * (scores[np.arange(len(labels)), labels] - RIGHT_NAME_SCORE / 2)
    return scipy.special.expit(np.log(RIGHT_NAME_ODDS) + np.bincount(labels, evidence, scores.shape[1]))


def clearest(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `count` rows for each class, those with the largest margin over all other classes; and their
    classes.

    Rows whose margin is far below their class's best are left out, since a rare class has few texts of its own.
    """
    best, second = np.sort(scores, axis=1)[:, [-1, -2]].T
    leads = scores - np.where(scores == best[:, None], second[:, None], best[:, None])
    rows = np.argsort(-leads, axis=0)[:count]
    leads = np.take_along_axis(leads, rows, 0)
    kept = (leads > LEAST_LEAD * leads[:2].mean(0)) | (np.arange(len(rows)) == 0)[:, None]
    return rows[kept], np.nonzero(kept)[1]


def stand_ins(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the pool that best fit the name of each class that has no label, and those classes."""
    texts, classes = scores.shape
    count = min(len(labels) // classes or STAND_INS, STAND_INS, texts // classes // 4)
    rows, named = clearest(scores, max(1, count))
    absent = ~np.isin(named, labels)
    return rows[absent], named[absent]
