"""A regression of several labels on the shared inputs, which starts from how well each label's name fits a text."""

from collections.abc import Sequence

import numpy as np
import scipy

from sstc_bench.classifiers import process
from sstc_bench.features.class_names import standard_of
from sstc_bench.features.inputs import Inputs
from sstc_bench.features.names import name_views
from sstc_bench.method import Task
from sstc_bench.profiles import Profile

SPREAD, CHUNK = 1.0, 4096
MOST_TEXTS = 2000
"""The scores of the labels' names are standardised on at most this many training texts."""


class NamedRegression:
    """One Gaussian process for all labels. Its mean is the names' scores, weighed by how well they fit the labels."""

    def __init__(self, task: Task, descriptions: Sequence[str]) -> None:
        """Fit it. With no `descriptions`, it is a kernel ridge regression."""
        self.inputs, self.descriptions = Inputs(task), list(descriptions)
        sample = [*task.labeled.texts, *task.unlabeled.texts][:MOST_TEXTS]
        self.standards = [standard_of(scores) for scores in self._name_scores(sample, task.profile)]

        views, guesses = [self.inputs(task.labeled.texts)], self._guesses(task.labeled.texts, task.profile)
        targets = process.centred_labels(task.labeled.labels, len(task.classes))
        guesses = guesses.reshape(-1, *targets.shape)
        weights = process.weigh(views, guesses, targets, SPREAD)
        residuals = targets - np.tensordot(weights.guesses, guesses, 1)
        (self.coefficients,), self.intercept, _ = process.regress(views, weights, residuals, np.ones(len(targets)))
        self.name_weights = weights.guesses

    def _name_scores(self, texts: Sequence[str], profile: Profile) -> list[np.ndarray]:
        found = name_views(texts, self.descriptions, profile) if self.descriptions else {}
        return [scores - scores.mean(1, keepdims=True) for scores in found.values()]

    def _guesses(self, texts: Sequence[str], profile: Profile) -> np.ndarray:
        pairs = zip(self._name_scores(texts, profile), self.standards, strict=True)
        return np.array([(scores - mean) * scale for scores, (mean, scale) in pairs])

    def __call__(self, texts: Sequence[str], profile: Profile) -> np.ndarray:
        """Return scores from 0 to 1, [texts, classes]. They only rank the texts; `fit_thresholds` calibrates them."""
        scores = np.zeros((len(texts), len(self.intercept))) + self.intercept
        for start in range(0, len(texts), CHUNK):
            chunk = texts[start : start + CHUNK]
            from_names = np.tensordot(self.name_weights, self._guesses(chunk, profile), 1)
            scores[start : start + CHUNK] += self.inputs(chunk) @ self.coefficients + from_names
        return scipy.special.expit(scores)
