"""The base of methods that have a second augmenter."""

from sstc_bench.augment import NOISE
from sstc_bench.models.output import States
from sstc_bench.settings import Rate
from sstc_bench.training.neural import NeuralMethod
from sstc_bench.training.step import Step

WEAK = "weak_augmenter"


class TwoAugmenters(NeuralMethod):
    weak_augmenter: str = NOISE
    """The second augmenter. It takes the same values as `augmenter`."""
    weak_noise: Rate = 0.1
    """The share that its noise drops."""

    profile_defaults = {"paper": {"weak_augmenter": "synonyms"}}

    def named_augmenters(self) -> dict[str, str]:
        return super().named_augmenters() | {WEAK: self.weak_augmenter}

    def idle_settings(self) -> dict[str, str]:
        rewrites = {"noise": self.augmenter != NOISE, "weak_noise": self.weak_augmenter != NOISE}
        return super().idle_settings() | {key: "its augmenter rewrites texts" for key in rewrites if rewrites[key]}

    def weak(self, step: Step) -> States:
        """Return the unlabelled batch, weakly augmented."""
        return step.noisy(self.weak_noise) if self.weak_augmenter == NOISE else step.augmented(by=WEAK)

    def both_labeled(self, step: Step) -> tuple[States, States]:
        """Return the labelled batch from the weak augmenter, and from the other."""
        weak = step.labeled_with(self.weak_noise) if self.weak_augmenter == NOISE else step.augmented_labeled(WEAK)
        return weak, step.labeled_with(self.noise) if self.augmenter == NOISE else step.augmented_labeled()
