"""Per-text statistics that decide which pseudo-labels to trust: average margins, and curriculum thresholds."""

import numpy as np

from sstc_bench.models.output import Tensor
from sstc_bench.training.step import Step

SMOOTHING = 0.997


def margins(logits: Tensor) -> Tensor:
    """Return each class's logit less the largest of the others."""
    top = logits.topk(2, dim=-1).values
    first, second = top[..., :1], top[..., 1:]
    return logits - second.where(logits == first, first)


class AverageMargins:
    """Each text's average pseudo-margins (Sosea and Caragea, 2023). At its visit n, A += 0.997 (M - A) / (1 + n)."""

    def __init__(self, pool: int, *shape: int) -> None:
        import torch

        from sstc_bench.models.hardware import device

        self.table, self.visits = torch.zeros(pool, *shape, device=device()), torch.zeros(pool, device=device())

    def update(self, rows: Tensor, logits: Tensor) -> Tensor:
        """Update these rows' running margins, and return them."""
        rate = SMOOTHING / (1 + self.visits[rows]).view(-1, *[1] * (logits.dim() - 1))
        self.table[rows] += rate * (margins(logits.detach()) - self.table[rows])
        self.visits[rows] += 1
        return self.table[rows]


class Curriculum:
    """FlexMatch's thresholds, which are lower for classes with fewer confident texts (Zhang et al., 2021).

    `drawn` is how many different texts the run will see. A text that it never draws must not count as unlearned.
    """

    def __init__(self, drawn: int, classes: int) -> None:
        self.latest, self.slots = np.full(drawn, classes), dict[int, int]()
        """Each text's latest confident label, or `classes` if it has none; and each text's place in that array."""

    def passes(self, step: Step, confidence: Tensor, labels: Tensor, threshold: float) -> Tensor:
        """Return which guesses reach their class's threshold, and remember those that reach `threshold` itself."""
        counts = np.bincount(self.latest, minlength=step.classes + 1)
        learned, sure = step.tensor(counts[:-1] / counts.max())[labels], confidence >= threshold
        slots = [self.slots.setdefault(row, len(self.slots)) for row in step.rows[sure].tolist()]
        self.latest[slots] = labels[sure].tolist()
        return confidence >= threshold * learned / (2 - learned)
