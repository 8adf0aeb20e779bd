"""Paired tests by seed. A case that has no test says why, and never gives NaN or a star."""

import gc
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

ALPHA = 0.05
TESTS = {"ttest": "paired t-test", "wilcoxon": "Wilcoxon signed-rank test"}
POWER, MOST_SEEDS = 0.8, 10_000
MOST_PERMUTED = 13
DIGITS = 12  # differences are rounded to this, so that float error neither makes nor breaks a tie


@dataclass(frozen=True)
class Paired:
    differences: tuple[float, ...]
    overlap: float = 0.0
    ci_low: float | None = None
    ci_high: float | None = None
    p_ttest: float | None = None
    p_wilcoxon: float | None = None
    remark: str = ""
    """What stands in place of an interval."""

    @property
    def diff(self) -> float:
        return float(np.mean(self.differences))


def paired(scores: Sequence[float], baseline: Sequence[float], overlap: float = 0.0) -> Paired:
    """Two-sided tests. `overlap` is test rows over training rows where each seed draws its own.

    Then the t-test is Nadeau and Bengio's corrected one, and Wilcoxon's, which has no such correction, is left out.
    """
    from scipy import stats

    gaps = np.round(np.subtract(scores, baseline), DIGITS)
    n, given = len(gaps), (tuple(gaps.tolist()), overlap)
    if n == 1:
        return Paired(*given, remark="one seed, no test")
    if not gaps.any():
        return Paired(*given, 0.0, 0.0, 1.0, None if overlap else 1.0, "identical scores")
    if np.ptp(gaps) < 10.0 ** (1 - DIGITS):
        return Paired(*given, remark="the same on every seed, no test")
    error = gaps.std(ddof=1) * math.sqrt(1 / n + overlap)
    low, high = stats.t.interval(1 - ALPHA, n - 1, gaps.mean(), error)
    p_ttest = 2 * stats.t.sf(abs(gaps.mean()) / error, n - 1)
    return Paired(*given, float(low), float(high), float(p_ttest), None if overlap else _wilcoxon(gaps))


def _wilcoxon(gaps: np.ndarray) -> float:
    """With ties among few seeds, SciPy's own test ranks again for each choice of signs. Ranking once gives its p."""
    from scipy import stats

    moved = gaps[gaps != 0]
    if len(moved) == 1 or len(gaps) > MOST_PERMUTED:
        return float(stats.wilcoxon(gaps).pvalue)
    signed_ranks = np.sign(moved) * stats.rankdata(np.abs(moved))
    return float(stats.permutation_test((signed_ranks,), np.sum, permutation_type="samples").pvalue)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's correction over the comparisons that have a test."""
    from statsmodels.stats.multitest import multipletests

    tested = [p for p in p_values if p is not None]
    gc.freeze()  # statsmodels runs the garbage collector at each call, which took most of a large table's time
    try:
        adjusted = iter(multipletests(tested, method="holm")[1].tolist() if tested else [])
    finally:
        gc.unfreeze()
    return [None if p is None else next(adjusted) for p in p_values]


def smallest_wilcoxon_p(seeds: int) -> float:
    return min(1.0, 2.0 ** (1 - seeds))


def seeds_to_detect(result: Paired, comparisons: int = 1, effect: float = 0.01) -> int | None:
    """Seeds at which the t-test would find `effect` four times in five, at this spread. None if no number would."""
    from scipy import stats

    n = np.arange(2, MOST_SEEDS)
    shift = effect / (np.std(result.differences, ddof=1) * np.sqrt(1 / n + result.overlap))
    power = stats.nct.sf(stats.t.isf(ALPHA / comparisons / 2, n - 1), n - 1, shift.clip(max=30))
    return int(n[power >= POWER][0]) if (power >= POWER).any() else None


def mean_ranks(scores: np.ndarray) -> np.ndarray:
    """Of each method, from [data sets, methods]. The best is 1, and ties share their ranks."""
    from scipy import stats

    return stats.rankdata(-np.round(scores, DIGITS), axis=1).mean(0)


def critical_difference(methods: int, datasets: int) -> float:
    """Nemenyi's: mean ranks closer than this are not told apart (Demšar, 2006)."""
    from scipy import stats

    q = stats.studentized_range.ppf(1 - ALPHA, methods, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(methods * (methods + 1) / (6 * datasets)))
