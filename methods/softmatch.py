"""SoftMatch (Chen et al., ICLR 2023)."""

from sstc_bench.settings import Positive, Range
from sstc_bench.training import PseudoLabelMethod, Step, Tensor


class SoftMatch(PseudoLabelMethod):
    """Weights each guess by a truncated Gaussian of its confidence (Chen et al., 2023)."""

    name = "softmatch"
    version = 2
    citation = """@inproceedings{chen2023softmatch,
  author = {Hao Chen and Ran Tao and Yue Fan and others},
  title = {{SoftMatch}: Addressing the Quantity-Quality Trade-off in Semi-supervised Learning},
  booktitle = {Proceedings of ICLR},
  year = {2023}
}"""

    sigmas: Positive = 2.0
    """The Gaussian's width is the confidences' standard deviation divided by this.

    Higher values down-weight doubtful texts more.
    """

    search_space = {"sigmas": Range(0.5, 4.0), "memory": Range(0.02, 0.5, log=True)}

    def weigh(self, step: Step, guess: Tensor) -> tuple[Tensor, Tensor]:
        confidence = self.align(guess, 1 / step.classes).amax(1)
        mean = self.average("mean", confidence.mean(), 1 / step.classes)
        variance = self.average("variance", confidence.var(correction=int(len(guess) > 1)), 1.0)
        shortfall = (confidence - mean).clamp(max=0)
        return guess.argmax(1), (-shortfall.square() / (2 * variance.clamp(min=1e-12) / self.sigmas**2)).exp()
