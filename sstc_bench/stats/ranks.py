"""Rank methods over several data sets, and test whether the ranks differ."""

import math

import numpy as np
import scipy

from sstc_bench.stats.paired import ALPHA, DIGITS


def friedman(scores: np.ndarray) -> float:
    """Return the p of all methods ranking alike, from [data sets, methods]. Unlike SciPy's, it takes two methods."""
    centred = scipy.stats.rankdata(np.round(scores, DIGITS), axis=1) - (scores.shape[1] + 1) / 2
    if not centred.any():
        return 1.0
    degrees = scores.shape[1] - 1
    return float(scipy.stats.chi2.sf(degrees * np.square(centred.sum(0)).sum() / np.square(centred).sum(), degrees))


def mean_ranks(scores: np.ndarray) -> np.ndarray:
    """Return each method's mean rank, from [data sets, methods]. The best is 1, and ties share their ranks."""
    return scipy.stats.rankdata(-np.round(scores, DIGITS), axis=1).mean(0)


def critical_difference(methods: int, datasets: int) -> float:
    """Return Nemenyi's critical difference: closer mean ranks are not told apart (Demšar, 2006)."""
    q = scipy.stats.studentized_range.ppf(1 - ALPHA, methods, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(methods * (methods + 1) / (6 * datasets)))
