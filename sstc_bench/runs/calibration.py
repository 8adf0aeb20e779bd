"""How well probabilities match what turns out to be true."""

from collections.abc import Sequence

import numpy as np

BINS, LEAST_PROBABILITY = 15, 1e-15
Bin = tuple[int, float, int]
"""One bin of confidence: the number of texts, the sum of their confidences, and how many are right."""


def reliability(confidence: np.ndarray, right: np.ndarray) -> list[Bin]:
    """Sort texts into BINS bins of confidence, of equal width."""
    place = (np.ceil(confidence * BINS).astype(int) - 1).clip(0, BINS - 1)
    texts, sums, hits = (np.bincount(place, each, BINS) for each in (None, confidence, right))
    return [(int(n), round(float(total), 4), int(k)) for n, total, k in zip(texts, sums, hits, strict=True)]


def calibration_error(bins: Sequence[Bin]) -> float:
    """Return the expected calibration error: the gap between confidence and accuracy, averaged over the texts' bins."""
    return min(1.0, sum(abs(total - hits) for _, total, hits in bins) / sum(texts for texts, _, _ in bins))


def log_loss(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """Return the mean negative log probability of the true class, in nats."""
    return float(-np.log(probabilities[np.arange(len(truth)), truth].clip(LEAST_PROBABILITY, 1)).mean()) + 0.0
