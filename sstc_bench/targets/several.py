"""The target of any number of labels per text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sstc_bench.errors import InputError
from sstc_bench.method import Method, Task
from sstc_bench.targets.calibration import fit_thresholds
from sstc_bench.targets.rules import Rule
from sstc_bench.targets.target import NO_LABEL, Target, by_class, macro_scores

SMALLEST_HALF = 8


class SeveralLabels(Target):
    """The target where a text has any number of labels.

    A text's integer label is the row of its set of labels in `sets`. True and predicted labels are matrices [texts,
    classes], with 1 where a label applies. Only drawing splits and `truth` need `sets`.
    """

    several = True
    metrics = ("micro_f1", "macro_f1", "exact_match", "macro_precision", "macro_recall")
    shown = metrics[:3]

    def __init__(self, sets: Sequence[Sequence[str]] = (), classes: Sequence[str] = ()) -> None:
        self.sets = self.numbered([*sets, ()], classes)  # the last is for NO_LABEL

    def truth(self, labels: np.ndarray) -> np.ndarray:
        return self.sets[labels]

    def identity(self) -> list[Any]:
        return [self.sets.tolist()]

    def check(self, name: str, unsuited: Mapping[str, Any]) -> None:
        if given := [option for option, value in unsuited.items() if value]:
            raise InputError(f"{name} has several labels per text, and {given[0]} needs one class. Leave it out.")

    def groups(self, labels: np.ndarray) -> np.ndarray:
        return np.where(labels == NO_LABEL, NO_LABEL, 0)

    def shuffled(self, rows: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return the rows in an order whose first half, first quarter and so on are each a stratified sample."""
        from iterstrat.ml_stratifiers import IterativeStratification

        rows, ties, ends = random.permutation(rows), np.random.RandomState(random.integers(2**32)), list[np.ndarray]()
        while len(rows) >= 2 * SMALLEST_HALF:
            half = IterativeStratification(self.truth(labels[rows]).astype(bool), np.array([0.5, 0.5]), ties)
            is_first = half == random.integers(2)
            if is_first.all():
                break
            ends.insert(0, random.permutation(rows[~is_first]))
            rows = random.permutation(rows[is_first])
        return np.concatenate([rows, *ends])

    def fit(self, method: Method, task: Task) -> Rule:
        return fit_thresholds(method, task)[0]

    def scored(self, truth: np.ndarray, predicted: np.ndarray, classes: list[str]) -> dict[str, Any]:
        return {"metrics": self.scores(truth, predicted), "per_class": by_class(truth, predicted, classes)}

    def scores(self, truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
        present = np.flatnonzero(truth.any(0) | predicted.any(0))
        return {
            "micro_f1": float(2 * (truth & predicted).sum() / max(1, truth.sum() + predicted.sum())),
            "accuracy": float((truth == predicted).all(1).mean()),
            **macro_scores(truth, predicted, present if len(present) else np.arange(1)),
        }

    def has(self, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return self.sets[labels, classes] == 1

    def named(self, truth: np.ndarray, classes: Sequence[str]) -> Any:
        return [[classes[c] for c in np.flatnonzero(row).tolist()] for row in truth]

    def numbered(self, named: Sequence[Any], classes: Sequence[str]) -> np.ndarray:
        number, found = {name: c for c, name in enumerate(classes)}, np.zeros((len(named), len(classes)), np.int8)
        for row, names in enumerate(named):
            found[row, [number[name] for name in names]] = 1
        return found
