"""Logistic regression in which every class counts the same, however few labels it has."""

import warnings

import numpy as np

ABSENT_BIAS = -10.0
"""The logit of a class that has no labelled text."""


def balanced(labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Rescale the rows' weights, `counts`, so that every class has the same sum and the total is unchanged."""
    shares = counts / np.bincount(labels, counts)[labels]
    return shares * counts.sum() / shares.sum()


def fit_logistic(
    vectors: np.ndarray, labels: np.ndarray, classes: int, c: float, counts: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights, [features, classes], and the bias. `c` is the inverse strength of the penalty.

    `counts` are the rows' weights within their class. A class with no label is never predicted.
    """
    from sklearn.linear_model import LogisticRegression

    present, weights, bias = np.unique(labels), np.zeros((vectors.shape[1], classes)), np.full(classes, ABSENT_BIAS)
    bias[present] = 0
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore"):  # about stopping early, or having many classes
            # With two classes scikit-learn fits one vector, the difference of our two, which doubles the penalty.
            fitted = LogisticRegression(C=c * (2 if len(present) == 2 else 1))
            fitted.fit(vectors, labels, balanced(labels, np.ones(len(labels)) if counts is None else counts))
        halves = np.array([-0.5, 0.5]) if len(present) == 2 else np.ones(len(present))
        weights[:, present], bias[present] = halves * fitted.coef_.T, halves * fitted.intercept_
    return weights, bias
