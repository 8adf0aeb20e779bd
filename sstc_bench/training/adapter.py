"""A small trainable adapter on the frozen vectors of `Inputs`."""

import numpy as np
import torch
from torch import Tensor, nn

RANK = 32


class Adapter(nn.Module):
    """Scales each feature and adds a low-rank linear correction. It starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.gain = nn.Parameter(torch.ones(width))
        self.down, self.up = nn.Linear(width, RANK, bias=False), nn.Linear(RANK, width)
        nn.init.zeros_(self.up.weight)
        nn.init.zeros_(self.up.bias)

    def forward(self, vectors: Tensor) -> Tensor:
        return torch.addcmul(self.up(self.down(vectors)), self.gain, vectors)


def drop_features(vectors: np.ndarray, share: float, random: np.random.Generator) -> None:
    """Set a share of the features to zero, in place, and scale the others up so that the mean stays."""
    dropped = min(255, round(256 * share))  # a random byte for each feature costs far less than a float
    kept = random.bit_generator.random_raw(-(-vectors.size // 8)).view(np.uint8)[: vectors.size] >= dropped
    vectors *= kept.reshape(vectors.shape)
    vectors *= 256 / (256 - dropped)
