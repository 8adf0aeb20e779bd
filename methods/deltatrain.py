"""Delta-training (Jo and Cinarel, EMNLP 2019). This is a reconstruction: the paper has no public code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sstc_bench import Task
from sstc_bench.settings import Range, Rate, Share, Size, Weight
from sstc_bench.training import RoundsMethod, Step, Tensor, WordMethod, cross_entropy

if TYPE_CHECKING:
    from sstc_bench.training.network import Network

WIDTHS = (2, 3, 4, 5)


def disputed(pretrained: np.ndarray, random: np.ndarray) -> np.ndarray:
    """Mark the texts on which the pretrained networks all agree, and the random ones' mean differs.

    Both arguments are probabilities, [members, texts, classes].
    """
    votes = pretrained.argmax(2)
    return (votes == votes[0]).all(0) & (random.mean(0).argmax(1) != votes[0])


class DeltaTraining(WordMethod, RoundsMethod):
    """CNNs on pretrained word vectors pseudo-label texts where CNNs on random ones disagree (Jo and Cinarel, 2019)."""

    name = "deltatrain"
    version = 3
    citation = """@inproceedings{jo2019delta,
  author = {Hwiyeol Jo and Ceyda Cinarel},
  title = {Delta-training: Simple Semi-Supervised Text Classification using Pretrained Word Embeddings},
  booktitle = {Proceedings of EMNLP-IJCNLP},
  year = {2019}
}"""

    members: Size = 3
    """Networks in each ensemble."""
    filters: Size = 32
    """Filters of each width."""
    label_rest: bool = True
    """Whether the last round pseudo-labels every text that is left."""
    weight: Weight = 1.0
    """The weight of the pseudo-labelled texts."""
    steps: Size = 200
    rounds: Size = 4
    drawn: Size = 2000
    ramp_start: Share = 0.25
    labeled_batch: Size = 16
    unlabeled_batch: Size = 32
    labeled_noise: Rate = 0.3
    noise: Rate = 0.3

    search_space = {"weight": Range(0.25, 8.0, log=True)}

    def describe(self) -> dict[str, str]:
        return super().describe() | {"is": "a reconstruction"}

    def idle_settings(self) -> dict[str, str]:
        unused = ("learning_rate", "dropout", "attention_dropout")
        return super().idle_settings() | dict.fromkeys(unused, "no encoder trains")

    def make_network(self, task: Task) -> Network:
        return self._cnn(task, *self.word_table(task))

    def _cnn(self, task: Task, words: Sequence[str], vectors: np.ndarray) -> Network:
        from sstc_bench.training.word_networks import TextCNN

        return TextCNN(task.profile, len(task.classes), words, vectors, WIDTHS, self.filters)

    def start(self, task: Task) -> None:
        super().start(task)
        (words, vectors), random = self.word_table(task), np.random.default_rng(task.seed)
        self.others = [self._cnn(task, words, vectors) for _ in range(self.members - 1)]
        self.random_side = [self._cnn(task, words, random.normal(size=vectors.shape)) for _ in range(self.members)]

    def predict_logits(self, texts: Sequence[str]) -> Tensor:
        inputs = self.network.read(texts)
        others = (member.infer(inputs).probabilities for member in self.others)
        return (sum(others, self.network.infer(inputs).probabilities) + 1e-12).log()

    def draws(self) -> int | None:
        return None if self.label_rest and self.round == self.rounds else self.drawn

    def choose(self, step: Step, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def guesses(side: Sequence[Network]) -> np.ndarray:
            return np.array([step.using(each).all_unlabeled(0, rows).probabilities.cpu().numpy() for each in side])

        pretrained = guesses([self.network, *self.others])
        moves = np.full(len(rows), True) if self.draws() is None else disputed(pretrained, guesses(self.random_side))
        return rows[moves], pretrained.mean(0).argmax(1)[moves]

    def loss(self, step: Step) -> Tensor:
        members, batches = [self.network, *self.others, *self.random_side], [(1.0, step.labeled, step.labels)]
        if (taught := self.taught(step)) is not None:
            batches.append((self.weight, step.chosen(taught[0], self.noise), taught[1]))
        losses = [w * cross_entropy(member(batch).logits, y).mean() for member in members for w, batch, y in batches]
        return sum(losses[1:], losses[0])
