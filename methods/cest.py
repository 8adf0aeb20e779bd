"""CEST (Tsai, Lin and Fu, AAAI 2022)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sstc_bench import Task
from sstc_bench.settings import Count, Range, Rate, Share, Size, Weight
from sstc_bench.training import Adapting, RoundsMethod, Step, Tensor, bald, cross_entropy

TAU, PARTNERS, WIDTH = 10, 2, 128


def robust_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the cross-entropy, made linear in p below p = 1/TAU, so that a wrong label's gradient stays bounded."""
    losses = cross_entropy(logits, labels)
    return losses.where(losses < math.log(TAU), 1 + math.log(TAU) - TAU * (-losses).exp())


def neighbour_loss(z: Tensor, labels: Tensor, variance: Tensor) -> Tensor:
    """Return the contrastive loss. Each row is pulled towards two rows of its label, and pushed from two of others.

    Those partners are the rows whose predictions have the least `variance`.
    """
    squared = (z.square().sum(1, keepdim=True) - 2 * z @ z.T + z.square().sum(1)).clamp(min=1e-8) / z.shape[1]
    same = labels[:, None] == labels

    def over_partners(values: Tensor, allowed: Tensor) -> Tensor:
        ranked = variance.where(allowed, math.inf).topk(min(PARTNERS, len(z)), largest=False)
        found = ranked.values.isfinite()
        return (values.gather(1, ranked.indices) * found).sum(1) / found.sum(1).clamp(min=1)

    pulls = over_partners(squared, same.clone().fill_diagonal_(False))
    return (pulls + over_partners((1 - squared.sqrt()).relu().square(), ~same)).mean() / 2


def draw_by_class(weights: np.ndarray, labels: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """Draw up to `most` positions of each class, without replacement, in proportion to `weights`."""
    order = np.argsort(random.exponential(size=len(labels)) / weights.clip(min=1e-9))
    order = order[weights[order] > 0]
    return np.concatenate([order[labels[order] == c][:most] for c in np.unique(labels)])


def factorise(layer: tuple[Tensor, Tensor], first: Any, second: Any) -> None:
    """Set two linear layers so that together they have this weight and bias, as far as their width allows."""
    import torch

    weight, bias = layer
    left, values, right = torch.linalg.svd(weight, full_matrices=False)
    values = values * (values > 1e-4 * values[0])  # the rows sum to zero, so one direction is only rounding noise
    roots = values[: (rank := min(len(values), WIDTH))].sqrt()
    with torch.no_grad():
        first.weight[:rank], first.bias[:rank] = roots[:, None] * right[:rank], 0
        second.weight[:, :rank], second.weight[:, rank:], second.bias[:] = left[:, :rank] * roots, 0, bias


class CEST(Adapting, RoundsMethod):
    """Self-training on low-uncertainty texts, with a contrastive and a noise-robust loss (Tsai et al., 2022)."""

    name = "cest"
    version = 4
    citation = """@inproceedings{tsai2022contrast,
  author = {Austin Cheng-Yun Tsai and Sheng-Ya Lin and Li-Chen Fu},
  title = {Contrast-Enhanced Semi-supervised Text Classification with Few Labels},
  booktitle = {Proceedings of AAAI},
  year = {2022}
}"""

    adapt_steps: Count = 0
    drawn: Size = 500
    passes: Size = 5
    """How many noisy predictions of each text estimate its uncertainty."""
    share: Share = 0.25
    """The share of the drawn texts that is picked, equally from each class."""
    head_dropout: Rate = 0.5
    """Dropout before the classifier."""
    contrast_weight: Weight = 0.75
    """The weight of the contrastive loss."""
    labeled_weight: Weight = 0.0
    """The weight of the labelled texts, once the rounds have begun."""

    search_space = {"contrast_weight": Range(0.05, 3.0, log=True), "share": Range(0.1, 0.9)}

    profile_defaults = {
        "quick": {
            "drawn": 1000,
            "ramp_start": 0.2,
            "learning_rate": 0.000363,
            "head_rate": 0.00145,
            "labeled_noise": 0.113,
            "noise": 0.647,
            "contrast_weight": 0.888,
            "share": 0.15,
        },
        "laptop": {"rounds": 4, "passes": 3, "ramp_start": 0.3},
        "paper": {"adapt_steps": 5000, "drawn": 8000, "passes": 30, "rounds": 30, "ramp_start": 0.05, "noise": 0.1},
    }

    def start(self, task: Task) -> None:
        from torch import nn

        super().start(task)
        self.project = nn.Linear(self.network.width, WIDTH)
        self.classify = nn.Sequential(nn.Dropout(self.head_dropout), nn.Linear(WIDTH, len(task.classes)))
        if solution := getattr(self.network, "solution", None):
            factorise(solution, self.project, self.classify[1])
        self._variance = np.zeros(len(task.unlabeled), np.float32)

    def predict_logits(self, texts: Sequence[str]) -> Tensor:
        return self.classify(self.project(self.network.predict(texts).features))

    def choose(self, step: Step, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        import torch

        with torch.no_grad():
            labels = self.classify[1](self.project(step.all_unlabeled(0, rows).features)).argmax(1)
            noisy = (step.all_unlabeled(self.noise, rows).features for _ in range(self.passes))
            passes = torch.stack([self.classify(self.project(features)).softmax(1) for features in noisy])
        self._variance[rows] = passes.var(0, correction=0).gather(1, labels[:, None])[:, 0].cpu().numpy()
        guesses, most = labels.cpu().numpy(), max(1, round(self.share * len(rows) / step.classes))
        picked = draw_by_class((1 - bald(passes)).relu().cpu().numpy(), guesses, most, step.random)
        return rows[picked], guesses[picked]

    def loss(self, step: Step) -> Tensor:
        loss = cross_entropy(self.classify(self.project(step.forward(step.labeled).features)), step.labels).mean()
        if (taught := self.taught(step, latest=True)) is None:
            return loss
        rows, labels = taught
        z = self.project(step.forward(step.chosen(rows, self.noise)).features)
        contrast = neighbour_loss(z, labels, step.tensor(self._variance[rows]))
        loss = self.labeled_weight * loss + robust_loss(self.classify(z), labels).mean()
        return loss + self.contrast_weight * contrast
