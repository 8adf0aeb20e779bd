"""CAP (Xie et al., NeurIPS 2023), as its authors' code runs it."""

import numpy as np

from sstc_bench import Task
from sstc_bench.settings import Count, Range, Share, Weight
from sstc_bench.training import NeuralMethod, Step, Tensor, one_hot

MOST_TEXTS = 2000


def asymmetric_loss(logits: Tensor, applies: Tensor, focus: float, margin: float) -> Tensor:
    """Return the loss of each text and label (Ridnik et al., 2021). Easy negatives count less, or not at all."""
    found = logits.sigmoid()
    shifted = (found - margin).clamp(min=0)
    negative = shifted.detach() ** focus * (1 - shifted).clamp(min=1e-8).log()
    return -(applies * found.clamp(min=1e-8).log() + (1 - applies) * negative)


def share_thresholds(found: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return each label's threshold, such that its share of these texts reaches it.

    No text reaches that of a share of 0.
    """
    counts = np.ceil(np.round(shares * len(found), 6)).astype(int)
    return np.vstack([np.full(len(shares), 2.0), -np.sort(-found, axis=0)])[counts, np.arange(len(shares))]


class CAP(NeuralMethod):
    """Multi-label: pseudo-labels as large a share of the pool as each label has among the labels (Xie et al., 2023)."""

    name = "cap"
    several_labels = True
    citation = """@inproceedings{xie2023class,
  author = {Ming-Kun Xie and Jia-Hao Xiao and Hao-Zhe Liu and Gang Niu and Masashi Sugiyama and Sheng-Jun Huang},
  title = {Class-Distribution-Aware Pseudo-Labeling for Semi-Supervised Multi-Label Learning},
  booktitle = {Advances in Neural Information Processing Systems 36},
  year = {2023}
}"""

    focus: Weight = 4.0
    """The focusing exponent of the asymmetric loss. The higher it is, the less easy negatives count."""
    margin: Share = 0.05
    """A negative label whose predicted probability is below this adds no loss."""
    rounds: Count = 4
    """How many times in a run the pool is pseudo-labelled."""
    by_share: bool = False
    """Whether predictions also use thresholds set by the labels' shares, in place of those that all methods use."""
    ramp_start: Share = 0.3
    ramp_end: Share = 0.3

    search_space = {"focus": Range(0.0, 6.0), "margin": Range(0.0, 0.2)}

    _thresholds: np.ndarray | None = None

    def fit(self, task: Task) -> None:
        super().fit(task)
        if self.by_share and task.several_labels:
            texts = task.unlabeled.texts[:MOST_TEXTS] or task.labeled.texts
            self._thresholds = share_thresholds(self.predict_proba(texts), self._shares)

    def own_thresholds(self) -> np.ndarray | None:
        return self._thresholds

    def start(self, task: Task) -> None:
        labels = task.labeled.labels
        self._shares = (labels if task.several_labels else np.eye(len(task.classes))[labels]).mean(0)
        self._round = -1

    def loss(self, step: Step) -> Tensor:
        labels = step.labels if step.labels.dim() == 2 else one_hot(step.labels, step.classes)
        if not step.ramp:
            return self._loss(step.forward(step.labeled).logits, labels).mean()
        if (now := int(self.rounds * (step.progress - self.ramp_start) / (1 - self.ramp_start))) != self._round:
            self._round, self._marked = now, self._mark(step)
        marked = step.tensor(self._marked[step.rows.cpu().numpy()])
        labeled, augmented = step.forward_each(step.labeled, step.augmented())
        total = self._loss(labeled.logits, labels).sum() + step.ramp * self._loss(augmented.logits, marked).sum()
        return total / (len(labels) + len(marked))

    def _mark(self, step: Step) -> np.ndarray:
        """Give each label to its share of the texts that the run will draw."""
        drawn = step.drawn_rows
        found = step.all_unlabeled(rows=drawn).logits.sigmoid().cpu().numpy()
        marked = np.zeros((drawn.max() + 1, step.classes), np.float32)
        marked[drawn] = found >= share_thresholds(found, self._shares)
        rows, classes = marked.nonzero()
        step.report(step.tensor(classes), rows=rows)
        return marked

    def _loss(self, logits: Tensor, applies: Tensor) -> Tensor:
        return asymmetric_loss(logits, applies, self.focus, self.margin).sum(1)
