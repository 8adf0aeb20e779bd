"""The base of the FixMatch family: guess a hard label from a text, and train on it with a weight."""

from sstc_bench.method import Task
from sstc_bench.models.output import Output, Tensor
from sstc_bench.settings import Range, Share, Weight
from sstc_bench.training.losses import cross_entropy
from sstc_bench.training.neural import NeuralMethod
from sstc_bench.training.step import Step

EPSILON = 1e-6


class PseudoLabelMethod(NeuralMethod):
    """L = CE(labelled) + weight * mean(w * CE(augmented, label)). A subclass writes `weigh`."""

    weight: Weight = 1.0
    """The weight of the unlabelled loss."""
    memory: Share = 0.05
    """The share of the run that a moving average remembers."""

    search_space = {"weight": Range(0.5, 8.0, log=True)}

    labeled_guess: Tensor
    """The probabilities of this step's labelled batch."""

    def weigh(self, step: Step, guess: Tensor) -> tuple[Tensor, Tensor]:
        """Return a label and a weight for each text, from the unlabelled batch's probabilities."""
        raise NotImplementedError

    def views(self, step: Step) -> tuple[Tensor, Output]:
        """Return the guess, and the output that is trained towards it."""
        return step.guess(step.unlabeled).probabilities, step.forward(step.augmented())

    def penalty(self, trained: Output, weights: Tensor) -> Tensor | float:
        """Return a further term of the unlabelled loss."""
        return 0.0

    def start(self, task: Task) -> None:
        self.averages: dict[str, Tensor] = {}

    def loss(self, step: Step) -> Tensor:
        labeled = step.forward(step.labeled)
        loss, self.labeled_guess = cross_entropy(labeled.logits, step.labels).mean(), labeled.probabilities
        if not step.ramp:
            return loss
        guess, trained = self.views(step)
        labels, weights = self.weigh(step, guess)
        step.report(labels, weights)
        unlabeled = self.weight * (weights * cross_entropy(trained.logits, labels)).mean()
        return loss + step.ramp * (unlabeled + self.penalty(trained, weights))

    def average(self, name: str, value: Tensor, start: float | None = None) -> Tensor:
        """Update a moving average and return it. It begins at `start`, or else at its first value."""
        before = self.averages.get(name, value if start is None else start)
        self.averages[name] = before + (value - before) / max(1.0, self.memory * self.steps)
        return self.averages[name]

    def align(self, guess: Tensor, target: Tensor | float) -> Tensor:
        """Rescale each class so that the guesses average to `target`."""
        scaled = guess * (target + EPSILON) / (self.average("guess", guess.mean(0)) + EPSILON)
        return scaled / scaled.sum(1, keepdim=True)
