"""The frozen vector of a text that all methods on a profile share."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import scipy

from sstc_bench.classifiers import process
from sstc_bench.features.views import fit_views, list_views
from sstc_bench.method import Task
from sstc_bench.models.readers import Reader

SPREAD = 1.0
"""The standard deviation of the prior on each view's log weight."""
TRUST = 0.5
"""How far the weights move from their prior towards the best fit to the labels.

With few labels, that fit overshoots.
"""
WEIGHING_LABELS, CHUNK = 200, 8192


def input_width(readers: Sequence[Reader]) -> int:
    return sum(view.width for view in list_views(readers))


class Inputs:
    """The frozen vectors that the built-in methods read. Use them to compare with those methods on equal terms.

    A vector joins several views of a text: one from each encoder, and one from its words (LSA). Each view is reduced to
    its principal components on the training texts, and weighted by how well it predicts the labels. Keep the object as
    an attribute of your method, and a saved model will hold it.

    Args:
        task: The task to fit the views and their weights to.

    Examples:
        >>> import numpy as np
        >>> from sstc_bench.features import Inputs
        >>> from sstc_bench.method import Labeled, Task
        >>> from sstc_bench.profiles import get_profile
        >>> labeled = Labeled(["rain and wind", "garlic soup", "snow storm", "roast dinner"], np.array([0, 1, 0, 1]))
        >>> inputs = Inputs(Task(["weather", "cooking"], labeled, profile=get_profile("quick")))
        >>> np.linalg.norm(inputs(["rain today", "soup recipe"]), axis=1).round(2)
        array([1., 1.], dtype=float32)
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
        """Return an array with a vector of length 1 for each text.

        Args:
            texts: Any texts, whether or not they were in the task.
        """
        vectors = np.zeros((len(texts), sum(self.widths)), np.float32)
        for start in range(0, len(texts), CHUNK):
            vectors[start : start + CHUNK] = self._join(self.views(texts[start : start + CHUNK], self.readers))
        return vectors

    def _join(self, views: dict[str, np.ndarray]) -> np.ndarray:
        """Join the weighted views, and rotate the result so that each principal component is spread over all features.

        Otherwise dropout would remove whole components, and Adam would learn the smallest as fast as the largest.
        """
        parts = zip(views.values(), self.weights, self.widths, strict=True)
        padded = [np.pad(weight**0.5 * view, [(0, 0), (0, width - view.shape[1])]) for view, weight, width in parts]
        return scipy.fft.dct(np.hstack(padded), type=4, norm="ortho")
