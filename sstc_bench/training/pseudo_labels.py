"""The base of the FixMatch family: guess each unlabelled text's class, and train its augmentation on that guess."""

from sstc_bench.method import Task
from sstc_bench.models.output import Output, Tensor
from sstc_bench.settings import Range, Share, Weight
from sstc_bench.training.losses import cross_entropy
from sstc_bench.training.neural import NeuralMethod
from sstc_bench.training.step import Step

EPSILON = 1e-6


class PseudoLabelMethod(NeuralMethod):
    """A method that trains augmented texts on hard pseudo-labels. A subclass writes `weigh`.

    The loss is CE(labelled) + weight * mean(w * CE(augmented, pseudo-label)). CE is the cross-entropy, and `weigh`
    gives each text its pseudo-label and its w.

    Examples:
        >>> from sstc_bench import check_method
        >>> from sstc_bench.training import PseudoLabelMethod
        >>> class Confident(PseudoLabelMethod):
        ...     name = "confident"
        ...
        ...     def weigh(self, step, guess):
        ...         confidence, labels = guess.max(1)
        ...         return labels, (confidence > 0.9).float()
        >>> check_method(Confident)
    """

    weight: Weight = 1.0
    """The weight of the unlabelled loss."""
    memory: Share = 0.05
    """The time constant of the moving averages, as a share of the run's steps."""

    search_space = {"weight": Range(0.5, 8.0, log=True)}

    labeled_guess: Tensor
    """The probabilities of this step's labelled batch."""

    def weigh(self, step: Step, guess: Tensor) -> tuple[Tensor, Tensor]:
        """Return a pseudo-label and a weight for each unlabelled text. A weight of 0 leaves the text out.

        Args:
            step: The current step.
            guess: The probabilities of the unlabelled batch, [texts, classes].
        """
        raise NotImplementedError

    def views(self, step: Step) -> tuple[Tensor, Output]:
        """Return the probabilities of the unlabelled batch, and the output for its augmented version.

        Args:
            step: The current step.
        """
        return step.guess(step.unlabeled).probabilities, step.forward(step.augmented())

    def penalty(self, trained: Output, weights: Tensor) -> Tensor | float:
        """Return a term to add to the unlabelled loss. The default is 0.

        Args:
            trained: The network's output for the augmented batch.
            weights: The weights that `weigh` returned.
        """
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
        """Update an exponential moving average, and return it.

        Args:
            name: Which average to update.
            value: This step's value.
            start: The average before the first step. The default is the first value.
        """
        before = self.averages.get(name, value if start is None else start)
        self.averages[name] = before + (value - before) / max(1.0, self.memory * self.steps)
        return self.averages[name]

    def align(self, guess: Tensor, target: Tensor | float) -> Tensor:
        """Apply distribution alignment: rescale each class so that the guesses average to `target` over time.

        Args:
            guess: The probabilities of the unlabelled batch, [texts, classes].
            target: The wanted share of each class, or one number for all.
        """
        scaled = guess * (target + EPSILON) / (self.average("guess", guess.mean(0)) + EPSILON)
        return scaled / scaled.sum(1, keepdim=True)
