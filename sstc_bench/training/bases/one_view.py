"""The base of methods that hand the vectors of all training texts to a semi-supervised scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sstc_bench.features.featurizers import make_view
from sstc_bench.method import Method, Task


class OneViewMethod(Method):
    view: Any = "inputs"
    """How texts become vectors: `NAME` or `NAME:MODEL` as in co-training, or from Python a transformer."""

    def train(self, task: Task, features: Any, labels: np.ndarray) -> Any:
        """Return a fitted estimator. The labelled rows come first; the others have the label -1."""
        raise NotImplementedError

    def predict_each(self, estimator: Any, features: Any) -> np.ndarray:
        """Return [texts, classes] where a text has several labels. `train` then gets labels of that shape."""
        return np.asarray(estimator.predict_proba(features))

    def fit(self, task: Task) -> None:
        featurizer = make_view(self.view, self.adopt(task.profile).profile)
        featurizer.fit_to(task)
        self.view_state, self.classes = featurizer.state, len(task.classes)
        self.present = np.zeros(0, int) if task.several_labels else np.unique(task.labeled.labels)
        unknown = np.full((len(task.unlabeled), *task.labeled.labels.shape[1:]), -1)
        labels = np.concatenate([task.labeled.labels, unknown])
        self.estimator = self.train(task, featurizer.vectors(task.labeled.texts + task.unlabeled.texts), labels)

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        featurizer, scores = make_view(self.view, self.profile), np.zeros((len(texts), self.classes))
        featurizer.state = self.view_state
        if not len(self.present):
            return self.predict_each(self.estimator, featurizer.vectors(texts))
        with np.errstate(invalid="ignore"):  # if no label reached a text's neighbours, all classes are equally likely
            scores[:, self.present] = np.nan_to_num(self.estimator.predict_proba(featurizer.vectors(texts))) + 1e-12
        return scores / scores.sum(1, keepdims=True)

    def prepare(self) -> None:
        make_view(self.view, self.profile).check()

    def describe(self) -> dict[str, str]:
        return {"view": str(make_view(self.view, self.profile))}

    def resources(self) -> dict[str, str]:
        return {"view": make_view(self.view, self.profile).identity()}

    def pretrained_models(self) -> list[str]:
        return make_view(self.view, self.profile).pretrained_models()
