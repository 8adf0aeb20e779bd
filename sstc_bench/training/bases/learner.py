"""A featurizer joined to a classifier, and the base of the methods that are made of such pairs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sstc_bench.classifiers import make_classifier
from sstc_bench.classifiers.per_label import fit_each, predict_each
from sstc_bench.errors import InputError, require
from sstc_bench.features.featurizers import FEATURIZERS, make_view
from sstc_bench.method import Method, Task
from sstc_bench.profiles import Profile

CHUNK = 4096


class Learner:
    """A featurizer and the classifier that is trained on its vectors, named together as in `tfidf+svm`."""

    def __init__(self, spec: Any, profile: Profile) -> None:
        parts = spec.rsplit("+", 1) if isinstance(spec, str) else spec
        if not isinstance(parts, list | tuple) or len(parts) != 2:
            raise InputError(f"{spec!r} is not a featurizer and a classifier. Join them with +, as in tfidf+svm.")
        self.featurizer, self.classifier = make_view(parts[0], profile), make_classifier(parts[1])
        if self.classifier.reads_tokens and not self.featurizer.has_tokens:
            able = " or ".join(f"{name}+cnn" for name, kind in FEATURIZERS.items() if kind.has_tokens)
            raise InputError(
                f"cnn reads a vector per token, and the featurizer {self.featurizer.name} has one per text. "
                f"Use {able}, or another classifier such as {self.featurizer.name}+svm."
            )

    def __str__(self) -> str:
        return f"{self.featurizer}+{self.classifier.name}"

    def check(self) -> None:
        if self.classifier.needs:
            package, extra = self.classifier.needs
            require(package, extra, f"The classifier {self.classifier.name}")
        self.featurizer.check()

    def start(self, task: Task) -> None:
        self.classes, self.classifier.seed = len(task.classes), task.seed
        self.featurizer.fit_to(task)

    def features(self, texts: Sequence[str]) -> Any:
        """Return the texts' features, in a form that a list of row numbers can index."""
        if self.classifier.reads_tokens:
            return np.fromiter(self.featurizer.tokens(texts), object, len(texts))
        return self.featurizer.vectors(texts)

    def fit(self, features: Any, labels: np.ndarray, warm: bool = False) -> None:
        """Fit the classifier, on the classes that are present, renumbered from 0.

        With several labels per text, one classifier is fitted for each label. `warm` continues from the last fit.
        """
        if labels.ndim == 2:
            self.present = np.arange(self.classes)
            self.classifier.state = {"per_label": fit_each(self.classifier, features, labels)}
            return
        self.present, numbers = np.unique(labels, return_inverse=True)
        if len(self.present) > 1:
            (self.classifier.refit if warm else self.classifier.fit)(features, numbers)

    @property
    def is_per_label(self) -> bool:
        return "per_label" in self.classifier.state

    def predict(self, features: Any) -> np.ndarray:
        if self.is_per_label:
            return predict_each(self.classifier, self.classifier.state["per_label"], features)
        probabilities = np.zeros((features.shape[0], self.classes))
        probabilities[:, self.present] = self.classifier.predict_proba(features) if len(self.present) > 1 else 1
        return probabilities

    def predict_texts(self, texts: Sequence[str]) -> np.ndarray:
        parts = [self.predict(self.features(texts[i : i + CHUNK])) for i in range(0, len(texts), CHUNK)]
        return np.concatenate([np.zeros((0, self.classes)), *parts])

    def get_state(self) -> dict[str, Any]:
        parts = {"view": self.featurizer.state, "classifier": self.classifier.state}
        return {"classes": self.classes, "present": self.present, **parts}

    def set_state(self, state: dict[str, Any]) -> None:
        self.classes, self.present = state["classes"], state["present"]
        self.featurizer.state, self.classifier.state = state["view"], state["classifier"]


class LearnerMethod(Method):
    """A method made of `Learner`s. A subclass names them in `specs`, and gets them, ready to fit, from `start`."""

    saved_types = ("xgboost.core.Booster", "xgboost.sklearn.XGBClassifier")

    def specs(self) -> dict[str, Any]:
        """Return each pair by its role: `featurizer+classifier`, or a tuple of names or scikit-learn objects."""
        raise NotImplementedError

    @cached_property
    def learners(self) -> dict[str, Learner]:
        return self._build()

    def _build(self) -> dict[str, Learner]:
        return {name: Learner(spec, self.profile) for name, spec in self.specs().items()}

    def start(self, task: Task) -> dict[str, Learner]:
        """Build new learners, and fit their featurizers on the training texts."""
        self.learners = self.adopt(task.profile)._build()
        for learner in self.learners.values():
            learner.start(task)
        return self.learners

    def prepare(self) -> None:
        for learner in self._build().values():
            learner.check()

    def describe(self) -> dict[str, str]:
        return {name: str(learner) for name, learner in self._build().items()}

    def resources(self) -> dict[str, str]:
        return {name: found for name, learner in self._build().items() if (found := learner.featurizer.identity())}

    def pretrained_models(self) -> list[str]:
        return [name for learner in self._build().values() for name in learner.featurizer.pretrained_models()]

    def get_state(self) -> dict[str, Any]:
        return {name: learner.get_state() for name, learner in self.learners.items()}

    def set_state(self, state: dict[str, Any]) -> None:
        for name, learner in self.learners.items():
            learner.set_state(state[name])
