"""The target of one class per text. `SeveralLabels` overrides what differs."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from sstc_bench.method import NO_ANSWER, Method, Task
from sstc_bench.targets.rules import Rule

NO_LABEL = -1


class Target:
    """The target where a text has one class: how its splits are drawn, and its predictions decided and scored.

    A corpus holds one integer per text, its `labels`. `truth` turns those into what a method learns.
    """

    several: ClassVar[bool] = False
    metrics: ClassVar[tuple[str, ...]] = ("accuracy", "macro_f1", "macro_precision", "macro_recall")
    """The metrics that apply. The first is a table's main one."""
    shown: ClassVar[tuple[str, ...]] = ("accuracy", "macro_f1")
    """The metrics that a table shows by default."""

    def truth(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def identity(self) -> list[Any]:
        """Return what a corpus's digest needs besides the labels."""
        return []

    def check(self, name: str, unsuited: Mapping[str, Any]) -> None:
        """Stop if an option that is only for one class per text was given. `name` is the data's."""

    # Drawing.

    def groups(self, labels: np.ndarray) -> np.ndarray:
        """Return each row's group, or NO_LABEL. Each group is shuffled and cut by itself."""
        return labels

    def shuffled(self, rows: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return a group's rows in a random order."""
        return random.permutation(rows)

    # Deciding.

    def fit(self, method: Method, task: Task) -> Rule:
        """Fit the method, and return the rule that turns its probabilities into predictions."""
        method.fit(task)
        return Rule()

    # Scoring.

    def scored(self, truth: np.ndarray, predicted: np.ndarray, classes: list[str]) -> dict[str, Any]:
        """Return the fields of a record that follow from the predictions alone."""
        from sklearn.metrics import confusion_matrix

        confusion = confusion_matrix(truth, predicted, labels=range(len(classes))).tolist()
        per_class = by_class(truth, predicted, classes)
        return {"metrics": self.scores(truth, predicted), "per_class": per_class, "confusion": confusion}

    def scores(self, truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        present = np.setdiff1d([*truth, *predicted], NO_ANSWER)
        return {"accuracy": float(np.mean(truth == predicted)), **macro_scores(truth, predicted, present)}

    def has(self, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Return whether each row has the class beside it."""
        return labels == classes

    def named(self, truth: np.ndarray, classes: Sequence[str]) -> Any:
        """Return truths or predictions by name, as a column of a file."""
        return np.array([*classes, ""])[truth]  # the last is for NO_ANSWER

    def numbered(self, named: Sequence[Any], classes: Sequence[str]) -> np.ndarray:
        """Undo `named`."""
        number = {name: c for c, name in enumerate(classes)} | {"": NO_ANSWER}
        return np.array([number[name] for name in named], int)


ONE_CLASS = Target()


def macro_scores(truth: np.ndarray, predicted: np.ndarray, present: np.ndarray) -> dict[str, float]:
    """Average over the classes that are `present`: true of some text, or predicted for one."""
    from sklearn.metrics import precision_recall_fscore_support

    found = precision_recall_fscore_support(truth, predicted, labels=present, average="macro", zero_division=0)
    return dict(zip(("macro_precision", "macro_recall", "macro_f1"), map(float, found[:3]), strict=True))


def by_class(truth: np.ndarray, predicted: np.ndarray, classes: list[str]) -> dict[str, dict[str, float]]:
    from sklearn.metrics import precision_recall_fscore_support

    found = precision_recall_fscore_support(truth, predicted, labels=range(len(classes)), average=None, zero_division=0)
    keys = ("precision", "recall", "f1", "support")
    rows = (dict(zip(keys, row, strict=True)) for row in np.round(found, 6).T.tolist())
    return dict(zip(classes, rows, strict=True))
