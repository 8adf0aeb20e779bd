"""UDA (Xie et al., NeurIPS 2020), as its authors' text code runs it."""

from typing import Literal

from sstc_bench.settings import Positive, Range, Share, Weight
from sstc_bench.training import NeuralMethod, Step, Tensor, annealed_loss, consistency_loss, tsa_threshold


class UDA(NeuralMethod):
    """Unsupervised data augmentation: a text and its augmentation must agree (Xie et al., 2020)."""

    name = "uda"
    version = 2
    citation = """@inproceedings{xie2020unsupervised,
  author = {Qizhe Xie and Zihang Dai and Eduard Hovy and Thang Luong and Quoc Le},
  title = {Unsupervised Data Augmentation for Consistency Training},
  booktitle = {Advances in Neural Information Processing Systems 33},
  year = {2020}
}"""

    tsa: Literal["linear", "exp", "log", "none"] = "linear"
    """The schedule of training signal annealing, which leaves out labelled texts that are already learned."""
    temperature: Positive = 0.85
    """The temperature of the guesses. Below 1, it sharpens them."""
    threshold: Share = 0.0
    """The least confidence at which a pseudo-label is trained on."""
    weight: Weight = 1.0
    """The weight of the unlabelled loss."""

    search_space = {
        "weight": Range(0.5, 8.0, log=True),
        "temperature": Range(0.2, 1.0),
        "tsa": ["none", "linear", "exp", "log"],
    }

    profile_defaults = {
        "laptop": {
            "learning_rate": 0.0001,
            "head_rate": 0.003,
            "labeled_noise": 0.6,
            "noise": 0.6,
            "weight": 1.0,
            "temperature": 0.85,
            "tsa": "linear",
        },
        "strong": {
            "learning_rate": 0.000885,
            "head_rate": 0.000538,
            "labeled_noise": 0.845,
            "noise": 0.721,
            "weight": 1.83,
            "temperature": 0.759,
            "tsa": "linear",
        },
        "paper": {"tsa": "linear", "temperature": 1.0, "weight": 1.0},
    }

    def loss(self, step: Step) -> Tensor:
        eta = tsa_threshold(self.tsa, step.progress, step.classes)
        if not step.ramp:
            return annealed_loss(step.forward(step.labeled).logits, step.labels, eta)
        guess = step.guess(step.unlabeled).probabilities
        step.report(guess.argmax(1), guess.amax(1) > self.threshold)
        labeled, augmented = step.forward_each(step.labeled, step.augmented())
        consistency = consistency_loss(guess, augmented.logits, self.temperature, self.threshold)
        return annealed_loss(labeled.logits, step.labels, eta) + self.weight * step.ramp * consistency
