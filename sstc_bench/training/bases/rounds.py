"""The base of self-training in rounds. The rounds share one run of the loop."""

import numpy as np

from sstc_bench.augment import NOISE
from sstc_bench.method import Task
from sstc_bench.models.output import Tensor
from sstc_bench.settings import Share, Size
from sstc_bench.training.neural import NeuralMethod
from sstc_bench.training.step import Step


class RoundsMethod(NeuralMethod):
    """The first `ramp_start` of the run is on the labels alone. A subclass writes `choose`, and calls `taught`."""

    ramp_start: Share = 0.1
    rounds: Size = 8
    """How often the pool is labelled."""
    drawn: Size = 4000
    """Texts that a round looks at, from those that no round has labelled."""

    def choose(self, step: Step, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return those of these pool rows that get a label, and their labels."""
        raise NotImplementedError

    def start(self, task: Task) -> None:
        self.round = 0
        self._labels, self._rounds = np.full(len(task.unlabeled), -1), np.zeros(len(task.unlabeled), int)

    def taught(self, step: Step, latest: bool = False) -> tuple[np.ndarray, Tensor] | None:
        """Draw a batch of pseudo-labelled rows, with their labels. `latest` keeps to the last round that gave any."""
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
        """Return how many texts this round looks at. None is all."""
        return self.drawn

    def ramp(self, progress: float) -> float:
        return float(progress >= self.ramp_start)

    def named_augmenters(self) -> dict[str, str]:
        return {"augmenter": NOISE}

    def idle_settings(self) -> dict[str, str]:
        return super().idle_settings() | {"ramp_end": "its rounds start in full at ramp_start"}
