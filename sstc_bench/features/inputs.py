"""The one vector of a text that every method on a frozen profile reads."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import scipy

from sstc_bench.classifiers import process
from sstc_bench.features.views import fit_views, list_views
from sstc_bench.method import Task
from sstc_bench.models.readers import Reader

SPREAD = 1.0
"""How far the labels are expected to move a view's log weight."""
TRUST = 0.5
"""The share of that move that is made. Weights that are best for a regression on few labels overshoot."""
WEIGHING_LABELS, CHUNK = 200, 8192


def input_width(readers: Sequence[Reader]) -> int:
    return sum(view.width for view in list_views(readers))


class Inputs:
    """The inputs that all methods on a profile share. Fit with `inputs = Inputs(task)`; then call `inputs(texts)`.

    The encoders' views and a lexical one are fitted on the training texts and weighed by the labels. Keep the object
    as an attribute of your method, and a saved model holds it.
    """

    def __init__(self, task: Task) -> None:
        self.readers = task.profile.readers
        self.views = fit_views([*task.labeled.texts, *task.unlabeled.texts], self.readers)
        listed = list_views(self.readers)
        self.widths = [view.width for view in listed]
        weights = np.array([view.weight for view in listed])
        if len(np.unique(task.labeled.labels)) > 1:
            weights = weights ** (1 - TRUST) * self._weigh(task, weights / weights.sum()) ** TRUST
        self.weights: list[float] = (weights / weights.sum()).tolist()

    def _weigh(self, task: Task, prior: np.ndarray) -> np.ndarray:
        """Return the views' weights under which the labels are most likely."""
        rows = np.random.default_rng(0).permutation(len(task.labeled))[:WEIGHING_LABELS]
        views = self.views([task.labeled.texts[row] for row in rows], self.readers)
        targets = process.centred_labels(task.labeled.labels[rows], len(task.classes))
        return process.weigh(list(views.values()), np.zeros((0, *targets.shape)), targets, SPREAD, prior).views

    def __deepcopy__(self, _: dict[int, object]) -> Self:
        return self  # it never changes once fitted, and its vocabulary is large

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return a vector of length 1 for each text."""
        vectors = np.zeros((len(texts), sum(self.widths)), np.float32)
        for start in range(0, len(texts), CHUNK):
            vectors[start : start + CHUNK] = self._join(self.views(texts[start : start + CHUNK], self.readers))
        return vectors

    def _join(self, views: dict[str, np.ndarray]) -> np.ndarray:
        """Set the views side by side, and rotate them so that each main direction is spread over all features.

        Otherwise dropout would remove whole directions, and Adam would learn the least as fast as the largest.
        """
        parts = zip(views.values(), self.weights, self.widths, strict=True)
        padded = [np.pad(weight**0.5 * view, [(0, 0), (0, width - view.shape[1])]) for view, weight, width in parts]
        return scipy.fft.dct(np.hstack(padded), type=4, norm="ortho")
