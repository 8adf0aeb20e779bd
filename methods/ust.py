"""UST (Mukherjee and Awadallah, NeurIPS 2020). The rounds of self-training share one run of the loop."""

import copy

from sstc_bench import Task
from sstc_bench.settings import Range, Share, Size, Weight
from sstc_bench.training import NeuralMethod, Step, Tensor, bald, cross_entropy, one_hot


def certainty(passes: Tensor, labels: Tensor) -> Tensor:
    """Return log(1 / variance) of the chosen class's probability."""
    return -(passes.var(0, correction=0).gather(1, labels[:, None])[:, 0] + 1e-6).log()


def draw_by_class(ease: Tensor, labels: Tensor, most: int, waits: Tensor) -> Tensor:
    """Mark up to `most` texts of each class, drawn without replacement in proportion to `ease`.

    `waits` are exponential random numbers, and the texts with the least `waits / ease` are drawn.
    """
    times = waits / ease.clamp(min=1e-6)
    return ((labels[:, None] == labels) & (times < times[:, None])).sum(1) < most


class UST(NeuralMethod):
    """Self-training that picks and weights texts by dropout uncertainty (Mukherjee and Awadallah, 2020)."""

    name = "ust"
    version = 2
    citation = """@inproceedings{mukherjee2020uncertainty,
  author = {Subhabrata Mukherjee and Ahmed Hassan Awadallah},
  title = {Uncertainty-aware Self-training for Few-shot Text Classification},
  booktitle = {Advances in Neural Information Processing Systems 33},
  year = {2020}
}"""

    rounds: Size = 10
    """How many times in a run the teacher is replaced with a copy of the student."""
    passes: Size = 5
    """How many noisy predictions of each text estimate its uncertainty."""
    share: Share = 0.5
    """The share of each batch that is picked, equally from each class."""
    weight: Weight = 1.0
    """The weight of the unlabelled loss."""

    search_space = {"weight": Range(0.5, 8.0, log=True), "share": Range(0.2, 1.0), "rounds": Range(3, 50, log=True)}

    def named_augmenters(self) -> dict[str, str]:
        return {"augmenter": "noise"}

    def start(self, task: Task) -> None:
        self.round = -1

    def loss(self, step: Step) -> Tensor:
        import torch

        loss = cross_entropy(step.forward(step.labeled).logits, step.labels).mean()
        if not step.ramp:
            return loss
        if self.round < (now := int(step.progress * self.rounds)):
            self.round, self.teacher = now, copy.deepcopy(step.network).requires_grad_(False)

        passes = torch.stack([self.teacher(step.noisy()).probabilities for _ in range(self.passes)])
        labels = (one_hot(passes.argmax(2).flatten(), step.classes).view_as(passes).sum(0) + passes.mean(0)).argmax(1)
        most = max(1, round(self.share * len(labels) / step.classes))
        picked = draw_by_class(1 - bald(passes), labels, most, step.tensor(step.random.exponential(size=len(labels))))
        weights = picked * certainty(passes, labels)
        step.report(labels, weights)
        student = cross_entropy(step.forward(step.noisy()).logits, labels)
        return loss + self.weight * step.ramp * (weights * student).sum() / weights.sum()
