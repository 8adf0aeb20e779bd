"""SetFit (Tunstall et al., 2022): tune the encoder on pairs of labelled texts, then fit logistic regression."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sstc_bench import Method, Task
from sstc_bench.errors import require
from sstc_bench.features import check_encoder, unit
from sstc_bench.settings import Positive, Range, Size


def sample_pairs(labels: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Draw `count` pairs of rows, alternately of the same class and of two classes. Every class is equally likely."""
    members = [np.flatnonzero(labels == c) for c in np.unique(labels)]
    pairs = []
    for number in range(count):
        first, second = (members[c] for c in random.choice(len(members), 2, replace=len(members) < 2))
        same = random.choice(first, 2, replace=len(first) < 2)
        pairs.append((same[0], random.choice(second) if number % 2 else same[1]))
    return np.array(pairs)


class SetFit(Method):
    """Tunes the whole encoder on same-class and different-class pairs; no unlabelled text (Tunstall et al., 2022)."""

    name = "setfit"
    citation = """@article{tunstall2022efficient,
  author = {Lewis Tunstall and Nils Reimers and Unso Eun Seo Jo and others},
  title = {Efficient Few-Shot Learning Without Prompts},
  journal = {arXiv:2209.11055},
  year = {2022}
}"""

    steps: Size = 50
    """Updates of the encoder."""
    batch: Size = 16
    """Pairs in a step."""
    learning_rate: Positive = 2e-5
    """The encoder's learning rate."""
    c: Positive = 10.0
    """The inverse strength of the regression's penalty."""

    search_space = {"learning_rate": Range(5e-6, 1e-4, log=True), "c": Range(1.0, 100.0, log=True)}

    brief = {"steps": 2, "batch": 4}

    def prepare(self) -> None:
        for module in ("sentence_transformers", "datasets", "accelerate"):
            require(module, "setfit", "setfit")
        check_encoder(self.profile)

    def describe(self) -> dict[str, str]:
        return {"trains": "every layer, whatever the profile"}

    def fit(self, task: Task) -> None:
        from sklearn.dummy import DummyClassifier
        from sklearn.linear_model import LogisticRegression

        from sstc_bench.training.pairs import tune_on_pairs

        self.adopt(task.profile)
        texts, labels = task.labeled.texts, task.labeled.labels
        pairs = sample_pairs(labels, self.steps * self.batch, np.random.default_rng(task.seed))
        rows = [(texts[a], texts[b], float(labels[a] == labels[b])) for a, b in pairs]
        self._use(tune_on_pairs(task.profile.reader, rows, self.batch, self.learning_rate, task.seed))
        regression = LogisticRegression(C=self.c, class_weight="balanced", max_iter=500)
        self.head = (regression if len(set(labels)) > 1 else DummyClassifier()).fit(self._embed(texts), labels)
        self.classes = len(task.classes)

    def _use(self, weights: dict[str, np.ndarray]) -> None:
        from sstc_bench.models.encoder import FrozenEncoder

        self.weights, self.encoder = weights, FrozenEncoder(self.profile.reader, weights)

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        return unit(np.concatenate(self.encoder.encode(texts)))

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        probabilities = np.zeros((len(texts), self.classes))
        probabilities[:, self.head.classes_] = self.head.predict_proba(self._embed(texts))
        return probabilities

    def get_state(self) -> dict[str, Any]:
        return {"weights": self.weights, "head": self.head, "classes": self.classes}

    def set_state(self, state: dict[str, Any]) -> None:
        self.head, self.classes = state["head"], state["classes"]
        self._use(state["weights"])
