"""scikit-learn's self-training."""

import warnings
from typing import Any

import numpy as np
import scipy

from sstc_bench import Task
from sstc_bench.classifiers.per_label import UNKNOWN, balanced_regressions, linear_scores
from sstc_bench.settings import Count, Positive, Range, Rate
from sstc_bench.training import OneViewMethod


class SelfTraining(OneViewMethod):
    """Logistic regression that adds its confident guesses to its labels, with any featurizer (Yarowsky, 1995)."""

    name = "selftrain"
    version = 2
    several_labels = True
    citation = """@inproceedings{yarowsky1995unsupervised,
  author = {David Yarowsky},
  title = {Unsupervised Word Sense Disambiguation Rivaling Supervised Methods},
  booktitle = {Proceedings of ACL},
  year = {1995}
}"""

    threshold: Rate = 0.75
    """The confidence above which a text joins the labelled set."""
    rounds: Count = 10
    """The most rounds of labelling."""
    c: Positive = 10.0
    """The inverse strength of the regression's penalty."""

    search_space = {"threshold": Range(0.4, 0.95), "c": Range(1.0, 100.0, log=True), "rounds": Range(1, 15)}

    profile_defaults = {
        "quick": {"threshold": 0.75, "c": 10.0, "rounds": 10},
        "strong": {"threshold": 0.585, "c": 41.9, "rounds": 13},
    }

    def train(self, task: Task, features: Any, labels: np.ndarray) -> Any:
        from sklearn.dummy import DummyClassifier
        from sklearn.linear_model import LogisticRegression
        from sklearn.semi_supervised import SelfTrainingClassifier

        if task.several_labels:
            return self._train_each(task, features, labels)
        if len(self.present) == 1:
            return DummyClassifier().fit(features[:1], self.present)
        regression = LogisticRegression(C=self.c, class_weight="balanced", max_iter=500)
        model = SelfTrainingClassifier(regression, threshold=self.threshold, max_iter=self.rounds)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about having no unlabelled rows
            model.fit(features, labels)
        first = len(task.labeled)
        for number in range(1, model.n_iter_ + 1):
            rows = np.flatnonzero(model.labeled_iter_ == number)
            task.report_pseudo_labels(rows - first, model.transduction_[rows], number)
        return model.estimator_

    def _train_each(self, task: Task, features: Any, labels: np.ndarray) -> np.ndarray:
        """Do the same for each label, as a task of two classes. All are solved together."""
        first = len(task.labeled)
        solution = balanced_regressions(features[:first], labels[:first], self.c)
        for number in range(1, self.rounds + 1):
            found = self.predict_each(solution, features)
            if not (sure := (labels == UNKNOWN) & (np.maximum(found, 1 - found) > self.threshold)).any():
                break
            labels = np.where(sure, found > 0.5, labels)
            rows, classes = (sure & (found > 0.5))[first:].nonzero()
            task.report_pseudo_labels(rows, classes, number)
            solution = balanced_regressions(features, labels, self.c, solution)
        return solution

    def predict_each(self, estimator: np.ndarray, features: Any) -> np.ndarray:
        return scipy.special.expit(linear_scores(features, estimator))
