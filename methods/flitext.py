"""FLiText (Liu et al., EMNLP 2021)."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from sstc_bench import Task
from sstc_bench.augment import NOISE
from sstc_bench.settings import Positive, Range, Share, Size, Weight
from sstc_bench.training import (
    Output,
    States,
    Step,
    Tensor,
    WordMethod,
    annealed_loss,
    consistency_loss,
    cross_entropy,
    kl_divergence,
    tsa_threshold,
)

if TYPE_CHECKING:
    from sstc_bench.training.network import Network

WIDTHS, PAIRS, SHARED_WIDTH, WORD_NOISE = (2, 3, 5, 7, 9, 11), 4, 200, 0.3


def paired_layers(layers: list[Tensor]) -> list[Tensor]:
    """Return every second layer from the top, such as BERT's 6, 8, 10 and 12.

    With too few layers, the lowest is repeated.
    """
    return [layers[max(0, len(layers) - 1 - 2 * back)] for back in reversed(range(PAIRS))]


class FLiText(WordMethod):
    """UDA trains the encoder, which is then distilled into a TextCNN; the CNN is scored (Liu et al., 2021)."""

    name = "flitext"
    version = 3
    citation = """@inproceedings{liu2021flitext,
  author = {Chen Liu and Mengchao Zhang and Zhibing Fu and Panpan Hou and Yu Li},
  title = {{FLiText}: A Faster and Lighter Semi-Supervised Text Classification with Convolution Networks},
  booktitle = {Proceedings of EMNLP},
  year = {2021}
}"""

    inspiring: Annotated[float, Field(gt=0, lt=1)] = 0.4
    """The share of the run in which UDA trains the teacher, which the paper calls the inspirer."""
    tsa: Literal["linear", "exp", "log", "none"] = "linear"
    """The teacher's schedule of training signal annealing, which leaves out labelled texts that it has learned."""
    temperature: Positive = 0.85
    """The temperature of the teacher's guesses. Below 1, it sharpens them."""
    threshold: Share = 0.0
    """The least confidence at which the teacher trains on a guess."""
    weight: Weight = 1.0
    """The weight of the teacher's unlabelled loss."""
    filters: Size = 50
    """Filters of each width."""
    output_weight: Weight = 1.0
    """The weight of the CNN's loss against the teacher's predicted labels."""
    feature_weight: Weight = 1.0
    """The weight of the loss that matches the CNN's features to the teacher's."""
    consistency_weight: Weight = 1.0
    """The weight of the CNN's consistency loss between a text and its augmentation."""
    steps: Size = 250
    labeled_batch: Size = 16
    unlabeled_batch: Size = 48

    search_space = {
        "weight": Range(0.25, 8.0, log=True),
        "temperature": Range(0.2, 1.0),
        "tsa": ["none", "linear", "exp", "log"],
        "consistency_weight": Range(0.1, 4.0, log=True),
    }

    profile_defaults = {"quick": {"steps": 500}, "paper": {"steps": 25000, "filters": 200, "temperature": 1.0}}

    def make_network(self, task: Task) -> Network:
        from sstc_bench.training.word_networks import TextCNN

        return TextCNN(task.profile, len(task.classes), *self.word_table(task), WIDTHS, self.filters)

    def start(self, task: Task) -> None:
        from torch import nn

        self.inspirer = super().make_network(task)
        self.inspirer.fit_to(task)
        self.inspirer.train()
        self.w = [nn.Linear(self.filters, SHARED_WIDTH) for _ in range(PAIRS)]
        self.v = [nn.Linear(self.inspirer.layer_width, SHARED_WIDTH) for _ in range(PAIRS)]

    def fit(self, task: Task) -> None:
        super().fit(task)
        del self.inspirer, self.w, self.v

    def idle_settings(self) -> dict[str, str]:
        return super().idle_settings() | self.idle_dropout()

    def ramp(self, progress: float) -> float:
        return super().ramp(progress / self.inspiring)

    def loss(self, step: Step) -> Tensor:
        inspired = step.using(self.inspirer)
        if step.progress < self.inspiring:
            return self.inspirer_loss(replace(inspired, total=max(1, round(self.inspiring * step.total))))

        self.inspirer.eval()
        labeled = step.forward(step.labeled_with(0))
        loss = cross_entropy(labeled.logits, step.labels).mean() + self.distil(labeled, inspired.labeled_with(0))
        if not step.ramp:
            return loss
        both = step.forward(step.unlabeled, step.noisy(WORD_NOISE) if self.augmenter == NOISE else step.augmented())
        clean, augmented = map(Output, both.features.chunk(2), both.logits.chunk(2))
        consistency = kl_divergence(clean.probabilities, augmented.logits).mean()
        return loss + self.distil(clean, inspired.unlabeled) + self.consistency_weight * consistency

    def inspirer_loss(self, step: Step) -> Tensor:
        """Return UDA's loss: annealed cross-entropy, and the agreement of a text with its augmentation."""
        logits = step.forward(step.labeled).logits
        loss = annealed_loss(logits, step.labels, tsa_threshold(self.tsa, step.progress, step.classes))
        if step.ramp:
            confidence, labels = (guess := step.guess(step.unlabeled).probabilities).max(1)
            step.report(labels, confidence > self.threshold)
            agreement = consistency_loss(guess, step.forward(step.augmented()).logits, self.temperature, self.threshold)
            loss = loss + self.weight * step.ramp * agreement
        return loss

    def distil(self, target: Output, batch: States) -> Tensor:
        """Return the distillation loss: cross-entropy against the teacher's label, plus the squared error between
        projections of the four widest filters' outputs and of the teacher's layers.
        """
        import torch
        from torch.nn.functional import mse_loss, normalize

        with torch.no_grad():
            labels, layers = self.inspirer(batch).logits.argmax(1), paired_layers(self.inspirer.layer_vectors(batch))
        pairs = zip(self.w, target.features.split(self.filters, 1)[-PAIRS:], self.v, layers, strict=True)
        features = sum(mse_loss(w(normalize(a)).relu(), v(normalize(b)).relu()) for w, a, v, b in pairs)
        return self.output_weight * cross_entropy(target.logits, labels).mean() + self.feature_weight * features
