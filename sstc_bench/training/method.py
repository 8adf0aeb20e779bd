"""The bases of neural methods. They own the loop and the budget; a subclass writes `loss`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sstc_bench.method import Method, Task
from sstc_bench.settings import Count, Defaults, Positive, Rate, Share, Size, Weight
from sstc_bench.text import check_encoder
from sstc_bench.text.augment import NOISE, Augmenter, get_augmenter
from sstc_bench.training.losses import cross_entropy
from sstc_bench.training.step import Output, Step

if TYPE_CHECKING:
    from torch import Tensor

    from sstc_bench.training.feed import Feed
    from sstc_bench.training.network import Network


class NeuralBase(Method):
    """The network, trained on the labelled texts. The defaults below are the `laptop` profile's."""

    steps: Size = 100
    labeled_batch: Count = 16
    """Texts in a class-balanced batch. 0 is one per class."""
    learning_rate: Weight = 2e-4
    """Of the layers that train, or of the adapter."""
    head_rate: Positive = 3e-3
    weight_decay: Weight = 0.01
    warmup: Rate = 0.1
    decay: bool = True
    dropout: Rate = 0.1
    attention_dropout: Rate = 0.0
    labeled_noise: Rate = 0.5
    """Noise on labelled inputs, which regularises the baseline and the others alike."""

    profile_defaults: ClassVar[Defaults] = {
        "quick": {"steps": 300, "labeled_batch": 32, "learning_rate": 3e-4, "dropout": 0.0, "labeled_noise": 0.8},
        "paper": {
            "steps": 20_000,
            "labeled_batch": 0,
            "learning_rate": 1e-5,
            "head_rate": 1e-3,
            "warmup": 0.0,
            "decay": False,
            "attention_dropout": 0.1,
            "labeled_noise": 0.0,
        },
    }

    brief: ClassVar[Mapping[str, Any]] = {"steps": 12}

    network: Network

    def loss(self, step: Step) -> Tensor:
        """The number to minimise at this step."""
        return cross_entropy(step.forward(step.labeled).logits, step.labels).mean()

    def start(self, task: Task) -> None:
        """Set up whatever `loss` remembers between steps. Attributes of the method are checkpointed."""

    def fit(self, task: Task) -> None:
        import torch

        from sstc_bench.training.feed import Feed
        from sstc_bench.training.loop import Loop
        from sstc_bench.training.network import build_network

        self.adopt(task.profile)
        torch.manual_seed(task.seed)
        self.network = build_network(task.profile, len(task.classes), self.dropout, self.attention_dropout)
        feed = Feed(self, task, self.network)
        self.network.centre_on(feed.labeled_inputs)
        self._add_unlabeled(feed, task)
        self.start(task)
        Loop(self, task, self.network, feed).run()

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        if not len(texts):
            return np.zeros((0, self.network.classes), np.float32)
        return self._infer(texts).probabilities.cpu().numpy()

    def represent(self, texts: Sequence[str]) -> np.ndarray:
        return self._infer(texts).features.cpu().numpy()

    def _infer(self, texts: Sequence[str]) -> Output:
        return self.network.infer(self.network.read(texts))

    def prepare(self) -> None:
        check_encoder(self.profile)

    def get_state(self) -> dict[str, Any]:
        from sstc_bench.training.loop import trained_weights

        weights = {name: weight.cpu().numpy() for name, weight in trained_weights(self.network).items()}
        return {"weights": weights, "classes": self.network.classes}

    def set_state(self, state: dict[str, Any]) -> None:
        import torch

        from sstc_bench.training.loop import trained_weights
        from sstc_bench.training.network import build_network

        self.network = build_network(self.profile, state["classes"]).eval()
        weights = {name: torch.tensor(state["weights"][name]) for name in trained_weights(self.network)}
        self.network.load_state_dict(weights, strict=False)

    # For the loop.

    def _add_unlabeled(self, feed: Feed, task: Task) -> None:
        """The labelled-only network takes none."""

    def ramp(self, progress: float) -> float:
        return 1.0

    def objective(self, step: Step) -> Tensor:
        return self.loss(step)


class NeuralMethod(NeuralBase):
    """The same network and budget, with unlabelled batches and an augmenter."""

    unlabeled_batch: Size = 32
    augmenter: str = NOISE
    """noise, tfidf, backtranslation, or the path of a file of paraphrases."""
    noise: Rate = 0.5
    translators: str = "de"
    ramp_start: Share = 0.1
    ramp_end: Share = 0.3

    profile_defaults: ClassVar[Defaults] = {
        "quick": {"unlabeled_batch": 128, "noise": 0.3},
        "paper": {"unlabeled_batch": 16, "augmenter": "backtranslation", "ramp_start": 0.0, "ramp_end": 0.0},
    }

    @property
    def uses_unlabeled(self) -> bool:
        return True

    @cached_property
    def _rewriter(self) -> Augmenter | None:
        return get_augmenter(self.augmenter, self.translators) if self.uses_unlabeled else None

    def prepare(self) -> None:
        if self._rewriter:
            self._rewriter.check()
        super().prepare()

    def describe(self) -> dict[str, str]:
        if not self.uses_unlabeled:
            return {}
        return {"augmenter": self._rewriter.description if self._rewriter else "noise"}

    def resources(self) -> dict[str, str]:
        return self._rewriter.resources() if self._rewriter else {}

    def _add_unlabeled(self, feed: Feed, task: Task) -> None:
        self._labeled_only = self.uses_unlabeled and not len(task.unlabeled)
        if self.uses_unlabeled and len(task.unlabeled):
            feed.add_unlabeled(self.unlabeled_batch, self._rewriter, self.noise)

    def ramp(self, progress: float) -> float:
        if progress >= self.ramp_end:
            return 1.0
        return 0.0 if progress <= self.ramp_start else (progress - self.ramp_start) / (self.ramp_end - self.ramp_start)

    def objective(self, step: Step) -> Tensor:
        """With no unlabelled text there is only the supervised loss, and the table says so."""
        return NeuralBase.loss(self, step) if self._labeled_only else self.loss(step)
