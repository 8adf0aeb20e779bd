"""Choose the thresholds for several labels, in the same way for every method. docs/several-labels.md explains it."""

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from sstc_bench import progress
from sstc_bench.errors import ContractError, TooFewError
from sstc_bench.method import Journal, Labeled, Method, Task, Unlabeled
from sstc_bench.targets.rules import Thresholds, log_odds

FOLDS, FEWEST_LABELED = 3, 10
FEWEST_REFERENCE, MOST_REFERENCE = 30, 1000
"""The least and the greatest number of unlabelled texts on which a model's scores are standardised."""


class Scores(NamedTuple):
    """A fitted model's scores on unlabelled texts, from which its other scores are standardised."""

    reference: np.ndarray
    """Its log odds for texts whose labels it did not see."""
    labels: np.ndarray
    """The labels that it learned."""

    def terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the slopes and intercepts, [classes, 5], that turn a score into the calibration's five inputs.

        The inputs are: the centred score on a scale that all labels share; the same on its label's own scale; that
        times the log odds of the label's frequency; those log odds; and 1.
        """
        spreads = self.reference.std(0)
        shared = spreads.mean() + 1e-9
        own, odds = (
            1 / (spreads + 0.1 * shared),
            scipy.special.logit((self.labels.sum(0) + 0.5) / (len(self.labels) + 1)),
        )
        zero = np.zeros_like(odds)
        slopes = np.column_stack([zero + 1 / shared, own, own * (odds - odds.mean()), zero, zero])
        constants = np.column_stack([zero, zero, zero, odds - odds.mean(), zero + 1])
        return slopes, constants - self.reference.mean(0)[:, None] * slopes

    def inputs(self, scores: np.ndarray) -> np.ndarray:
        slopes, intercepts = self.terms()
        return scores[:, :, None] * slopes + intercepts


def fit_thresholds(
    method: Method, task: Task, folds: int = 0, predicts_pool: bool = False
) -> tuple[Thresholds, np.ndarray | None]:
    """Fit the method and its thresholds. Also return the labelled texts' cross-validated probabilities.

    If `folds` is 0, FOLDS are used, except that a method with thresholds of its own is not cross-validated.

    A method that pseudo-labels is far surer of its pool than of new texts. So the left-out texts are treated as those
    that will be predicted: they join the pool only if `predicts_pool`.
    """
    labels, classes = task.labeled.labels, len(task.classes)
    if len(set(task.labeled.texts)) < FEWEST_LABELED:
        raise TooFewError(f"Thresholds for several labels need {FEWEST_LABELED} or more labelled texts. Give more.")
    unfitted = copy.deepcopy(method)
    method.fit(task)
    rows = np.random.default_rng(0).permutation(len(task.unlabeled))[:MOST_REFERENCE]
    reference = [task.unlabeled.texts[row] for row in rows] if len(rows) >= FEWEST_REFERENCE else []

    if (own := method.own_thresholds()) is not None:
        if np.shape(own) != (classes,):
            raise ContractError(f"{type(method).__name__}.own_thresholds must return a number for each label.")
        rule = Thresholds.uncalibrated(own)
        if not folds:
            return rule, None
        return rule, rule.calibrated(_leave_out(unfitted, method, task, folds, [], predicts_pool)[0])

    left_out, by_fold = _leave_out(unfitted, method, task, folds or FOLDS, reference, predicts_pool)
    inputs = np.zeros((*labels.shape, 5))
    for held, scores in by_fold:
        inputs[held] = Scores(scores if reference else left_out, labels[~held]).inputs(left_out[held])
    weights = _logistic(inputs.reshape(-1, 5), labels.ravel())
    whole = Scores(log_odds(method, reference, classes) if reference else left_out, labels)
    slopes, intercepts = (terms @ weights for terms in whole.terms())
    calibrated = scipy.special.expit(inputs @ weights)
    on_pool = scipy.special.expit(whole.reference * slopes + intercepts)
    threshold = best_threshold(on_pool if predicts_pool else calibrated)
    task.note(threshold=round(threshold, 4))
    return Thresholds(slopes.tolist(), intercepts.tolist(), [threshold] * classes), calibrated


def best_threshold(probabilities: np.ndarray) -> float:
    """Return the threshold that maximises the expected micro-F1. It is half of that F1 (Lipton and others, 2014)."""
    hits = np.sort(probabilities.ravel())[::-1].cumsum()
    return float((hits / (hits[-1] + np.arange(1, len(hits) + 1))).max())


def rarest_labels(labels: np.ndarray) -> np.ndarray:
    """Return each text's rarest label, or one past the last for a text with none."""
    return np.where(labels.any(1), np.where(labels, labels.sum(0), np.inf).argmin(1), labels.shape[1])


def _leave_out(
    unfitted: Method, fitted: Method, task: Task, folds: int, reference: list[str], join_pool: bool
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """Return the left-out log odds; and for each fold its rows, and its model's log odds for the reference texts."""
    texts, labels = np.array(task.labeled.texts, object), task.labeled.labels
    order, dealt = np.random.default_rng(task.seed).permutation(len(texts)), dict[str, int]()
    for row in order[np.argsort(rarest_labels(labels)[order], kind="stable")]:
        dealt.setdefault(texts[row], len(dealt) % folds)
    fold, left_out, by_fold = np.array([dealt[text] for text in texts]), np.zeros(labels.shape), []
    for done, held in enumerate(parts := [fold == k for k in np.unique(fold)]):
        progress.report("Cross-validating", done, len(parts))
        labeled = Labeled(list(texts[~held]), labels[~held])
        pool = Unlabeled([*task.unlabeled.texts, *(texts[held] if join_pool and len(task.unlabeled) else [])])
        twin = copy.deepcopy(unfitted)
        twin.reuse_work_of(fitted)
        twin.fit(replace(task, labeled=labeled, unlabeled=pool, journal=Journal(), checkpoint=None))
        scores = log_odds(twin, [*texts[held], *reference], len(task.classes))
        left_out[held] = scores[: held.sum()]
        by_fold.append((held, scores[held.sum() :]))
    progress.report("Cross-validating", len(parts), len(parts))
    return left_out, by_fold


def _logistic(inputs: np.ndarray, applies: np.ndarray) -> np.ndarray:
    """Fit one logistic regression for all labels.

    Two made-up rows act as a prior that a high score means the label applies.
    """
    from sklearn.linear_model import LogisticRegression

    made_up = [[3, 3, 0, 0], [0, 0, 0, 0]]
    model = LogisticRegression(solver="newton-cholesky").fit(
        np.vstack([inputs[:, :-1], made_up]), np.append(applies, [1, 0])
    )
    return np.append(model.coef_[0], model.intercept_)
