"""PGPL (Yang et al., ACL 2023). Equation numbers are the paper's; docs/methods/pgpl.md has our readings."""

from collections import deque
from typing import Literal

from sstc_bench import Task
from sstc_bench.settings import Count, Positive, Range, Share, Size, Weight
from sstc_bench.training import NeuralMethod, Step, Tensor, cross_entropy, one_hot

HIGHEST_START = 0.9
"""TSA's threshold never starts above this. At 1, which few classes would reach, it would leave no text out."""


def tsa_threshold(progress: float, tau: float) -> float:
    """Return the annealing threshold of equation 2."""
    return progress * (1 - tau) + tau


def annealed_loss(logits: Tensor, labels: Tensor, eta: float) -> Tensor:
    """Return equation 3: cross-entropy, without the texts that are already right with confidence `eta`."""
    losses = cross_entropy(logits, labels)
    return (losses * ((-losses).exp() < eta)).mean()


def selective_loss(augmented_logits: Tensor, guesses: Tensor, selected: Tensor) -> Tensor:
    """Return equation 5: the cross-entropy of the selected texts' augmentations against their guesses."""
    return (cross_entropy(augmented_logits, guesses) * selected).mean()


def prototypes(features: Tensor, labels: Tensor, classes: int) -> Tensor:
    """Return the mean vector of each class (equations 7 and 8)."""
    members = one_hot(labels, classes)
    return members.T @ features / members.sum(0).clamp(min=1)[:, None]


def distances(features: Tensor, centres: Tensor) -> Tensor:
    """Return [texts, classes] Euclidean distances, not squared."""
    squared = features.square().sum(1, keepdim=True) - 2 * features @ centres.T + centres.square().sum(1)
    return squared.clamp(min=1e-8).sqrt()


def contrast(features: Tensor, labels: Tensor, centres: Tensor, scale: float, weights: Tensor | float = 1.0) -> Tensor:
    """Return either sum of equation 9, which pulls texts towards their class's prototype."""
    return (weights * cross_entropy(-scale * distances(features, centres), labels)).mean()


def quotas(counts: Tensor, history: Tensor) -> Tensor:
    """Return equations 11 and 12: a class gives up as many texts as it has lately been ahead of the least trained."""
    return (counts - (history - history.min())).clamp(min=0)


def nearest(distance: Tensor, guesses: Tensor, quota: Tensor) -> Tensor:
    """Return whether a text is among the `quota` nearest to its guessed class's prototype (equations 6 and 13)."""
    nearer = (guesses[:, None] == guesses) & (distance < distance[:, None])
    return nearer.sum(1) < quota[guesses]


class PGPL(NeuralMethod):
    """Prototype-guided pseudo-labelling with prototype-anchored contrasting (Yang et al., 2023)."""

    name = "pgpl"
    version = 5
    citation = """@inproceedings{yang2023prototype,
  author = {Weiyi Yang and Richong Zhang and Junfan Chen and Lihong Wang and Jaein Kim},
  title = {Prototype-Guided Pseudo Labeling for Semi-Supervised Text Classification},
  booktitle = {Proceedings of ACL},
  year = {2023}
}"""

    tsa: bool = True
    """Training signal annealing: leave out the labelled texts that are learned already."""
    pac: bool = True
    """Prototype-anchored contrasting: pull texts towards their class's prototype."""
    pgp: bool = True
    """Prototype-guided pseudo-labelling: pick the texts nearest to their prototype."""
    beta1: Weight = 1.0
    """The weight of the pseudo-labels' loss."""
    beta2: Weight = 0.5
    """The weight of the contrastive loss."""
    lam: Weight = 0.2
    """The weight of unlabelled texts within the contrastive loss."""
    tsa_margin: Share = 0.7
    """How far above 1/C the threshold starts. A head that starts at the labels' solution is sure of them at once."""
    history: Size = 5
    """Steps over which the texts picked for each class are counted."""
    counts: Literal["selected", "guessed"] = "selected"
    """Which texts that history counts. The paper's prose says selected, and its equation 10 says guessed."""
    refresh: Count = 20
    """Steps between recomputing the prototypes. 0 recomputes them at every step, with gradient."""
    scale: Positive = 1.0
    """Multiplies the distances in the contrastive loss."""

    search_space = {
        "labeled_noise": Range(0.4, 0.9),  # with less, TSA leaves out nearly every labelled text
        "beta1": Range(0.5, 8.0, log=True),
        "beta2": Range(0.25, 2.0, log=True),
        "lam": Range(0.1, 2.0, log=True),
    }

    profile_defaults = {
        "quick": {"learning_rate": 5.89e-05, "head_rate": 0.00122},  # docs/methods/pgpl.md says why the rest is untuned
        "laptop": {
            "learning_rate": 0.000184,
            "head_rate": 0.00187,
            "labeled_noise": 0.854,
            "noise": 0.67,
            "beta1": 2.73,
            "beta2": 0.319,
            "lam": 0.249,
        },
        "strong": {
            "learning_rate": 2.96e-05,
            "head_rate": 0.00117,
            "labeled_noise": 0.21,
            "noise": 0.483,
            "beta1": 4.56,
            "beta2": 0.376,
            "lam": 0.49,
        },
        "paper": {"tsa_margin": 0.3},
    }

    def idle_settings(self) -> dict[str, str]:
        idle = super().idle_settings()
        for part, keys in (("tsa", ["tsa_margin"]), ("pac", ["beta2", "lam"]), ("pgp", ["history"])):
            if not getattr(self, part):
                idle |= dict.fromkeys(keys, f"{part} is off")
        return idle

    def start(self, task: Task) -> None:
        self.recent: deque[Tensor] = deque(maxlen=self.history)

    def loss(self, step: Step) -> Tensor:
        if not self.refresh or step.number % self.refresh == 0:
            self.centres = prototypes(*step.all_labeled(gradient=not self.refresh), step.classes)

        if step.ramp:
            labeled, augmented = step.forward_each(step.labeled, step.augmented())
        else:
            labeled = step.forward(step.labeled)
        tau = min(HIGHEST_START, 1 / step.classes + self.tsa_margin)
        eta = tsa_threshold(step.progress, tau) if self.tsa else float("inf")
        loss = annealed_loss(labeled.logits, step.labels, eta)
        if self.pac:
            rewritten = step.augmented_labeled()
            features = labeled.features if rewritten is step.labeled else step.forward(rewritten).features
            loss = loss + self.beta2 * contrast(features, step.labels, self.centres, self.scale)
        if not step.ramp:
            return loss

        clean = step.guess(step.unlabeled)
        confidence, guesses = clean.probabilities.max(1)  # equation 4
        selected = self.select(clean.features, guesses, step.classes)
        step.report(guesses, selected)
        unlabeled = self.beta1 * selective_loss(augmented.logits, guesses, selected)
        if self.pac:
            pull = contrast(augmented.features, guesses, self.centres, self.scale, confidence)
            unlabeled = unlabeled + self.beta2 * self.lam * pull
        return loss + step.ramp * unlabeled  # equation 14

    def select(self, features: Tensor, guesses: Tensor, classes: int) -> Tensor:
        if not self.pgp:
            return guesses >= 0
        members = one_hot(guesses, classes)
        counts = members.sum(0)  # equation 10
        quota = quotas(counts, sum(self.recent, counts * 0))
        selected = nearest((distances(features, self.centres.detach()) * members).sum(1), guesses, quota)
        self.recent.append(counts if self.counts == "guessed" else (members * selected[:, None]).sum(0))
        return selected
