"""Probabilities from margins: a softmax whose one scale is fitted by cross-validation.

One number serves all classes, so a class with a single text needs no fold of its own.
"""

from typing import Any

import numpy as np
import scipy

FOLDS = 3
SCALES = (0.1, 30.0)
UNFITTED_SCALE = 4.0  # when no class has a second text to hold out


def margins(estimator: Any, features: Any) -> np.ndarray:
    scores = estimator.decision_function(features)
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores


def probabilities(estimator: Any, features: Any, scale: float) -> np.ndarray:
    return scipy.special.softmax(scale * margins(estimator, features), axis=1)


def log_loss(logits: np.ndarray, labels: np.ndarray) -> float:
    """Return the summed log loss. As in Platt's method, targets stop short of 1, so the best scale is finite."""
    rows, classes = logits.shape
    targets = np.full(logits.shape, 1 / (rows + 2) / (classes - 1))
    targets[np.arange(rows), labels] = (rows + 1) / (rows + 2)
    return float(-(targets * scipy.special.log_softmax(logits, axis=1)).sum())


def best_scale(scores: np.ndarray, labels: np.ndarray) -> float:
    return float(scipy.optimize.minimize_scalar(lambda scale: log_loss(scale * scores, labels), bounds=SCALES).x)


def cross_validated_scale(estimator: Any, features: Any, labels: np.ndarray) -> float:
    from sklearn.base import clone

    fold = np.empty(len(labels), int)
    fold[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % FOLDS
    fold[np.bincount(labels)[labels] == 1] = -1  # always trained on, so every fold knows every class
    scores, held = [], [np.flatnonzero(fold == k) for k in range(FOLDS) if k in fold]
    for rows in held:
        rest = np.setdiff1d(np.arange(len(labels)), rows)
        scores.append(margins(clone(estimator).fit(features[rest], labels[rest]), features[rows]))
    return best_scale(np.concatenate(scores), labels[np.concatenate(held)]) if held else UNFITTED_SCALE


def contrast(scores: np.ndarray) -> float:
    """Return the root mean variance of the scores within a row: how strongly they tell the classes apart."""
    return float(np.sqrt(scores.var(1).mean())) + 1e-9


def mean_confidence(logits: np.ndarray) -> float:
    return float(scipy.special.softmax(logits, axis=1).max(1).mean())


def scale_for(scores: np.ndarray, confidence: float) -> float:
    """Return the scale at which the likeliest class has that probability, on average."""
    found = scipy.optimize.minimize_scalar(
        lambda x: abs(mean_confidence(np.exp(x) * scores) - confidence), bounds=(-5, 5)
    )
    return float(np.exp(found.x))
