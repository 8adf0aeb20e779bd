"""FreeMatch (Wang et al., ICLR 2023)."""

from sstc_bench.settings import Range, Weight
from sstc_bench.training import Output, PseudoLabelMethod, Step, Tensor, one_hot


def per_share(probabilities: Tensor, histogram: Tensor) -> Tensor:
    """Divide probabilities by a histogram, and normalise the result. Division by 0 gives 0."""
    ratio = probabilities * (histogram > 0) / histogram.clamp(min=1e-12)
    return ratio / ratio.sum().clamp(min=1e-12)


class FreeMatch(PseudoLabelMethod):
    """FixMatch with thresholds that follow the model's mean confidence, overall and by class (Wang et al., 2023)."""

    name = "freematch"
    version = 2
    citation = """@inproceedings{wang2023freematch,
  author = {Yidong Wang and Hao Chen and Qiang Heng and others},
  title = {{FreeMatch}: Self-adaptive Thresholding for Semi-supervised Learning},
  booktitle = {Proceedings of ICLR},
  year = {2023}
}"""

    fairness: Weight = 0.001
    """The weight of the fairness term, which evens out how often each class is predicted."""

    search_space = {"fairness": Range(1e-4, 0.1, log=True), "memory": Range(0.02, 0.5, log=True)}

    def weigh(self, step: Step, guess: Tensor) -> tuple[Tensor, Tensor]:
        (confidence, labels), uniform = guess.max(1), 1 / step.classes
        tau = self.average("tau", confidence.mean(), uniform)
        by_class = self.average("P", guess.mean(0), uniform)
        self.average("H", one_hot(labels, step.classes).mean(0), uniform)
        return labels, confidence >= tau * by_class[labels] / by_class.max()

    def penalty(self, trained: Output, weights: Tensor) -> Tensor:
        """Return the fairness term, with the sign of the authors' code."""
        strong, kept = trained.logits.softmax(1), weights.float()
        expected = per_share(self.averages["P"], self.averages["H"])
        found = per_share(kept @ strong, kept @ one_hot(strong.argmax(1), strong.shape[1]))
        return self.fairness * (expected * (found + 1e-12).log()).sum() * weights.any()
