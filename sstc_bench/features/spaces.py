"""Reduce vectors to their principal components, and smooth them over a graph of nearest neighbours."""

from typing import Any

import numpy as np

from sstc_bench.features.graph import links
from sstc_bench.models.readers import unit

WIDTH, SEARCH_WIDTH = 256, 128
BORROWED, ROUNDS, OWN_LINK = 0.9, 4, 0.3
"""In smoothing: the neighbours' share of a vector, the number of rounds, and the weight of a text's link to itself."""


class Principal:
    """PCA: centres vectors, projects them on their principal components, and scales them to length 1."""

    def __init__(self, vectors: np.ndarray, standardise: bool, width: int = WIDTH, emphasis: float = 0.0) -> None:
        """Fit it. Each direction is multiplied by its variance to the power `emphasis`."""
        self.mean = vectors.mean(0)
        spread = vectors.std(0)
        scale = 1 / (spread + 0.01 * spread.mean() + 1e-6) if standardise else np.ones_like(spread)
        centred = (vectors - self.mean) * scale
        variances, directions = np.linalg.eigh(centred.T @ centred)
        kept = min(width, max(1, (variances > 1e-5 * variances[-1]).sum()))  # the rest is rounding
        stress = (variances[::-1][:kept].clip(min=1e-12) / max(variances[-1], 1e-12)) ** emphasis
        self.directions = scale[:, None] * directions[:, ::-1][:, :kept] * stress

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return unit((vectors - self.mean) @ self.directions)


class Smoother:
    """Smooths values over the neighbour graph of the training texts.

    It applies H = 0.1 X + 0.9 W H four times, where W averages over a text's neighbours. `vectors` find the neighbours,
    and `values` are X. A new text's neighbours are training texts only.
    """

    def __init__(self, vectors: np.ndarray, values: np.ndarray, neighbours: int) -> None:
        self.nodes, self.neighbours, self.smoothed = unit(vectors[:, :SEARCH_WIDTH]), neighbours, values
        graph = links(self.nodes, self.nodes, neighbours, skip=1)
        graph = graph.maximum(graph.T)
        for _ in range(ROUNDS):
            self.smoothed = _borrow(graph, values, self.smoothed)

    def __call__(self, vectors: np.ndarray, values: np.ndarray) -> np.ndarray:
        graph = links(unit(vectors[:, :SEARCH_WIDTH]), self.nodes, self.neighbours)
        return _borrow(graph, values, self.smoothed)


def _borrow(graph: Any, own: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Average each text with its neighbours. A small self-link keeps a text with no close neighbour unchanged."""
    around = (graph @ neighbours + OWN_LINK * own) / (np.asarray(graph.sum(1)) + OWN_LINK)
    return (1 - BORROWED) * own + BORROWED * around
