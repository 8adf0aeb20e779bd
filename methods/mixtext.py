"""MixText and TMix (Chen, Yang and Yang, ACL 2020), with attention masks and a working entropy term."""

from sstc_bench.settings import Positive, Range, Size, Weight
from sstc_bench.training import (
    NeuralMethod,
    States,
    Step,
    Tensor,
    cross_entropy,
    entropy,
    kl_divergence,
    one_hot,
    sharpen,
)

PUBLISHED_LAYERS = (7, 9, 12)


def guess_labels(original: Tensor, variants: list[Tensor], view_weight: float, temperature: float) -> Tensor:
    """Return the sharpened, weighted mean of the predictions for a text and its augmentations."""
    total = sum((view_weight * variant for variant in variants), original)
    return sharpen(total / (1 + view_weight * len(variants)), temperature)


def entropy_loss(logits: Tensor, margin: float) -> Tensor:
    return (entropy(logits) - margin).clamp(min=0).mean()


class MixText(NeuralMethod):
    """Mixes the hidden states of labelled texts, unlabelled texts and their augmentations (Chen et al., 2020)."""

    name = "mixtext"
    version = 2
    citation = """@inproceedings{chen2020mixtext,
  author = {Jiaao Chen and Zichao Yang and Diyi Yang},
  title = {{MixText}: Linguistically-Informed Interpolation of Hidden Space for Semi-Supervised Text Classification},
  booktitle = {Proceedings of ACL},
  year = {2020}
}"""

    tmix: bool = False
    """Whether to run TMix, which mixes only labelled texts and uses no unlabelled ones."""
    alpha: Positive = 16.0
    """The mixing weight is drawn from Beta(alpha, alpha)."""
    temperature: Positive = 0.5
    """The temperature of the guesses. Below 1, it sharpens them."""
    weight: Weight = 1.0
    """The weight of the unlabelled loss."""
    views: Size = 2
    """Augmentations of each unlabelled text."""
    view_weight: Weight = 0.0
    """The weight of each augmentation in the guess; the original's is 1."""
    weighed_views: Size | None = None
    """How many of the augmentations, from the first, enter the guess. By default all do."""
    entropy_weight: Weight = 0.0
    """The weight of the entropy term."""
    entropy_margin: Weight = 0.7
    """A prediction whose entropy is below this many nats adds no entropy loss."""

    search_space = {
        "weight": Range(0.5, 8.0, log=True),
        "temperature": Range(0.2, 1.0),
        "alpha": Range(0.5, 32.0, log=True),
    }

    profile_defaults = {
        "quick": {
            "learning_rate": 0.0003,
            "head_rate": 0.003,
            "labeled_noise": 0.6,
            "noise": 0.6,
            "weight": 1.0,
            "temperature": 0.5,
            "alpha": 16.0,
        },
        "laptop": {
            "unlabeled_batch": 12,
            "learning_rate": 0.000317,
            "head_rate": 0.00145,
            "labeled_noise": 0.113,
            "noise": 0.647,
            "weight": 0.909,
            "temperature": 0.257,
            "alpha": 9.94,
        },
        "strong": {
            "learning_rate": 9.08e-05,
            "head_rate": 0.00108,
            "labeled_noise": 0.232,
            "noise": 0.627,
            "weight": 0.872,
            "temperature": 0.574,
            "alpha": 14.0,
        },
        "paper": {"translators": "de,ru", "ramp_end": 1.0, "alpha": 16.0, "temperature": 0.5, "weight": 1.0},
    }

    @property
    def uses_unlabeled(self) -> bool:
        return not self.tmix

    def idle_settings(self) -> dict[str, str]:
        idle = super().idle_settings()
        if not self.entropy_weight:
            idle["entropy_margin"] = "entropy_weight is 0"
        if not self.view_weight:
            idle["weighed_views"] = "view_weight is 0"
        if self.tmix:
            guessing = ("temperature", "weight", "views", "view_weight", "weighed_views")
            idle |= dict.fromkeys((*guessing, "entropy_weight", "entropy_margin"), "it uses no unlabelled text")
        return idle

    def loss(self, step: Step) -> Tensor:
        labels = one_hot(step.labels, step.classes)
        if self.tmix or not step.ramp:
            return cross_entropy(*self.mix(step, [step.labeled], labels)).mean()

        import torch

        variants = [step.augmented(variant) for variant in range(self.views)]
        original = (step.forward if self.entropy_weight else step.guess)(step.unlabeled)
        opinions = [step.guess(variant).probabilities for variant in variants[: self.weighed_views] if self.view_weight]
        guess = guess_labels(original.probabilities, opinions, self.view_weight, self.temperature)
        step.report(guess.argmax(1))

        targets = torch.cat([labels, guess.repeat(1 + self.views, 1)])
        logits, targets = self.mix(step, [step.labeled, step.unlabeled, *variants], targets)
        b = len(labels)
        unlabeled = self.weight * kl_divergence(targets[b:], logits[b:]).mean()
        unlabeled = unlabeled + self.entropy_weight * entropy_loss(original.logits, self.entropy_margin)
        return cross_entropy(logits[:b], targets[:b]).mean() + step.ramp * unlabeled

    def mix(self, step: Step, batches: list[States], targets: Tensor) -> tuple[Tensor, Tensor]:
        """Apply TMix with one weight, layer and pairing for the whole batch. Return logits and mixed targets."""
        weight = float(step.random.beta(self.alpha, self.alpha))
        if not self.tmix:
            weight = max(weight, 1 - weight)  # so that a labelled row stays mostly labelled
        layers = step.mix_layers
        layer = int(step.random.choice(PUBLISHED_LAYERS if layers == list(range(1, 13)) else layers))
        partners = step.random.permutation(len(targets))
        logits = step.mixed(batches, partners, weight, layer).logits
        return logits, weight * targets + (1 - weight) * targets[step.tensor(partners)]
