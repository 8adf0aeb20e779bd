"""SAT (Chen, Han and Poria, Findings of EMNLP 2022)."""

from typing import Literal

from sstc_bench import Task
from sstc_bench.settings import Range, Share, Size, Weight
from sstc_bench.training import Step, Tensor, TwoAugmenters, cross_entropy


def milder_of(logits: Tensor, labels: Tensor) -> Tensor:
    """Return which variant of each text has the lower cross-entropy. `logits` is [texts, 2, classes].

    The log odds of the label give the same order. The cross-entropies themselves round to zero once a text is learned,
    which would leave the choice to the processor's rounding.
    """
    own = labels[:, None, None].expand(-1, 2, 1)
    return (logits.gather(2, own)[..., 0] - logits.scatter(2, own, float("-inf")).logsumexp(2)).argmax(1)


def scorer_loss(scores: Tensor, milder: Tensor) -> Tensor:
    """Return a loss that puts the milder variants above all harsher ones of the batch. `scores` is [texts, 2]."""
    return scores.gather(1, 1 - milder[:, None]).logsumexp((0, 1)) - scores.gather(1, milder[:, None]).mean()


def consistency_loss(logits: Tensor, weak: Tensor, threshold: float) -> tuple[Tensor, Tensor, Tensor]:
    """Train the strong variant on the weak one's confident label. Return the loss, labels and mask."""
    rows = range(len(logits))
    confidence, labels = logits[rows, weak].detach().softmax(1).max(1)
    kept = confidence > threshold
    return (kept * cross_entropy(logits[rows, 1 - weak], labels)).mean(), labels, kept


class SAT(TwoAugmenters):
    """FixMatch that learns, for each text, which augmentation is the weak one (Chen et al., 2022)."""

    name = "sat"
    version = 4
    citation = """@inproceedings{chen2022sat,
  author = {Hui Chen and Wei Han and Soujanya Poria},
  title = {{SAT}: Improving Semi-Supervised Text Classification with Simple Instance-Adaptive Self-Training},
  booktitle = {Findings of EMNLP},
  year = {2022}
}"""

    chooser: Literal["scorer", "classifier"] = "scorer"
    """The kind of network that decides which augmentation is the weak one: scorer or classifier."""
    chooser_width: Size = 64
    """Units of the chooser."""
    threshold: Share = 0.9
    """The least confidence at which a pseudo-label is trained on."""
    weight: Weight = 1.0
    """The weight of the unlabelled loss."""

    search_space = {"weight": Range(0.1, 8.0, log=True), "threshold": Range(0.3, 0.99)}

    profile_defaults = {
        "quick": {
            "learning_rate": 0.000279,
            "head_rate": 0.00177,
            "labeled_noise": 0.591,
            "noise": 0.35,
            "weight": 0.688,
            "threshold": 0.882,
        },
        "paper": {"weight": 0.1, "chooser_width": 768},
    }

    def start(self, task: Task) -> None:
        from torch import nn

        def layers(outputs: int) -> nn.Module:
            width = self.chooser_width
            # tanh is an odd function, so on centred features it cannot learn that one augmenter is always the milder.
            activation = nn.Tanh() if self.profile.name == "paper" else nn.ReLU()
            return nn.Sequential(nn.Linear(self.network.width, width), activation, nn.Linear(width, outputs))

        self.f = layers(self.chooser_width if self.chooser == "scorer" else 2)
        if self.chooser == "scorer":
            self.g = layers(self.chooser_width)

    def mildness(self, original: Tensor, variants: Tensor) -> Tensor:
        """Score how mild each variant is, from the texts' features and their [texts, 2, width] variants'."""
        from torch.nn.functional import cosine_similarity

        if self.chooser == "classifier":
            return self.f(original)
        return cosine_similarity(self.f(original)[:, None], self.g(variants), dim=2)

    def loss(self, step: Step) -> Tensor:
        import torch

        loss = cross_entropy(step.forward(step.labeled).logits, step.labels).mean()

        # The chooser learns from labelled texts, where the milder variant is the one with the lower loss.
        variants = [step.guess(batch) for batch in self.both_labeled(step)]
        milder = milder_of(torch.stack([variant.logits for variant in variants], 1), step.labels)
        original = step.guess(step.labeled_with(0)).features
        scores = self.mildness(original, torch.stack([variant.features for variant in variants], 1))
        choosing = scorer_loss(scores, milder) if self.chooser == "scorer" else cross_entropy(scores, milder).mean()
        loss = loss + choosing
        if not step.ramp:
            return loss

        variants = [step.forward(self.weak(step)), step.forward(step.augmented())]
        with torch.no_grad():
            scores = self.mildness(step.guess(step.unlabeled).features, torch.stack([v.features for v in variants], 1))
        logits = torch.stack([variant.logits for variant in variants], 1)
        unlabeled, labels, kept = consistency_loss(logits, scores.argmax(1), self.threshold)
        step.report(labels, kept)
        return loss + self.weight * step.ramp * unlabeled
