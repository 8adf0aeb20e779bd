"""Cross-validation on the labelled rows: how accurate the model will be, and how far to trust its confidence."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from sstc_bench import progress
from sstc_bench.labeling.model import rescaled
from sstc_bench.method import Journal, Labeled, Method, Task
from sstc_bench.runs.job import controlled, probabilities

SHARPNESS = (0.05, 20.0)


@dataclass(frozen=True)
class Estimate:
    accuracy: float
    low: float
    high: float
    """Wilson's 95% interval."""
    commonest: float
    """The accuracy of always naming the commonest class."""
    texts: int
    folds: int
    sharpness: float

    def __str__(self) -> str:
        return (
            f"Estimated accuracy: {self.accuracy:.1%} (95% interval {self.low:.1%} to {self.high:.1%}), by "
            f"{self.folds}-fold cross-validation on {self.texts:,} labelled texts.\n"
            f"Always naming the commonest class would get {self.commonest:.1%}. "
            "The estimate holds only if the labelled rows are a fair sample of the others."
        )


def assign_folds(labeled: Labeled, folds: int, seed: int) -> np.ndarray:
    """Each class is dealt round the folds, and copies of a text stay together."""
    order = np.random.default_rng(seed).permutation(len(labeled))
    keys, dealt = [" ".join(text.casefold().split()) for text in labeled.texts], dict[str, int]()
    for row in order[np.argsort(labeled.labels[order], kind="stable")]:
        dealt.setdefault(keys[row], len(dealt) % folds)
    return np.array([dealt[key] for key in keys])


def cross_validate(method: Method, task: Task, folds: int, threads: int) -> Estimate | None:
    """None if some fold would leave fewer than two classes to train on."""
    from scipy.stats import binomtest

    texts, labels = np.array(task.labeled.texts, object), task.labeled.labels
    fold, found = assign_folds(task.labeled, folds, task.seed), np.zeros((len(labels), len(task.classes)))
    parts = [fold == k for k in np.unique(fold)]
    if any(len(set(labels[~held])) < 2 for held in parts):
        return None
    for done, held in enumerate(parts):
        progress.report("Cross-validating", done, len(parts))
        present, numbers = np.unique(labels[~held], return_inverse=True)  # a class of one text is missing once
        classes, fitted = [task.classes[c] for c in present], copy.deepcopy(method)
        with controlled(task.seed, threads):
            fitted.fit(replace(task, classes=classes, labeled=Labeled(list(texts[~held]), numbers), journal=Journal()))
            found[np.ix_(held, present)] = probabilities(fitted, list(texts[held]), len(present))
    progress.report("Cross-validating", len(parts), len(parts))
    right = binomtest(int((found.argmax(1) == labels).sum()), len(labels))
    low, high = right.proportion_ci(method="wilson")
    commonest = np.bincount(labels).max() / len(labels)
    return Estimate(right.statistic, low, high, commonest, len(labels), len(parts), best_sharpness(found, labels))


def best_sharpness(found: np.ndarray, labels: np.ndarray) -> float:
    """The temperature at which mean confidence equals accuracy, by Laplace's rule so that it stays below 1."""
    from scipy.optimize import minimize_scalar

    accuracy = ((found.argmax(1) == labels).sum() + 1) / (len(labels) + 2)
    fit = minimize_scalar(lambda x: abs(rescaled(found, np.exp(x)).max(1).mean() - accuracy), bounds=np.log(SHARPNESS))
    return float(np.exp(fit.x))
