"""The base of methods that first adapt their encoder to the training texts, by masked language modelling."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sstc_bench.features.adapted import adapted, weights_of, with_weights
from sstc_bench.method import Task
from sstc_bench.settings import Count, Positive
from sstc_bench.training.neural import NeuralBase

if TYPE_CHECKING:
    from sstc_bench.training.network import Network


class Adapting(NeuralBase):
    """A neural method whose encoders first continue masked-word pre-training on the training texts.

    With no `loss` of its own, it then trains on the labels alone. That is task-adaptive pre-training.

    Examples:
        >>> from sstc_bench import check_method
        >>> from sstc_bench.training import Adapting
        >>> class Adapted(Adapting):
        ...     name = "adapted"
        >>> check_method(Adapted(adapt_steps=1))
    """

    adapt_steps: Count = 100
    """Steps of masked-word pre-training, on batches of 16 texts. 0 leaves the encoder as it is."""
    adapt_rate: Positive = 2e-5
    """The learning rate of that pre-training."""

    def fit(self, task: Task) -> None:
        self._reading = self.adopt(task.profile).profile
        if self.adapt_steps:
            texts = [*task.labeled.texts, *task.unlabeled.texts]
            self._reading = adapted(task.profile, texts, self.adapt_steps, self.adapt_rate)
        super().fit(task)

    def make_network(self, task: Task) -> Network:
        return super().make_network(replace(task, profile=self._reading))

    def idle_settings(self) -> dict[str, str]:
        idle = super().idle_settings() | ({} if self.adapt_steps else {"adapt_rate": "adapt_steps is 0"})
        return idle | self.idle_dropout()

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"encoders": weights_of(self._reading) if self.adapt_steps else []}

    def set_state(self, state: dict[str, Any]) -> None:
        self._reading = with_weights(self.profile, state["encoders"]) if state["encoders"] else self.profile
        super().set_state(state)
