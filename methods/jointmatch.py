"""JointMatch (Zou and Caragea, EMNLP 2023)."""

from collections.abc import Sequence
from typing import Literal

from sstc_bench import Task
from sstc_bench.augment import NOISE
from sstc_bench.settings import Range, Share, Weight
from sstc_bench.training import Step, Tensor, TwoAugmenters, cross_entropy

DECAY = 0.9


def thresholds(status: Tensor, threshold: float) -> Tensor:
    """Return each class's threshold. The class that is learned best has `threshold`; the others have less."""
    return threshold * status / status.max()


def cross_weights(other_passes: Tensor, differs: Tensor, delta: float) -> Tensor:
    """Weight the texts that pass the other network's threshold: `delta` where the two networks differ, else 1 -
    `delta`.
    """
    return other_passes * (differs * delta + ~differs * (1 - delta))


class JointMatch(TwoAugmenters):
    """Two networks label for each other, with more weight where they differ (Zou and Caragea, 2023)."""

    name = "jointmatch"
    version = 3
    citation = """@inproceedings{zou2023jointmatch,
  author = {Henry Peng Zou and Cornelia Caragea},
  title = {{JointMatch}: A Unified Approach for Diverse and Collaborative Pseudo-Labeling
    to Semi-Supervised Text Classification},
  booktitle = {Proceedings of EMNLP},
  year = {2023}
}"""

    threshold: Share = 0.98
    """The least confidence of a pseudo-label in the best learned class. The others need less."""
    delta: Share = 0.9
    """The weight of a text on which the two networks differ. Other texts get 1 minus this."""
    disagreement: Literal["masks", "labels"] = "masks"
    """What counts as differing: masks, whether a text passes the threshold, as in the authors' code; or labels."""
    weight: Weight = 10.0
    """The weight of the unlabelled loss."""

    search_space = {"weight": Range(1.0, 50.0, log=True), "threshold": Range(0.5, 0.99)}

    profile_defaults = {
        "quick": {
            "learning_rate": 0.0003,
            "head_rate": 0.003,
            "labeled_noise": 0.6,
            "noise": 0.6,
            "weight": 10.0,
            "threshold": 0.98,
        }
    }

    def start(self, task: Task) -> None:
        self.second = self.new_network(task)
        self.status: Tensor | float = 1 / len(task.classes)

    def predict_logits(self, texts: Sequence[str]) -> Tensor:
        return (self.network.predict(texts).probabilities + self.second.predict(texts).probabilities + 1e-12).log()

    def loss(self, step: Step) -> Tensor:
        steps = [step, step.using(self.second)]
        batches = [each.labeled if self.weak_augmenter == NOISE else self.both_labeled(each)[0] for each in steps]
        first, second = (each.forward(batch).logits for each, batch in zip(steps, batches, strict=True))
        loss = cross_entropy(first, step.labels).mean() + cross_entropy(second, step.labels).mean()
        if not step.ramp:
            return loss

        labels, passes = [], []
        for each in steps:
            guess = each.guess(self.weak(each)).probabilities
            self.status = status = DECAY * self.status + (1 - DECAY) * guess.mean(0)
            labels.append(guess.argmax(1))
            passes.append(guess.amax(1) >= thresholds(status, self.threshold)[labels[-1]])
        differs = passes[0] != passes[1] if self.disagreement == "masks" else labels[0] != labels[1]
        for each, other in zip(steps, (1, 0), strict=True):
            losses = cross_entropy(each.forward(each.augmented()).logits, labels[other])
            loss = loss + self.weight * step.ramp * (cross_weights(passes[other], differs, self.delta) * losses).mean()
        step.report(labels[1], passes[1])
        return loss
