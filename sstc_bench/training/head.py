"""A classification head that starts as a logistic regression fitted to the labelled texts."""

import warnings

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench.training.network import HEAD_WIDTH

C = 0.3
"""The inverse strength of the regression's penalty, for vectors of length 6."""
ABSENT_BIAS = -10.0
"""The starting logit of a class that has no labelled text."""
PENALTIES, LOGIT_SCALE, EVEN_ODDS = (3, 10, 30, 100), 12, 0.4
"""For several labels: the ridge penalties to choose from. Log odds are LOGIT_SCALE * (score - EVEN_ODDS)."""


def solve(vectors: np.ndarray, labels: np.ndarray, classes: int) -> tuple[Tensor, Tensor]:
    """Return the weights and bias of a logistic regression in which every labelled class counts the same.

    Several labels per text get a ridge regression, which ranks texts better when a label has few examples.
    """
    from sklearn.linear_model import LogisticRegression, RidgeCV

    if labels.ndim == 2:
        ridge = RidgeCV(PENALTIES).fit(vectors, labels)
        weight, bias = LOGIT_SCALE * ridge.coef_, LOGIT_SCALE * (ridge.intercept_ - EVEN_ODDS)
        return torch.tensor(weight, dtype=torch.float32).contiguous(), torch.tensor(bias, dtype=torch.float32)
    present, weight, bias = np.unique(labels), np.zeros((classes, vectors.shape[1])), np.full(classes, ABSENT_BIAS)
    bias[present] = 0
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore"):  # about stopping early, or having many classes
            # With two classes scikit-learn fits one vector, the difference of our two, which doubles the penalty.
            fitted = LogisticRegression(C=C * (2 if len(present) == 2 else 1), class_weight="balanced")
            fitted.fit(vectors, labels)
        halves = np.array([-0.5, 0.5]) if len(present) == 2 else np.ones(len(present))
        weight[present], bias[present] = halves[:, None] * fitted.coef_, halves * fitted.intercept_
    return torch.tensor(weight, dtype=torch.float32), torch.tensor(bias, dtype=torch.float32)


class SolvedHead(nn.Sequential):
    """A linear layer, plus a layer of tanh units whose output starts at zero."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__(nn.Linear(width, HEAD_WIDTH), nn.Tanh(), last := nn.Linear(HEAD_WIDTH, outputs))
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.weight, self.bias = nn.Parameter(torch.zeros(outputs, width)), nn.Parameter(torch.zeros(outputs))

    def start_at(self, weight: Tensor, bias: Tensor) -> None:
        self.weight.data, self.bias.data = weight.clone(), bias.clone()

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.linear(features, self.weight, self.bias) + super().forward(features)
