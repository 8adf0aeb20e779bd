"""Each view with each classifier, trained on the labelled texts, as a method such as `tfidf+svm`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sstc_bench import Task
from sstc_methods.cotrain.classifiers import CLASSIFIERS
from sstc_methods.cotrain.learner import LearnerMethod
from sstc_methods.cotrain.views import VIEWS

LISTED = ("tfidf+svm", "tfidf+bsvm", "bert+svm")


class Single(LearnerMethod):
    model: str = ""
    """The view's model, where it has one: a Hub name or a folder."""

    def specs(self) -> dict[str, Any]:
        view, classifier = self.name.split("+")
        return {"classifier": (f"{view}:{self.model}" if self.model else view, classifier)}

    def fit(self, task: Task) -> None:
        learner = self.start(task)["classifier"]
        learner.fit(learner.features(task.labeled.texts), task.labeled.labels)

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        return self.learners["classifier"].predict_texts(texts)


def _single(view: str, classifier: str) -> type[Single]:
    name, summary = f"{view}+{classifier}", f"One classifier alone: {classifier} on the {view} view."
    body = {"name": name, "listed": name in LISTED, "__doc__": summary, "__module__": __package__}
    return type(f"{view.title()}{classifier.title()}", (Single,), body)


SINGLES = {kind.__name__: kind for kind in (_single(view, name) for view in VIEWS for name in CLASSIFIERS)}
