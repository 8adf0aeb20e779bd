"""A classification head that starts as a logistic regression fitted to the labelled texts."""

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench.classifiers.logistic import fit_logistic
from sstc_bench.training.network import HEAD_WIDTH

C = 0.3
"""The inverse strength of the regression's penalty, for vectors of length 6."""
PENALTIES, LOGIT_SCALE, EVEN_ODDS = (3, 10, 30, 100), 12, 0.4
"""For several labels: the ridge penalties to choose from. Log odds are LOGIT_SCALE * (score - EVEN_ODDS)."""


def solve(vectors: np.ndarray, labels: np.ndarray, classes: int) -> tuple[Tensor, Tensor]:
    """Return the weights and bias of a logistic regression in which every labelled class counts the same.

    Several labels per text get a ridge regression, which ranks texts better when a label has few examples.
    """
    from sklearn.linear_model import RidgeCV

    if labels.ndim == 2:
        ridge = RidgeCV(PENALTIES).fit(vectors, labels)
        weights, bias = LOGIT_SCALE * ridge.coef_.T, LOGIT_SCALE * (ridge.intercept_ - EVEN_ODDS)
    else:
        weights, bias = fit_logistic(vectors, labels, classes, C)
    return torch.tensor(weights.T, dtype=torch.float32).contiguous(), torch.tensor(bias, dtype=torch.float32)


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
