"""The base of methods that have a second augmenter."""

from sstc_bench.augment import NOISE
from sstc_bench.models.output import States
from sstc_bench.settings import Rate
from sstc_bench.training.neural import NeuralMethod
from sstc_bench.training.step import Step

WEAK = "weak_augmenter"


class TwoAugmenters(NeuralMethod):
    """A neural method with a weak augmenter beside its usual, strong one.

    Examples:
        >>> from sstc_bench import check_method
        >>> from sstc_bench.training import TwoAugmenters, kl_divergence
        >>> class Agreement(TwoAugmenters):
        ...     name = "agreement"
        ...
        ...     def loss(self, step):
        ...         guess = step.guess(self.weak(step)).probabilities
        ...         gap = kl_divergence(guess, step.forward(step.augmented()).logits).mean()
        ...         return super().loss(step) + step.ramp * gap
        >>> check_method(Agreement)
    """

    weak_augmenter: str = NOISE
    """The weak augmenter. It takes the same values as `augmenter`."""
    weak_noise: Rate = 0.1
    """The share of features or tokens that the weak augmenter drops, if it is noise."""

    profile_defaults = {"paper": {"weak_augmenter": "synonyms"}}

    def named_augmenters(self) -> dict[str, str]:
        return super().named_augmenters() | {WEAK: self.weak_augmenter}

    def idle_settings(self) -> dict[str, str]:
        rewrites = {"noise": self.augmenter != NOISE, "weak_noise": self.weak_augmenter != NOISE}
        return super().idle_settings() | {key: "its augmenter rewrites texts" for key in rewrites if rewrites[key]}

    def weak(self, step: Step) -> States:
        """Return the unlabelled batch, weakly augmented.

        Args:
            step: The current step.
        """
        return step.noisy(self.weak_noise) if self.weak_augmenter == NOISE else step.augmented(by=WEAK)

    def both_labeled(self, step: Step) -> tuple[States, States]:
        """Return the labelled batch twice: weakly augmented, and strongly augmented.

        Args:
            step: The current step.
        """
        weak = step.labeled_with(self.weak_noise) if self.weak_augmenter == NOISE else step.augmented_labeled(WEAK)
        return weak, step.labeled_with(self.noise) if self.augmenter == NOISE else step.augmented_labeled()
