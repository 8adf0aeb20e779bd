"""AdaMatch (Berthelot et al., ICLR 2022), as USB runs it."""

from sstc_bench.settings import Range, Share
from sstc_bench.training import PseudoLabelMethod, Step, Tensor


class AdaMatch(PseudoLabelMethod):
    """FixMatch with distribution alignment and a relative confidence threshold (Berthelot et al., 2022)."""

    name = "adamatch"
    version = 2
    citation = """@inproceedings{berthelot2022adamatch,
  author = {David Berthelot and Rebecca Roelofs and Kihyuk Sohn and Nicholas Carlini and Alexey Kurakin},
  title = {{AdaMatch}: A Unified Approach to Semi-Supervised Learning and Domain Adaptation},
  booktitle = {Proceedings of ICLR},
  year = {2022}
}"""

    threshold: Share = 0.95
    """The least confidence of a pseudo-label, as a share of the labelled batch's mean confidence."""

    search_space = {"threshold": Range(0.5, 0.99)}

    def weigh(self, step: Step, guess: Tensor) -> tuple[Tensor, Tensor]:
        target = self.average("labeled", self.labeled_guess.mean(0), 1 / step.classes)
        confidence, labels = self.align(guess, target).max(1)
        return labels, confidence >= self.threshold * self.labeled_guess.amax(1).mean()
