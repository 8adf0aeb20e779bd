"""Each featurizer with each classifier, trained on the labelled texts, as a method such as `tfidf+svm`."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from sstc_bench import Task
from sstc_bench.classifiers import CLASSIFIERS
from sstc_bench.features import FEATURIZERS
from sstc_bench.settings import Positive, Range
from sstc_bench.training import LearnerMethod

LISTED = ("tfidf+svm", "tfidf+bsvm", "bert+svm")


class Single(LearnerMethod):
    listed_as = ("FEATURIZER+CLASSIFIER", f"Any of {', '.join(FEATURIZERS)} with any of {', '.join(CLASSIFIERS)}.")
    several_labels = True

    model: str = ""
    """The featurizer's model, where it has one: a Hub name or a folder."""

    c: Positive = 1.0
    """Multiplies an SVM's C."""

    search_space = {"c": Range(0.03, 30.0, log=True)}

    def idle_settings(self) -> dict[str, str]:
        return {} if self.name.endswith("svm") else {"c": "it is no SVM"}

    @classmethod
    def settings_in_name(cls, name: str) -> dict[str, Any] | None:
        """Parse `featurizer:MODEL+classifier`."""
        featurizer, _, rest = name.partition(":")
        model, _, classifier = rest.rpartition("+")
        return {"model": model} if model and f"{featurizer}+{classifier}" == cls.name else None

    def specs(self) -> dict[str, Any]:
        featurizer, classifier = self.name.split("+")
        return {"classifier": (f"{featurizer}:{self.model}" if self.model else featurizer, classifier)}

    def fit(self, task: Task) -> None:
        learner = self.start(task)["classifier"]
        learner.classifier.hardness = self.c
        learner.fit(learner.features(task.labeled.texts), task.labeled.labels)

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        return self.learners["classifier"].predict_texts(texts)


def _single(featurizer: str, classifier: str) -> type[Single]:
    name, summary = f"{featurizer}+{classifier}", f"One classifier alone: {classifier} on the {featurizer} featurizer."
    body = {"name": name, "listed": name in LISTED, "__doc__": summary, "__module__": __name__}
    return type(f"{featurizer.title()}{classifier.title()}", (Single,), body)


SINGLES = {kind.__name__: kind for kind in itertools.starmap(_single, itertools.product(FEATURIZERS, CLASSIFIERS))}
globals().update(SINGLES)  # the registry finds methods among a module's globals
