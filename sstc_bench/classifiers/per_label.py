"""Classifiers for several labels per text. Labels are [texts, classes]: 1 applies, 0 does not, and -1 is unknown."""

import copy
from typing import Any

import numpy as np
import scipy

from sstc_bench.classifiers.estimators import Classifier

UNKNOWN = -1
ITERATIONS = 60


def fit_each(classifier: Classifier, features: Any, labels: np.ndarray) -> list[dict[str, Any]]:
    """Fit a copy of the classifier for each label, and return their states.

    A label with no example, or no counterexample, gets a constant.
    """
    states = []
    for applies in labels.T:
        rows, own = np.flatnonzero(applies != UNKNOWN), copy.copy(classifier)
        own.calibrates, own.state = False, {"constant": float(applies.max())}  # all labels are calibrated together
        if len(set(applies[rows])) > 1:
            own.fit(features[rows], applies[rows].astype(int))
        states.append(own.state)
    return states


def predict_each(classifier: Classifier, states: list[dict[str, Any]], features: Any) -> np.ndarray:
    found, own = np.zeros((features.shape[0], len(states))), copy.copy(classifier)
    for c, state in enumerate(states):
        own.state = state
        found[:, c] = state["constant"] if "constant" in state else own.predict_proba(features)[:, 1]
    return found


def balanced_regressions(features: Any, labels: np.ndarray, c: float, start: np.ndarray | None = None) -> np.ndarray:
    """Fit a class-balanced logistic regression for each label. Return [features + 1, classes], with the biases last.

    It is scikit-learn's `LogisticRegression(C=c, class_weight="balanced")` for each label. Solving them together
    reads the features once a step, and not once for each label.
    """
    yes, no = labels == 1, labels == 0
    weights = (yes | no).sum(0) / 2 * (yes / yes.sum(0).clip(1) + no / no.sum(0).clip(1))
    weights, totals = weights.astype(np.float32), weights.sum(0)
    shape = (features.shape[1] + 1, labels.shape[1])

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        solution = flat.reshape(shape)
        scores, penalised = linear_scores(features, solution), solution[:-1] / c
        losses = (weights * np.logaddexp(0, np.where(yes, -scores, scores))).sum(0, dtype=float)
        errors = weights * (scipy.special.expit(scores) - yes)
        slope = np.vstack([features.T @ errors + penalised, errors.sum(0)])
        return ((losses + (penalised * solution[:-1]).sum(0) / 2) / totals).sum(), (slope / totals).ravel()

    first, options = np.zeros(shape) if start is None else start, {"maxiter": ITERATIONS, "gtol": 1e-4, "maxcor": 5}
    return scipy.optimize.minimize(cost, first.ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(shape)


def linear_scores(features: Any, solution: np.ndarray) -> np.ndarray:
    solution = solution.astype(np.float32)
    return features @ solution[:-1] + solution[-1]
