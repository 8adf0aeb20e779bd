"""A network that learns from another model's surest guesses, as well as from the labels."""

from dataclasses import replace

import numpy as np

from sstc_bench.method import Labeled, Task, Unlabeled
from sstc_bench.settings import Share, Size
from sstc_bench.training.neural import NeuralBase, NeuralMethod


def surest(probabilities: np.ndarray, share: float) -> np.ndarray:
    """Return, for each predicted class, the most confident `share` of its rows. The rows are sorted."""
    guesses, order = probabilities.argmax(1), np.argsort(-probabilities.max(1), kind="stable")
    by_class = [order[guesses[order] == c] for c in range(probabilities.shape[1])]
    return np.sort(np.concatenate([rows[: round(share * len(rows))] for rows in by_class]))


class Student(NeuralBase):
    """The profile's network. It trains on as many texts in a step, and in all, as a `NeuralMethod` does."""

    name = "the student"

    unlabeled_batch: Size = NeuralMethod.unlabeled_batch
    """How many pseudo-labelled texts each step adds to the labelled batch."""
    kept: Share = 0.6
    """The share of each class's pseudo-labels that it may train on, the most confident first."""

    def learn(self, task: Task, texts: list[str], probabilities: np.ndarray) -> None:
        """Fit it to the task's labels, and to a teacher's `probabilities` for these `texts` of the pool."""
        self.adopt(task.profile)
        rows = np.random.default_rng(task.seed).permutation(surest(probabilities, self.kept))
        rows = rows[: self.steps * self.unlabeled_batch]
        chosen, guesses = [texts[row] for row in rows], probabilities[rows].argmax(1)
        places = {text: place for place, text in enumerate(task.unlabeled.texts)}
        task.report_pseudo_labels([places[text] for text in chosen], guesses)

        self.labeled_batch = max(self.labeled_batch, len(task.classes)) + self.unlabeled_batch
        labeled = Labeled([*task.labeled.texts, *chosen], np.append(task.labeled.labels, guesses))
        others = set(task.unlabeled.texts) - set(chosen)
        self.fit(replace(task, labeled=labeled, unlabeled=Unlabeled(sorted(others))))
