"""scikit-learn's label spreading."""

import warnings
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sstc_bench import Task
from sstc_bench.settings import Size
from sstc_methods.cotrain.one_view import OneViewMethod


class LabelSpreading(OneViewMethod):
    """Spreads the labels over a nearest-neighbour graph, on any view (Zhou et al., 2003)."""

    name = "labelspread"
    citation = """@inproceedings{zhou2003learning,
  author = {Dengyong Zhou and Olivier Bousquet and Thomas Navin Lal and Jason Weston and Bernhard Sch{\\"o}lkopf},
  title = {Learning with Local and Global Consistency},
  booktitle = {Advances in Neural Information Processing Systems 16},
  year = {2003}
}"""

    neighbors: Size = 20
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.3
    """How much of a text's label comes from its neighbours."""

    def train(self, task: Task, features: Any, labels: np.ndarray) -> Any:
        from sklearn import semi_supervised
        from sklearn.exceptions import ConvergenceWarning

        neighbors = min(self.neighbors, max(2, len(labels) // len(self.present) // 2))  # well within one class
        model = semi_supervised.LabelSpreading("knn", n_neighbors=neighbors, alpha=self.alpha, max_iter=50)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(features, labels)
        task.report_pseudo_labels(np.arange(len(task.unlabeled)), model.transduction_[len(task.labeled) :])
        return model
