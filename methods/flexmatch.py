"""FlexMatch (Zhang et al., NeurIPS 2021)."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sstc_bench import Task
from sstc_bench.settings import Defaults, Range, SearchSpace, Share
from sstc_bench.training import PseudoLabelMethod, Step

if TYPE_CHECKING:
    from torch import Tensor


class FlexMatch(PseudoLabelMethod):
    """FixMatch with a lower threshold for classes that are learned less (Zhang et al., 2021)."""

    name = "flexmatch"
    citation = """@inproceedings{zhang2021flexmatch,
  author = {Bowen Zhang and Yidong Wang and Wenxin Hou and others},
  title = {{FlexMatch}: Boosting Semi-Supervised Learning with Curriculum Pseudo Labeling},
  booktitle = {Advances in Neural Information Processing Systems 34},
  year = {2021}
}"""

    threshold: Share = 0.95
    """The least confidence of a pseudo-label in the best learned class. The others need less."""

    search_space: ClassVar[SearchSpace] = {"threshold": Range(0.5, 0.99)}

    profile_defaults: ClassVar[Defaults] = {"quick": {"noise": 0.6, "threshold": 0.7}}

    def start(self, task: Task) -> None:
        self.latest = np.full(min(len(task.unlabeled), self.steps * self.unlabeled_batch), len(task.classes))
        """Each text's latest confident label; C if it has none. A text that the run never draws does not count."""
        self.slots: dict[int, int] = {}

    def weigh(self, step: Step, guess: Tensor) -> tuple[Tensor, Tensor]:
        confidence, labels = guess.max(1)
        counts = np.bincount(self.latest, minlength=step.classes + 1)
        learned = step.tensor(counts[:-1] / counts.max())[labels]
        weights = confidence >= self.threshold * learned / (2 - learned)
        sure = confidence >= self.threshold
        slots = [self.slots.setdefault(row, len(self.slots)) for row in step.rows[sure].tolist()]
        self.latest[slots] = labels[sure].tolist()
        return labels, weights

    def idle_settings(self) -> dict[str, str]:
        return super().idle_settings() | {"memory": "it keeps no moving average"}
