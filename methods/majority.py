"""The constant guess, which any useful classifier must beat."""

from collections.abc import Sequence

import numpy as np

from sstc_bench import Method, Task

DOUBT = 1e-3


class Majority(Method):
    """Always names the commonest class of the training file, and reads no text."""

    name = "majority"
    knows_commonest = True

    def pretrained_models(self) -> list[str]:
        return []

    def fit(self, task: Task) -> None:
        self.adopt(task.profile)
        counts = np.bincount(task.labeled.labels, minlength=len(task.classes))
        self.guess = counts / counts.sum()
        if task.commonest is not None:  # with equal labels per class, the labels cannot show which class is commonest
            self.guess[task.commonest] = self.guess.max() + DOUBT
            self.guess /= self.guess.sum()

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        return np.tile(self.guess, (len(texts), 1))
