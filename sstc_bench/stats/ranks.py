"""Rank methods over several data sets, and test which differ, as Benavoli, Corani and Mangili (2016) advise."""

from collections.abc import Sequence

import numpy as np
import scipy

from sstc_bench.stats.paired import ALPHA, DIGITS, holm, wilcoxon


def mean_ranks(scores: np.ndarray) -> np.ndarray:
    """Return each method's mean rank, from [data sets, methods]. The best is 1, and ties share their ranks."""
    return scipy.stats.rankdata(-np.round(scores, DIGITS), axis=1).mean(0)


def significant_leads(scores: np.ndarray, pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return the pairs of methods that differ, the better first: by Wilcoxon's signed ranks, with Holm's correction.

    Before the correction, a pair's p depends on no other method.
    """
    gaps = [np.round(scores[:, first] - scores[:, second], DIGITS) for first, second in pairs]
    corrected = holm([wilcoxon(each) if each.any() else 1.0 for each in gaps])
    found = (
        ((a, b), each[each != 0])
        for (a, b), each, p in zip(pairs, gaps, corrected, strict=True)
        if p is not None and p < ALPHA
    )
    return [(a, b) if np.sign(each) @ scipy.stats.rankdata(np.abs(each)) > 0 else (b, a) for (a, b), each in found]


def datasets_needed(comparisons: int) -> int:
    """Return the fewest data sets on which any of that many comparisons can be significant."""
    return int(np.floor(np.log2(comparisons / ALPHA))) + 2
