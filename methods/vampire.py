"""VAMPIRE (Gururangan et al., ACL 2019)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sstc_bench import Task
from sstc_bench.settings import Positive, Range, Rate, Share, Size, Weight
from sstc_bench.training import NeuralMethod, States, Step, Tensor, cross_entropy, vocabulary

if TYPE_CHECKING:
    from sstc_bench.training.word_networks import WordNetwork

EMBEDDING_WIDTH = 50


def reconstruction_loss(counts: Tensor, logits: Tensor) -> Tensor:
    return -(counts * logits.log_softmax(1)).sum(1)


def kl_from_prior(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Return KL(N(mean, variance) || N(0, I))."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(1) / 2


class Vampire(NeuralMethod):
    """A bag-of-words VAE, pre-trained on the pool, feeds a small classifier (Gururangan et al., 2019)."""

    name = "vampire"
    version = 3
    citation = """@inproceedings{gururangan2019variational,
  author = {Suchin Gururangan and Tam Dang and Dallas Card and Noah A. Smith},
  title = {Variational Pretraining for Semi-supervised Text Classification},
  booktitle = {Proceedings of ACL},
  year = {2019}
}"""

    topics: Size = 81
    """The width of the autoencoder's layers."""
    most_words: Size = 5000
    """The size of the vocabulary."""
    pretraining: Share = 0.9
    """The share of the run in which the autoencoder trains."""
    kl_weight: Weight = 0.05
    """The weight of the KL term, reached at the end of pre-training."""
    steps: Size = 1500
    labeled_batch: Size = 32
    unlabeled_batch: Size = 64
    head_rate: Positive = 4e-3
    weight_decay: Weight = 0.0
    warmup: Rate = 0.0
    decay: bool = False
    labeled_noise: Rate = 0.0

    search_space = {"kl_weight": Range(0.005, 1.0, log=True), "topics": Range(16, 128, log=True)}

    profile_defaults = {"quick": {"head_rate": 0.00304, "labeled_noise": 0.125, "kl_weight": 0.407, "topics": 99}}

    brief = {"steps": 20}

    network: WordNetwork

    def pretrained_models(self) -> list[str]:
        return []

    def describe(self) -> dict[str, str]:
        return {"reads": "no pretrained model"}

    def named_augmenters(self) -> dict[str, str]:
        return {}

    def idle_settings(self) -> dict[str, str]:
        unused = ("learning_rate", "dropout", "attention_dropout", "noise", "ramp_start", "ramp_end")
        return super().idle_settings() | dict.fromkeys(unused, "it trains no encoder and augments nothing")

    def ramp(self, progress: float) -> float:
        return 1.0

    def make_network(self, task: Task) -> WordNetwork:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        from sstc_bench.training.word_networks import WordNetwork

        def counts(word: str) -> bool:
            return not word.isascii() or (len(word) >= 3 and word.isalpha() and word not in ENGLISH_STOP_WORDS)

        words = vocabulary(task, self.most_words, counts)
        vectors = np.random.default_rng(task.seed).normal(0, 0.02, (len(words), EMBEDDING_WIDTH))
        return WordNetwork(task.profile, len(task.classes), words, vectors)

    def start(self, task: Task) -> None:
        import torch
        from torch import nn

        words, topics = len(self.network.numbers), self.topics
        self.layers = [nn.Linear(words, topics), nn.Linear(topics, topics)]
        self.mean, self.log_variance = nn.Linear(topics, topics), nn.Linear(topics, topics)
        self.decoder, self.norm = nn.Linear(topics, words, bias=False), nn.BatchNorm1d(words, affine=False)
        seen = np.concatenate(self.network.read([*task.labeled.texts, *task.unlabeled.texts]))
        frequencies = np.bincount(seen, minlength=words + 1)[1:] + 1
        self.background = nn.Parameter(torch.tensor(np.log(frequencies / frequencies.sum()), dtype=torch.float32))
        self.mix, self.gain = nn.Parameter(torch.tensor([1.0, -20.0, 1.0])), nn.Parameter(torch.ones(()))
        self.dropouts = {"theta": nn.Dropout(0.49), "feature": nn.Dropout(0.5), "joined": nn.Dropout(0.3)}
        self.classify = nn.Linear(topics + EMBEDDING_WIDTH, len(task.classes))

    def encode(self, counts: Tensor) -> tuple[Tensor, Tensor]:
        first = self.layers[0](counts).relu()
        return first, self.layers[1](first).relu()

    def autoencoder_loss(self, batch: States, beta: float) -> Tensor:
        import torch

        counts = self.network.counts(batch)
        _, second = self.encode(counts)
        mean, log_variance = self.mean(second), self.log_variance(second).clamp(max=10)
        theta = self.dropouts["theta"](mean + (log_variance / 2).exp() * torch.randn_like(mean)).softmax(1)
        logits = self.norm(self.decoder(theta)) + self.background
        return (reconstruction_loss(counts, logits) + beta * kl_from_prior(mean, log_variance)).mean()

    def logits_of(self, batch: States) -> Tensor:
        import torch

        with torch.no_grad():
            first, second = self.encode(self.network.counts(batch))
            states = torch.stack([first, second, self.mean(second).softmax(1)], 2)
        feature = self.dropouts["feature"](self.gain * states @ self.mix.softmax(0))
        return self.classify(self.dropouts["joined"](torch.cat([feature, self.network.encode(batch)], 1)))

    def loss(self, step: Step) -> Tensor:
        if step.progress < self.pretraining:
            batch = step.unlabeled if step.ramp else step.labeled
            return self.autoencoder_loss(batch, self.kl_weight * step.progress / self.pretraining)
        return cross_entropy(self.logits_of(step.labeled), step.labels).mean()

    def predict_logits(self, texts: Sequence[str]) -> Tensor:
        import torch

        batches = (self.network.read(texts[start : start + 256]) for start in range(0, len(texts), 256))
        return torch.cat([self.logits_of(self.network.batch(inputs, 0, None)) for inputs in batches])
