"""LG-CoTrain (Rahman and Caragea, 2025). Its three phases share one run of the loop, and need no dev labels."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sstc_bench import Task
from sstc_bench.method import Labeled
from sstc_bench.settings import Range, Share, Size
from sstc_bench.training import NeuralMethod, Step, Taught, Tensor, cross_entropy


def halves(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return [2, texts]: whether a labelled text is in each network's half. A class's only text is in both."""
    order = random.permutation(len(labels))
    is_first = np.empty(len(labels), bool)
    is_first[order[np.argsort(labels[order], kind="stable")]] = np.arange(len(labels)) % 2 == 0
    return np.array([is_first, ~is_first]) | (np.bincount(labels)[labels] == 1)


def sample_weights(history: Tensor) -> tuple[Tensor, Tensor]:
    """Return λ1 = c1 + v1 and λ2 = c2 - v2, from [epochs, 2, texts] probabilities of the teacher's labels.

    c is their mean and v their standard deviation. A negative weight would train against the label, so it is 0.
    """
    confidence, variability = history.mean(0), history.std(0, correction=0)
    return confidence[0] + variability[0], (confidence[1] - variability[1]).clamp(min=0)


class LGCoTrain(Taught, NeuralMethod):
    """Two networks train on a teacher's labels, each weighted by the other's confidence (Rahman and Caragea, 2025)."""

    name = "lgcotrain"
    citation = """@article{rahman2025llm,
  author = {Md Mezbaur Rahman and Cornelia Caragea},
  title = {{LLM}-Guided Co-Training for Text Classification},
  journal = {arXiv:2509.16516},
  year = {2025}
}"""

    epochs: Size = 10
    """How often each of the first two phases records the probabilities of the teacher's labels."""
    weighing: Share = 0.1
    """The share of the run, at its start, in which each network trains on half of the labels to set the weights."""
    tuning: Share = 0.1
    """The share of the run, at its end, in which each network is fine-tuned on its half of the labels."""

    search_space = {"tuning": Range(0.02, 0.4)}

    def teacher_name(self) -> str:
        return self.teacher or self.profile.encoder

    def named_augmenters(self) -> dict[str, str]:
        return {"augmenter": "noise"}

    def idle_settings(self) -> dict[str, str]:
        return super().idle_settings() | dict.fromkeys(("ramp_start", "ramp_end"), "its phases start in full")

    def fit(self, task: Task) -> None:
        self._rows, self._answers = self.adopt(task.profile).teach(task)
        super().fit(task)

    def start(self, task: Task) -> None:
        self._halves, self.networks = halves(task.labeled.labels, np.random.default_rng(task.seed)), []
        for half in self._halves:
            texts = [task.labeled.texts[row] for row in np.flatnonzero(half)]
            others = [task.labeled.texts[row] for row in np.flatnonzero(~half)]
            own = Labeled(texts, task.labeled.labels[half])
            # The other half joins the pool, so that both networks fit their inputs on the same texts.
            pool = replace(task.unlabeled, texts=[*task.unlabeled.texts, *others])
            self.networks.append(self.new_network(replace(task, labeled=own, unlabeled=pool)))
        self.network = self.networks[0]
        self._fresh = [copy.deepcopy(network.state_dict()) for network in self.networks]
        self._history: list[Tensor] = []

    def predict_logits(self, texts: Sequence[str]) -> Tensor:
        first, second = (network.predict(texts).probabilities for network in self.networks)
        return (first + second + 1e-12).log()

    def loss(self, step: Step) -> Tensor:
        steps = [step.using(network) for network in self.networks]
        first, last = round(self.weighing * step.total), round((1 - self.tuning) * step.total)
        if not len(self._rows) or step.number >= last:
            return self._on_halves(steps)
        if step.number < first:
            self._record(steps, step.number, first)
            return self._on_halves(steps)

        if step.number == first:
            self._record(steps, 0, 1)
            self._history = self._history[-1:]  # the weights stay until the next record
            for network, fresh in zip(self.networks, self._fresh, strict=True):
                network.load_state_dict(fresh)
        else:
            self._record(steps, step.number - first, last - first)
        batch = step.random.choice(len(self._rows), min(self.unlabeled_batch, len(self._rows)), replace=False)
        answers, loss = step.tensor(self._answers[batch]), []
        for each, weights in zip(steps, reversed(self._weights), strict=True):  # network 1 takes λ2, and 2 takes λ1
            logits = each.forward(each.chosen(self._rows[batch], self.noise)).logits
            loss.append((weights[step.tensor(batch)] * cross_entropy(logits, answers)).mean())
        return loss[0] + loss[1]

    def _on_halves(self, steps: list[Step]) -> Tensor:
        loss = []
        for step, half in zip(steps, self._halves, strict=True):
            own = step.tensor(half[step.labeled_rows])
            loss.append(
                (own * cross_entropy(step.forward(step.labeled).logits, step.labels)).sum() / own.sum().clamp(min=1)
            )
        return loss[0] + loss[1]

    def _record(self, steps: list[Step], done: int, total: int) -> None:
        """At the end of an epoch, add each network's p(teacher's label | text), without dropout, and weigh anew."""
        import torch

        if done % max(1, total // self.epochs) == 0:
            answers = steps[0].tensor(self._answers)[:, None]
            found = [step.all_unlabeled(0, self._rows).probabilities.gather(1, answers)[:, 0] for step in steps]
            self._history.append(torch.stack(found))
            self._weights = sample_weights(torch.stack(self._history))
