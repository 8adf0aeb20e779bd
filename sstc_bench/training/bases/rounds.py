"""The base of methods that self-train in rounds. All rounds together take one run's steps."""

import numpy as np

from sstc_bench.augment import NOISE
from sstc_bench.method import Task
from sstc_bench.models.output import Tensor
from sstc_bench.settings import Share, Size
from sstc_bench.training.neural import NeuralMethod
from sstc_bench.training.step import Step


class RoundsMethod(NeuralMethod):
    """A neural method that pseudo-labels more of the pool in each of several rounds.

    Until `ramp_start`, it trains on the labels alone. A subclass writes `choose`, and its `loss` calls `taught`.

    Examples:
        >>> from sstc_bench import check_method
        >>> from sstc_bench.training import RoundsMethod, cross_entropy
        >>> class SurestFirst(RoundsMethod):
        ...     name = "surest-first"
        ...
        ...     def choose(self, step, rows):
        ...         guess = step.all_unlabeled(rows=rows).probabilities.cpu().numpy()
        ...         surest = guess.max(1).argsort()[-10:]
        ...         return rows[surest], guess[surest].argmax(1)
        ...
        ...     def loss(self, step):
        ...         loss = super().loss(step)
        ...         if batch := self.taught(step):
        ...             rows, labels = batch
        ...             loss = loss + cross_entropy(step.forward(step.chosen(rows)).logits, labels).mean()
        ...         return loss
        >>> check_method(SurestFirst)
    """

    ramp_start: Share = 0.1
    rounds: Size = 8
    """How many times pseudo-labels are added."""
    drawn: Size = 4000
    """How many unlabelled texts a round considers, from those that have no pseudo-label yet."""

    def choose(self, step: Step, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pick the texts that get a pseudo-label in this round. Return their rows, and their labels.

        Args:
            step: The step at which the round starts.
            rows: The candidates, as positions in `task.unlabeled.texts`.
        """
        raise NotImplementedError

    def start(self, task: Task) -> None:
        self.round = 0
        self._labels, self._rounds = np.full(len(task.unlabeled), -1), np.zeros(len(task.unlabeled), int)

    def taught(self, step: Step, latest: bool = False) -> tuple[np.ndarray, Tensor] | None:
        """Start a new round if one is due, and draw a batch of pseudo-labelled texts.

        Args:
            step: The current step.
            latest: Whether to draw only from the last round that labelled any text.

        Returns:
            Positions in `task.unlabeled.texts` and their labels, or None while there are no pseudo-labels.
        """
        if not step.ramp:
            return None
        now = 1 + int((step.progress - self.ramp_start) / (1 - self.ramp_start) * self.rounds)
        if now > self.round and len(fresh := np.flatnonzero(self._labels < 0)):
            self.round = now
            rows, labels = self.choose(step, step.random.permutation(fresh)[: self.draws()])
            self._labels[rows], self._rounds[rows] = labels, now
            step.report(step.tensor(self._labels[rows]), rows=rows)
        if not self._rounds.any():
            return None
        known = np.flatnonzero(self._rounds >= (self._rounds.max() if latest else 1))
        rows = step.random.choice(known, min(self.unlabeled_batch, len(known)), replace=False)
        return rows, step.tensor(self._labels[rows])

    def draws(self) -> int | None:
        """Return how many unlabelled texts this round considers. None means all."""
        return self.drawn

    def ramp(self, progress: float) -> float:
        return float(progress >= self.ramp_start)

    def named_augmenters(self) -> dict[str, str]:
        return {"augmenter": NOISE}

    def idle_settings(self) -> dict[str, str]:
        return super().idle_settings() | {"ramp_end": "its rounds start in full at ramp_start"}
