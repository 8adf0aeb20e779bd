"""MultiMatch (Sirbu et al., EMNLP 2025)."""

from collections.abc import Sequence

from sstc_bench import Task
from sstc_bench.settings import Range, Size, Weight
from sstc_bench.training import AverageMargins, Output, PseudoLabelMethod, Step, Tensor, cross_entropy

PERCENTILE = 0.05
OTHERS = ([1, 2], [0, 2], [0, 1])


def targets(labels: Tensor, sure: Tensor, passes: Tensor, hard_weight: float) -> tuple[Tensor, Tensor]:
    """Return one head's pseudo-labels and their weights, from the other two heads.

    Each argument is [texts, 2]: their labels, whether their margins are high enough, and whether they pass FreeMatch's
    threshold.
    """
    easy = sure.all(1) & (labels[:, 0] == labels[:, 1])
    hard = sure[:, 0] != sure[:, 1]
    return labels[:, 0].where(sure[:, 0], labels[:, 1]), (easy + hard_weight * hard) * passes.any(1)


def least_margins(table: Tensor, latest: Tensor) -> Tensor:
    """Return each class's 5th percentile of two heads' average margins, over the texts that both last gave it."""
    found = table.new_zeros(table.shape[2])
    for c in range(len(found)):
        if len(agreed := table[(latest == c).all(1), :, c]):
            found[c] = agreed.quantile(PERCENTILE)
    return found


class MultiMatch(PseudoLabelMethod):
    """Three heads; each learns from the other two, most where only one of them is sure (Sirbu et al., 2025)."""

    name = "multimatch"
    version = 3
    citation = """@inproceedings{sirbu2025multimatch,
  author = {Iustin Sirbu and others},
  title = {{MultiMatch}: Multihead Consistency Regularization Matching for Semi-Supervised Text Classification},
  booktitle = {Proceedings of EMNLP},
  year = {2025}
}"""

    weight: Weight = 3.0
    hard_weight: Weight = 3.0
    """The weight of a text that only one of the other heads is sure of."""
    epochs: Size = 20
    """How many times in a run the thresholds on the margins are updated."""

    search_space = {"hard_weight": Range(0.25, 5.0, log=True)}

    profile_defaults = {
        "quick": {
            "learning_rate": 0.000473,
            "head_rate": 0.00191,
            "labeled_noise": 0.507,
            "noise": 0.607,
            "weight": 5.33,
            "hard_weight": 0.301,
        },
        "strong": {
            "learning_rate": 0.000953,
            "head_rate": 0.00144,
            "labeled_noise": 0.21,
            "noise": 0.119,
            "weight": 7.61,
            "hard_weight": 3.1,
        },
        "paper": {"ramp_start": 0.05, "ramp_end": 0.05},
    }

    def start(self, task: Task) -> None:
        super().start(task)
        self.heads = [self.network.new_head(), self.network.new_head()]
        self._margins = AverageMargins(len(task.unlabeled), 3, len(task.classes))
        self._latest = self._margins.table.new_full((len(task.unlabeled), 3), -1).long()
        self._epoch = -1

    def all_heads(self, output: Output) -> Tensor:
        """Return the three heads' logits, as [texts, 3, classes]."""
        import torch

        return torch.stack([output.logits, *(head(output.features) for head in self.heads)], 1)

    def predict_logits(self, texts: Sequence[str]) -> Tensor:
        return self.all_heads(self.network.predict(texts)).mean(1)

    def loss(self, step: Step) -> Tensor:
        labeled = self.all_heads(step.forward(step.labeled))
        loss = 3 * cross_entropy(labeled.flatten(0, 1), step.labels.repeat_interleave(3)).mean()
        if not step.ramp:
            return loss
        if self._epoch < (now := int(step.progress * self.epochs)):
            self._epoch = now
            self._least = [least_margins(self._margins.table[:, two], self._latest[:, two]) for two in OTHERS]

        weak = self.all_heads(step.guess(step.unlabeled)).detach()
        confidence, labels = (guess := weak.softmax(2)).max(2)
        self._latest[step.rows] = labels
        average = self._margins.update(step.rows, weak).gather(2, labels[:, :, None])[:, :, 0]

        # FreeMatch's thresholds, for each head.
        tau = self.average("tau", confidence.mean(0), 1 / step.classes)
        by_class = self.average("P", guess.mean(0), 1 / step.classes)
        passes = confidence >= tau * (by_class / by_class.amax(1, keepdim=True)).gather(1, labels.T).T

        strong = self.all_heads(step.forward(step.augmented()))
        for head, two in enumerate(OTHERS):
            sure = average[:, two] >= self._least[head][labels[:, two]]
            taught, weights = targets(labels[:, two], sure, passes[:, two], self.hard_weight)
            loss = loss + self.weight * step.ramp * (weights * cross_entropy(strong[:, head], taught)).mean() / 3
        step.report(taught, weights)
        return loss
