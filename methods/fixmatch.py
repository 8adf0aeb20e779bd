"""FixMatch (Sohn et al., NeurIPS 2020)."""

from sstc_bench.settings import Range, Share
from sstc_bench.training import PseudoLabelMethod, Step, Tensor


class FixMatch(PseudoLabelMethod):
    """Trains each augmented text on the confident prediction for its original (Sohn et al., 2020)."""

    name = "fixmatch"
    version = 2
    citation = """@inproceedings{sohn2020fixmatch,
  author = {Kihyuk Sohn and David Berthelot and Nicholas Carlini and others},
  title = {{FixMatch}: Simplifying Semi-Supervised Learning with Consistency and Confidence},
  booktitle = {Advances in Neural Information Processing Systems 33},
  year = {2020}
}"""

    threshold: Share = 0.95
    """The least confidence at which a pseudo-label is trained on."""

    search_space = {"threshold": Range(0.5, 0.99)}

    profile_defaults = {
        "quick": {
            "learning_rate": 0.0003,
            "head_rate": 0.003,
            "labeled_noise": 0.6,
            "noise": 0.6,
            "weight": 1.0,
            "threshold": 0.95,
        }
    }

    def weigh(self, step: Step, guess: Tensor) -> tuple[Tensor, Tensor]:
        confidence, labels = guess.max(1)
        return labels, confidence >= self.threshold

    def idle_settings(self) -> dict[str, str]:
        return super().idle_settings() | {"memory": "it keeps no moving average"}
