"""Cross-validation on the labelled rows: how accurate the model will be, and how far to trust its confidence."""

import copy
from dataclasses import dataclass, replace

import numpy as np
import scipy

from sstc_bench import progress
from sstc_bench.method import Journal, Labeled, Method, Task, Unlabeled
from sstc_bench.plugins.calling import checked_probabilities, controlled

SHARPNESS = (0.05, 20.0)
FEWEST = 4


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
    covers: str = "the other rows"

    def moved(self, before: float, after: float) -> "Estimate":
        """Rescale the error rate as from accuracy `before` to `after`. The interval spans the old and the new."""
        ratio = (1 - after) / max(1 - before, 1e-9)
        accuracy, low, high = (max(0.0, 1 - ratio * (1 - each)) for each in (self.accuracy, self.low, self.high))
        return replace(self, accuracy=accuracy, low=min(low, self.low), high=max(high, self.high))

    def __str__(self) -> str:
        return (
            f"Estimated accuracy: {self.accuracy:.1%} (95% interval {self.low:.1%} to {self.high:.1%}), by "
            f"{self.folds}-fold cross-validation on {self.texts:,} labelled texts.\n"
            f"Always naming the commonest class would get {self.commonest:.1%}. "
            f"The estimate covers {self.covers}, and holds only if those labelled texts are a fair sample of them."
        )


@dataclass(frozen=True)
class LeftOut:
    """Each labelled text's probabilities from a model that did not see its label."""

    found: np.ndarray
    labels: np.ndarray
    folds: int
    testable: np.ndarray
    """False for a text whose class has no other, which no model could have got right."""

    @property
    def right(self) -> np.ndarray:
        return self.found.argmax(1) == self.labels

    def estimate(self, fair: np.ndarray) -> Estimate | None:
        """Estimate accuracy from the testable `fair` texts. Return None if they are too few, or a minority."""
        rows = fair & self.testable
        if rows.sum() < max(FEWEST, fair.sum() / 2):
            return None
        right = scipy.stats.binomtest(int(self.right[rows].sum()), int(rows.sum()))
        low, high = map(float, right.proportion_ci(method="wilson"))
        commonest = float(np.bincount(self.labels[rows]).max() / rows.sum())
        sharpness = best_sharpness(self.found[rows], self.labels[rows])
        return Estimate(float(right.statistic), low, high, commonest, right.n, self.folds, sharpness)


def assign_folds(labeled: Labeled, folds: int, seed: int) -> np.ndarray:
    """Deal each class round the folds. Copies of a text stay together."""
    order = np.random.default_rng(seed).permutation(len(labeled))
    keys, dealt = [" ".join(text.casefold().split()) for text in labeled.texts], dict[str, int]()
    for row in order[np.argsort(labeled.labels[order], kind="stable")]:
        dealt.setdefault(keys[row], len(dealt) % folds)
    return np.array([dealt[key] for key in keys])


def leave_out(method: Method, task: Task, folds: int, threads: int, fitted: Method | None = None) -> LeftOut | None:
    """Cross-validate an unfitted method. Return None if some fold would leave fewer than two classes to train on.

    Where there is a pool, a fold's texts join it, as the rows that are to be labelled are in it.
    """
    texts, labels = np.array(task.labeled.texts, object), task.labeled.labels
    fold, found = assign_folds(task.labeled, folds, task.seed), np.zeros((len(labels), len(task.classes)))
    parts, testable = [fold == k for k in np.unique(fold)], np.zeros(len(labels), bool)
    for held in parts:
        testable[held] = np.isin(labels[held], labels[~held])
    if not testable.any() or any(len(set(labels[~held])) < 2 for held in parts):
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
            found[np.ix_(held, present)] = checked_probabilities(twin, list(texts[held]), len(present))
    progress.report("Cross-validating", len(parts), len(parts))
    return LeftOut(found, labels, len(parts), testable)


def rescaled(found: np.ndarray, sharpness: float) -> np.ndarray:
    """Apply temperature scaling, which never changes which class comes first."""
    return scipy.special.softmax(sharpness * np.log(found.clip(min=1e-12)), axis=1)


def best_sharpness(found: np.ndarray, labels: np.ndarray) -> float:
    """Return the temperature at which mean confidence equals accuracy, by Laplace's rule so that it stays below 1."""
    accuracy = ((found.argmax(1) == labels).sum() + 1) / (len(labels) + 2)
    fit = scipy.optimize.minimize_scalar(
        lambda x: abs(rescaled(found, np.exp(x)).max(1).mean() - accuracy), bounds=np.log(SHARPNESS)
    )
    return float(np.exp(fit.x))
