"""Label spreading (Zhou et al., NeurIPS 2003) on a graph of nearest neighbours."""

from typing import Annotated, Any

import numpy as np
import scipy
from pydantic import Field

from sstc_bench import Task
from sstc_bench.features import NeighbourIndex
from sstc_bench.settings import Range, Size
from sstc_bench.training import OneViewMethod

ROUNDS, SETTLED = 50, 1e-3


def normalised_graph(neighbours: np.ndarray) -> Any:
    """Return S = D^-1/2 W D^-1/2, where W links each text to its neighbours other than itself."""
    texts, count = neighbours.shape
    starts, ends = np.repeat(np.arange(texts), count), neighbours.ravel()
    starts, ends = starts[starts != ends], ends[starts != ends]
    roots = np.sqrt(np.bincount(ends, minlength=texts).clip(min=1))
    return scipy.sparse.csr_matrix((1 / (roots[starts] * roots[ends]), (starts, ends)), (texts, texts))


def spread(graph: Any, known: np.ndarray, alpha: float) -> np.ndarray:
    """Iterate F = alpha S F + (1 - alpha) Y until it settles. Rows sum to 1 where any label has arrived."""
    scores = known
    for _ in range(ROUNDS):
        before, scores = scores, alpha * (graph @ scores) + (1 - alpha) * known
        if np.abs(scores - before).sum() < SETTLED:
            break
    return scores / scores.sum(1, keepdims=True).clip(min=1e-300)


class Vote:
    """A new text gets the summed scores of its nearest training texts."""

    def __init__(self, index: NeighbourIndex, scores: np.ndarray, count: int) -> None:
        self.index, self.scores, self.count = index, scores, count

    def predict_proba(self, features: Any) -> np.ndarray:
        votes = self.scores[self.index.search(features, self.count)].sum(1)
        return votes / votes.sum(1, keepdims=True)


class LabelSpreading(OneViewMethod):
    """Spreads the labels over a nearest-neighbour graph, with any featurizer (Zhou et al., 2003)."""

    name = "labelspread"
    version = 3
    saved_types = (Vote, NeighbourIndex)
    citation = """@inproceedings{zhou2003learning,
  author = {Dengyong Zhou and Olivier Bousquet and Thomas Navin Lal and Jason Weston and Bernhard Sch{\\"o}lkopf},
  title = {Learning with Local and Global Consistency},
  booktitle = {Advances in Neural Information Processing Systems 16},
  year = {2003}
}"""

    neighbors: Size = 20
    """Neighbours of each text in the graph."""
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.3
    """How much of a text's label comes from its neighbours."""

    search_space = {"neighbors": Range(5, 60, log=True), "alpha": Range(0.1, 0.99)}

    profile_defaults = {"quick": {"neighbors": 57, "alpha": 0.321}}

    def train(self, task: Task, features: Any, labels: np.ndarray) -> Any:
        # keep a text's neighbours well within its own class
        count = min(self.neighbors, max(2, len(labels) // len(self.present) // 2))
        index = NeighbourIndex(features)
        known = (labels[:, None] == self.present).astype(float)
        scores = spread(normalised_graph(index.search(features, count)), known, self.alpha)
        task.report_pseudo_labels(np.arange(len(task.unlabeled)), self.present[scores[len(task.labeled) :].argmax(1)])
        return Vote(index, scores, count)
