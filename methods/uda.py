"""UDA (Xie et al., NeurIPS 2020), as its authors' text code runs it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, ClassVar, Literal

from sstc_bench.settings import Defaults, Positive, Range, SearchSpace, Share, Weight
from sstc_bench.training import NeuralMethod, Step, cross_entropy, kl_divergence, sharpen

if TYPE_CHECKING:
    from torch import Tensor


def tsa_threshold(schedule: str, progress: float, classes: int) -> float:
    if schedule == "none":
        return math.inf
    share = {"linear": progress, "exp": math.exp(5 * (progress - 1)), "log": 1 - math.exp(-5 * progress)}[schedule]
    return 1 / classes + share * (1 - 1 / classes)


def annealed_loss(logits: Tensor, labels: Tensor, eta: float) -> Tensor:
    """The mean over the texts whose true class is not yet above `eta`."""
    losses = cross_entropy(logits, labels)
    kept = (-losses).exp() <= eta
    return (losses * kept).sum() / kept.sum().clamp(min=1)


def consistency_loss(guess: Tensor, augmented_logits: Tensor, temperature: float, threshold: float) -> Tensor:
    """The mask reads the guess before sharpening, and the mean is over all rows."""
    return ((guess.amax(1) > threshold) * kl_divergence(sharpen(guess, temperature), augmented_logits)).mean()


class UDA(NeuralMethod):
    """Unsupervised data augmentation: a text and its augmentation must agree (Xie et al., 2020)."""

    name = "uda"
    citation = """@inproceedings{xie2020unsupervised,
  author = {Qizhe Xie and Zihang Dai and Eduard Hovy and Thang Luong and Quoc Le},
  title = {Unsupervised Data Augmentation for Consistency Training},
  booktitle = {Advances in Neural Information Processing Systems 33},
  year = {2020}
}"""

    tsa: Literal["linear", "exp", "log", "none"] = "linear"
    """The schedule by which easy labelled texts are left out."""
    temperature: Positive = 0.85
    """Below 1, it sharpens the guesses."""
    threshold: Share = 0.0
    """The least confidence at which a pseudo-label is trained on."""
    weight: Weight = 1.0
    """The weight of the unlabelled loss."""

    search_space: ClassVar[SearchSpace] = {
        "weight": Range(0.25, 8.0, log=True),
        "temperature": Range(0.2, 1.0),
        "tsa": ["none", "linear", "exp", "log"],
    }

    profile_defaults: ClassVar[Defaults] = {
        "quick": {"noise": 0.6, "tsa": "none", "temperature": 0.4},
        "strong": {
            "learning_rate": 0.000383,
            "head_rate": 0.00192,
            "labeled_noise": 0.511,
            "noise": 0.84,
            "weight": 0.32,
            "temperature": 0.27,
            "tsa": "log",
        },
        "paper": {"tsa": "linear", "temperature": 1.0, "weight": 1.0},
    }

    def loss(self, step: Step) -> Tensor:
        eta = tsa_threshold(self.tsa, step.progress, step.classes)
        loss = annealed_loss(step.forward(step.labeled).logits, step.labels, eta)
        if not step.ramp:
            return loss
        guess = step.guess(step.unlabeled).probabilities
        step.report(guess.argmax(1), guess.amax(1) > self.threshold)
        logits = step.forward(step.augmented()).logits
        return loss + self.weight * step.ramp * consistency_loss(guess, logits, self.temperature, self.threshold)
