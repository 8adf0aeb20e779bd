"""How far two rankings of the same methods agree. Scores are [data sets, methods], with the same data sets in both."""

import numpy as np
import scipy

from sstc_bench.stats.ranks import mean_ranks

RESAMPLES = 2000


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return Spearman's correlation of the methods' mean ranks, or 0 if either ranking ties them all."""
    ranks = mean_ranks(first), mean_ranks(second)
    return float(scipy.stats.spearmanr(*ranks).statistic) if all(np.ptp(each) for each in ranks) else 0.0


def rank_correlation_interval(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return the 95% percentile bootstrap interval, drawing the same data sets for both rankings."""
    draws = np.random.default_rng(0).integers(len(first), size=(RESAMPLES, len(first)))
    low, high = np.percentile([rank_correlation(first[rows], second[rows]) for rows in draws], [2.5, 97.5])
    return float(low), float(high)
