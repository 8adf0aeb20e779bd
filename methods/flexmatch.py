"""FlexMatch (Zhang et al., NeurIPS 2021)."""

from sstc_bench import Task
from sstc_bench.settings import Range, Share
from sstc_bench.training import Curriculum, PseudoLabelMethod, Step, Tensor


class FlexMatch(PseudoLabelMethod):
    """FixMatch with a lower threshold for classes that have fewer confident texts (Zhang et al., 2021)."""

    name = "flexmatch"
    version = 2
    citation = """@inproceedings{zhang2021flexmatch,
  author = {Bowen Zhang and Yidong Wang and Wenxin Hou and others},
  title = {{FlexMatch}: Boosting Semi-Supervised Learning with Curriculum Pseudo Labeling},
  booktitle = {Advances in Neural Information Processing Systems 34},
  year = {2021}
}"""

    threshold: Share = 0.95
    """The least confidence of a pseudo-label in the best learned class. The others need less."""

    search_space = {"threshold": Range(0.5, 0.99)}

    def start(self, task: Task) -> None:
        self._curriculum = Curriculum(min(len(task.unlabeled), self.steps * self.unlabeled_batch), len(task.classes))

    def weigh(self, step: Step, guess: Tensor) -> tuple[Tensor, Tensor]:
        confidence, labels = guess.max(1)
        return labels, self._curriculum.passes(step, confidence, labels, self.threshold)

    def idle_settings(self) -> dict[str, str]:
        return super().idle_settings() | {"memory": "it keeps no moving average"}
