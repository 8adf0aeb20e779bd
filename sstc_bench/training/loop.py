"""The training loop of every neural method."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
import torch
from torch import Tensor

from sstc_bench import progress
from sstc_bench.method import Task
from sstc_bench.models import hardware
from sstc_bench.training import held
from sstc_bench.training.checkpoint import Checkpoint
from sstc_bench.training.feed import Feed
from sstc_bench.training.network import Network
from sstc_bench.training.step import Step

EVALUATIONS, RECENTRINGS = 20, 10
"""How many times in a run the model is evaluated, and its features are centred again."""


def spaced(count: int, steps: int) -> set[int]:
    """Return up to `count` evenly spaced numbers of steps, the last among them."""
    return {round(steps * (i + 1) / count) for i in range(count)}


def rate_factor(step: int, total: int, warmup: float, decay: bool | str) -> float:
    """Return the learning rates' multiplier at this step.

    It rises linearly over the first `warmup` share of the run, and then stays level, falls linearly, or follows a
    cosine.
    """
    rising = round(warmup * total)
    if step < rising:
        return (step + 1) / rising
    if decay == "cosine":
        return math.cos(7 / 16 * math.pi * (step - rising) / (total - rising))
    return (total - step) / (total - rising) if decay else 1.0


def _to_arrays(tensors: Sequence[Tensor]) -> list[np.ndarray]:
    """Return the tensors as arrays. They leave the device together, since each transfer waits for it."""
    return [part.numpy() for part in torch.cat(list(tensors)).cpu().split([len(each) for each in tensors])]


class Trainee(Protocol):
    """What the loop needs. It trains every module and parameter among the object's attributes."""

    name: ClassVar[str]
    steps: int
    learning_rate: float
    head_rate: float
    adapter_rate: float
    weight_decay: float
    warmup: float
    decay: bool | Literal["cosine"]
    layer_decay: float
    dev_every: int
    dev_patience: int

    def ramp(self, progress: float) -> float: ...

    def objective(self, step: Step) -> Tensor: ...

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray: ...


