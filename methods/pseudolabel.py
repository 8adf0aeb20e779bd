"""Pseudo-label (Lee, 2013), as USB runs it."""

from sstc_bench.settings import Range, Share
from sstc_bench.training import Output, PseudoLabelMethod, Step, Tensor


class PseudoLabel(PseudoLabelMethod):
    """Trains on its own confident guesses, with no augmentation (Lee, 2013)."""

    name = "pseudolabel"
    version = 2
    citation = """@inproceedings{lee2013pseudo,
  author = {Dong-Hyun Lee},
  title = {Pseudo-Label: The Simple and Efficient Semi-Supervised Learning Method for Deep Neural Networks},
  booktitle = {ICML Workshop on Challenges in Representation Learning},
  year = {2013}
}"""

    threshold: Share = 0.95
    """The least confidence at which a pseudo-label is trained on."""
    ramp_start: Share = 0.0
    ramp_end: Share = 0.4

    search_space = {"threshold": Range(0.5, 0.99)}

    def named_augmenters(self) -> dict[str, str]:
        return {}

    def idle_settings(self) -> dict[str, str]:
        return super().idle_settings() | {"memory": "it keeps no moving average", "noise": "it augments nothing"}

    def describe(self) -> dict[str, str]:
        return super().describe() | {"augmenter": "none"}

    def views(self, step: Step) -> tuple[Tensor, Output]:
        output = step.forward(step.unlabeled)
        return output.probabilities, output

    def weigh(self, step: Step, guess: Tensor) -> tuple[Tensor, Tensor]:
        confidence, labels = guess.max(1)
        return labels, confidence >= self.threshold
