"""Cross-validate on the labelled rows, and calibrate the model's confidence from the result."""

import copy
from dataclasses import replace

import numpy as np
import scipy

from sstc_bench import progress
from sstc_bench.labeling.rows import copy_numbers
from sstc_bench.method import Journal, Labeled, Method, Task, Unlabeled
from sstc_bench.plugins.calling import controlled
from sstc_bench.targets import Rule

SHARPNESS = (0.05, 20.0)
"""The range of the sharpness, which is 1 / temperature."""


def assign_folds(labeled: Labeled, folds: int, seed: int) -> np.ndarray:
    """Assign each text to a fold, stratified by class. Copies of a text get the same fold."""
    order = np.random.default_rng(seed).permutation(len(labeled))
    keys, dealt = copy_numbers(labeled.texts), dict[int, int]()
    for row in order[np.argsort(labeled.labels[order], kind="stable")]:
        dealt.setdefault(keys[row], len(dealt) % folds)
    return np.array([dealt[key] for key in keys])


def leave_out(method: Method, task: Task, folds: int, threads: int, fitted: Method | None = None) -> np.ndarray | None:
    """Return each labelled text's probabilities from a copy of the method that was trained without its label.

    Return None if some fold would leave fewer than two classes to train on. If there is a pool, a fold's texts join it,
    since the rows that the real model predicts are in its pool too.
    """
    texts, labels = np.array(task.labeled.texts, object), task.labeled.labels
    fold, found = assign_folds(task.labeled, folds, task.seed), np.zeros((len(labels), len(task.classes)))
    parts = [fold == k for k in np.unique(fold)]
    if any(len(set(labels[~held])) < 2 for held in parts):
        return None
    for done, held in enumerate(parts):
        progress.report("Cross-validating", done, len(parts))
        present = np.unique(labels[~held]) if method.needs_labels else np.arange(len(task.classes))
        labeled = Labeled(list(texts[~held]), np.searchsorted(present, labels[~held]))
        pool = Unlabeled([*task.unlabeled.texts, *texts[held]] if len(task.unlabeled) else [])
        classes, twin = [task.classes[c] for c in present], copy.deepcopy(method)
        if fitted:
            twin.reuse_work_of(fitted)
        with controlled(task.seed, threads):
            twin.fit(replace(task, classes=classes, labeled=labeled, unlabeled=pool, journal=Journal()))
            found[np.ix_(held, present)] = Rule().probabilities(twin, list(texts[held]), len(present))
    progress.report("Cross-validating", len(parts), len(parts))
    return found


def rescaled(found: np.ndarray, sharpness: float) -> np.ndarray:
    """Apply temperature scaling, which never changes which class comes first."""
    return scipy.special.softmax(sharpness * np.log(found.clip(min=1e-12)), axis=1)


def best_sharpness(found: np.ndarray, labels: np.ndarray) -> float:
    """Return the sharpness (1 / temperature) at which the mean confidence equals the accuracy.

    The accuracy is smoothed by Laplace's rule, so that it is never 100%.
    """
    accuracy = ((found.argmax(1) == labels).sum() + 1) / (len(labels) + 2)
    fit = scipy.optimize.minimize_scalar(
        lambda x: abs(rescaled(found, np.exp(x)).max(1).mean() - accuracy), bounds=np.log(SHARPNESS)
    )
    return float(np.exp(fit.x))