class Loop:
    def __init__(self, method: Trainee, task: Task, network: Network, feed: Feed) -> None:
        self.method, self.task, self.network, self.feed = method, task, network, feed
        held.to_device(vars(method))
        groups = [{"params": weights, "key": key} for key, weights in self._groups().items()]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=method.weight_decay, fused=True)
        self._parts = list(held.parts(vars(method)).values())
        self.best: tuple[float, int, dict[str, np.ndarray]] | None = None
        # Kept on the device until the next evaluation, so that a step never waits for it.
        self.losses: list[Tensor] = []
        self.reported: list[tuple[int, np.ndarray, Tensor, Tensor]] = []

    def run(self) -> None:
        steps, checkpoint = self.method.steps, Checkpoint(self.task.checkpoint)
        self.network.train()
        start = self._restore(saved) if (saved := checkpoint.load()) else 0
        every, recentrings = self.method.dev_every if len(self.task.dev) else 0, spaced(RECENTRINGS, steps)
        evaluations = {*range(every, steps, every), steps} if every else spaced(EVALUATIONS, steps)
        with hardware.keeping_all_freed_memory():
            for number in range(start, steps):
                with hardware.repeatable_gradients():
                    self.step(number)
                if number + 1 in recentrings:
                    self._recentre(last=number + 1 == steps)
                if number + 1 in evaluations:
                    self._evaluate(number + 1)
                    if number + 1 < steps and self._is_out_of_patience():
                        self._recentre(last=True)
                        self.task.note(stopped_at_step=number + 1)
                        progress.report(f"Training {self.method.name}", steps, steps)
                        break
                if checkpoint.due():
                    checkpoint.save(self._state(number + 1))
                progress.report(f"Training {self.method.name}", number + 1, steps)
            self.optimizer.zero_grad()
        if self.best:
            held.assign(vars(self.method), self.best[2])
            self.task.note(best_dev_step=self.best[1])
        held.rest(vars(self.method))

    def step(self, number: int) -> None:
        method = self.method
        factor = rate_factor(number, method.steps, method.warmup, method.decay)
        self._set_rates(factor)
        ramp = method.ramp(number / method.steps)
        loss = method.objective(Step(number, method.steps, ramp, self.network, self.feed, self.reported))
        self._follow_new_parts(factor)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.losses.append(loss.detach())

    def _groups(self) -> dict[tuple[str, int], list[torch.nn.Parameter]]:
        return held.trainable(vars(self.method), by_depth=self.method.layer_decay < 1)

    def _set_rates(self, factor: float) -> None:
        for group in self.optimizer.param_groups:
            rate, depth = group["key"]
            group["lr"] = getattr(self.method, rate) * factor * self.method.layer_decay**depth

    def _is_out_of_patience(self) -> bool:
        """Return whether the last `dev_patience` evaluations brought no gain in dev accuracy. A tie is no gain."""
        scores = [score for _, score in self.task.journal.curves.get("dev_accuracy", [])]
        return bool(scores) and 0 < self.method.dev_patience <= len(scores) - 1 - int(np.argmax(scores))

    def _follow_new_parts(self, factor: float) -> None:
        """Hand the optimiser any module that the loss has just made or replaced."""
        parts = list(held.parts(vars(self.method)).values())
        if list(map(id, parts)) != list(map(id, self._parts)):
            self._parts, groups = parts, self._groups()
            for group in self.optimizer.param_groups:
                weights = groups.pop(group["key"], [])
                for dropped in set(group["params"]) - set(weights):
                    self.optimizer.state.pop(dropped, None)
                group["params"] = weights
            for key, weights in groups.items():
                self.optimizer.add_param_group({"params": weights, "key": key})
            self._set_rates(factor)

    def _recentre(self, last: bool) -> None:
        for part in self._parts:
            if isinstance(part, Network):
                part.recentre(last)

    def _evaluate(self, step: int) -> None:
        task, loss = self.task, float(torch.stack(self.losses).mean())
        if not np.isfinite(loss):
            raise FloatingPointError(f"The loss is {loss} by step {step}. Check the loss, or lower the learning rate")
        task.log("loss", step, loss)
        self.losses.clear()
        if self.reported:
            self._report_pseudo_labels()
        task.watch(step, self.method.predict_proba)
        if len(task.dev):
            accuracy = float((self.method.predict_proba(task.dev.texts).argmax(1) == task.dev.labels).mean())
            task.log("dev_accuracy", step, accuracy)
            if self.best is None or accuracy >= self.best[0]:
                self.best = (accuracy, step, held.weights(vars(self.method)))

    def _report_pseudo_labels(self) -> None:
        numbers, rows, labels, kept = zip(*self.reported, strict=True)
        for number, texts, guesses, chosen in zip(numbers, rows, _to_arrays(labels), _to_arrays(kept), strict=True):
            self.task.report_pseudo_labels(texts[chosen], guesses[chosen], number + 1)
        self.reported.clear()

    def _state(self, step: int) -> dict[str, Any]:
        """Return a checkpoint. It must be pickled whole, so that the optimiser and the method share parameters."""
        return {
            "step": step,
            "method": vars(self.method),
            "loop": (self.network, self.optimizer, self.best, self.losses, self.reported),
            "random": self.feed.random.bit_generator.state,
            "journal": vars(self.task.journal),
        }

    def _restore(self, state: dict[str, Any]) -> int:
        vars(self.method).update(state["method"])
        self.network, self.optimizer, self.best, self.losses, self.reported = state["loop"]
        self.feed.random.bit_generator.state = state["random"]
        vars(self.task.journal).update(state["journal"])
        self.task.note(resumed_at_step=state["step"])
        return state["step"]
