"""MarginMatch (Sosea and Caragea, CVPR 2023)."""

import numpy as np

from sstc_bench import Task
from sstc_bench.settings import Range, Rate, Share
from sstc_bench.training import AverageMargins, Curriculum, Output, PseudoLabelMethod, Step, Tensor, cross_entropy

PERCENTILE, LAST_DECOYS = 0.95, 0.9


class MarginMatch(PseudoLabelMethod):
    """FlexMatch that also requires a pseudo-label's average margin to be high (Sosea and Caragea, 2023)."""

    name = "marginmatch"
    version = 3
    citation = """@inproceedings{sosea2023marginmatch,
  author = {Tiberiu Sosea and Cornelia Caragea},
  title = {{MarginMatch}: Improving Semi-Supervised Learning with Pseudo-Margins},
  booktitle = {Proceedings of CVPR},
  year = {2023}
}"""

    threshold: Share = 0.95
    """The least confidence of a pseudo-label in the best learned class. The others need less."""
    decoys: Rate = 0.01
    """The share of the pool that is assigned to an extra, made-up class, to measure the margin that a wrong label
    reaches.
    """
    gamma: float = 0.0
    """The least average margin of a pseudo-label, while no decoy has been seen to set it."""

    search_space = {"threshold": Range(0.5, 0.99), "decoys": Range(0.005, 0.05, log=True)}

    profile_defaults = {
        "strong": {
            "learning_rate": 3.98e-05,
            "head_rate": 0.00209,
            "labeled_noise": 0.0563,
            "noise": 0.835,
            "weight": 1.51,
            "threshold": 0.701,
            "decoys": 0.00543,
        }
    }

    def start(self, task: Task) -> None:
        self._curriculum = Curriculum(min(len(task.unlabeled), self.steps * self.unlabeled_batch), len(task.classes))
        pool = len(task.unlabeled)
        self.decoy_head = self.network.new_head(1)
        self._margins = AverageMargins(pool, len(task.classes) + 1)
        self._is_decoy = np.random.default_rng(task.seed).permutation(pool) < self.decoys * pool

    def weigh(self, step: Step, guess: Tensor) -> tuple[Tensor, Tensor]:
        confidence, labels = guess.max(1)
        return labels, self._curriculum.passes(step, confidence, labels, self.threshold)

    def idle_settings(self) -> dict[str, str]:
        return super().idle_settings() | {"memory": "it keeps no moving average"}

    def extended(self, output: Output) -> Tensor:
        """Return the logits, with the decoys' class last."""
        import torch

        return torch.cat([output.logits, self.decoy_head(output.features)], 1)

    def least_margin(self, is_decoy: Tensor) -> Tensor | float:
        seen = self._margins.table[is_decoy & (self._margins.visits > 0), -1]
        return seen.quantile(PERCENTILE) if len(seen) else self.gamma

    def loss(self, step: Step) -> Tensor:
        loss = cross_entropy(self.extended(step.forward(step.labeled)), step.labels).mean()
        if not step.ramp:
            return loss
        weak, is_decoy = step.guess(step.unlabeled), step.tensor(self._is_decoy)
        labels, confident = self.weigh(step, weak.probabilities)
        average = self._margins.update(step.rows, self.extended(weak)).gather(1, labels[:, None])[:, 0]
        kept = confident & (average >= self.least_margin(is_decoy))

        decoys = is_decoy[step.rows] & (step.progress < LAST_DECOYS)
        step.report(labels, kept & ~decoys)
        targets, weights = labels.masked_fill(decoys, step.classes), kept.float().where(~decoys, kept.float().mean())
        strong = self.extended(step.forward(step.augmented()))
        return loss + self.weight * step.ramp * (weights * cross_entropy(strong, targets)).mean()
