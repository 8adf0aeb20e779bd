import numpy as np
from scipy.special import softmax

from sstc_bench import Method, Task
from sstc_bench.features import Inputs, unit
from sstc_bench.settings import Count, Positive, Range


class Centroids(Method):
    """Class means, moved by soft k-means over the unlabelled texts."""

    name = "centroids"
    rounds: Count = 5
    sharpness: Positive = 20.0

    search_space = {"rounds": Range(1, 20), "sharpness": Range(5.0, 100.0, log=True)}

    def fit(self, task: Task) -> None:
        self.inputs = Inputs(task)
        labeled = self.inputs(task.labeled.texts)
        sums = np.eye(len(task.classes))[task.labeled.labels].T @ labeled
        self.means = unit(sums)
        if len(task.unlabeled):  # a control run has no unlabelled texts
            pool = self.inputs(task.unlabeled.texts)
            for _ in range(self.rounds):
                self.means = unit(sums + self.shares(pool).T @ pool)

    def shares(self, vectors):
        return softmax(self.sharpness * unit(vectors) @ self.means.T, axis=1)

    def predict_proba(self, texts):
        return self.shares(self.inputs(texts))
