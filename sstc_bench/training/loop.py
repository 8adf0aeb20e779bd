"""The training loop of every neural method."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from sstc_bench import progress
from sstc_bench.method import Task
from sstc_bench.text import hardware
from sstc_bench.training.checkpoint import Checkpoint
from sstc_bench.training.feed import Feed
from sstc_bench.training.network import Network
from sstc_bench.training.step import Step

if TYPE_CHECKING:
    from sstc_bench.training.method import NeuralBase

EVALUATIONS = 20


def rate_factor(step: int, total: int, warmup: float, decay: bool) -> float:
    """A linear rise over the first `warmup` of the run; then level, or a linear fall to zero."""
    rising = round(warmup * total)
    if step < rising:
        return (step + 1) / rising
    return (total - step) / (total - rising) if decay else 1.0


def trained_weights(network: Network) -> dict[str, Tensor]:
    """All that differs from a newly built network."""
    names = [name for name, weight in network.named_parameters() if weight.requires_grad] + ["centre"]
    state = network.state_dict()
    return {name: state[name].detach().clone() for name in names}


class Loop:
    def __init__(self, method: NeuralBase, task: Task, network: Network, feed: Feed) -> None:
        self.method, self.task, self.network, self.feed = method, task, network, feed
        trained = [(name, weight) for name, weight in network.named_parameters() if weight.requires_grad]
        groups = [[weight for name, weight in trained if name.startswith("head.") == head] for head in (False, True)]
        self.optimizer = torch.optim.AdamW(
            [{"params": group} for group in groups], weight_decay=method.weight_decay, fused=True
        )
        self.best: tuple[float, int, dict[str, Tensor]] | None = None
        # Kept on the device until the next evaluation, so that a step never waits for it.
        self.losses: list[Tensor] = []
        self.reported: list[tuple[int, np.ndarray, Tensor, Tensor]] = []

    def run(self) -> None:
        steps, checkpoint = self.method.steps, Checkpoint(self.task.checkpoint)
        start = self._restore(saved) if (saved := checkpoint.load()) else 0
        evaluations = {round(steps * (i + 1) / EVALUATIONS) for i in range(EVALUATIONS)}
        self.network.train()
        for number in range(start, steps):
            self.step(number)
            if number + 1 in evaluations:
                self._evaluate(number + 1)
            if checkpoint.due():
                checkpoint.save(self._state(number + 1))
            progress.report(f"Training {self.method.name}", number + 1, steps)
        if self.best:
            self.network.load_state_dict(self.best[2], strict=False)
            self.task.note(best_dev_step=self.best[1])
        self.network.eval().zero_grad()
        hardware.release_freed_memory()

    def step(self, number: int) -> None:
        method = self.method
        factor = rate_factor(number, method.steps, method.warmup, method.decay)
        for group, rate in zip(self.optimizer.param_groups, (method.learning_rate, method.head_rate), strict=True):
            group["lr"] = rate * factor
        loss = method.objective(
            Step(number, method.steps, method.ramp(number / method.steps), self.network, self.feed, self.reported)
        )
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.losses.append(loss.detach())

    def _evaluate(self, step: int) -> None:
        task, loss = self.task, float(torch.stack(self.losses).mean())
        if not np.isfinite(loss):
            raise FloatingPointError(f"The loss is {loss} by step {step}. Check the loss, or lower the learning rate")
        task.log("loss", step, loss)
        for number, rows, labels, kept in self.reported:
            chosen = kept.cpu().numpy()
            task.report_pseudo_labels(rows[chosen], labels.cpu().numpy()[chosen], number + 1)
        self.losses.clear()
        self.reported.clear()
        task.watch(step, self.method.predict_proba)
        if len(task.dev):
            accuracy = float((self.method.predict_proba(task.dev.texts).argmax(1) == task.dev.labels).mean())
            task.log("dev_accuracy", step, accuracy)
            if self.best is None or accuracy >= self.best[0]:
                self.best = (accuracy, step, trained_weights(self.network))

    def _state(self, step: int) -> dict[str, Any]:
        return {
            "step": step,
            "weights": trained_weights(self.network),
            "optimizer": self.optimizer.state_dict(),
            "method": {key: value for key, value in vars(self.method).items() if key not in ("network", "_rewriter")},
            "random": self.feed.random.bit_generator.state,
            "loop": (self.best, self.losses, self.reported),
            "journal": vars(self.task.journal),
        }

    def _restore(self, state: dict[str, Any]) -> int:
        self.network.load_state_dict(state["weights"], strict=False)
        self.optimizer.load_state_dict(state["optimizer"])
        vars(self.method).update(state["method"])
        self.feed.random.bit_generator.state = state["random"]
        self.best, self.losses, self.reported = state["loop"]
        vars(self.task.journal).update(state["journal"])
        self.task.note(resumed_at_step=state["step"])
        return state["step"]
