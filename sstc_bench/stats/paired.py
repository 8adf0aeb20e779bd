"""Paired significance tests. Where no test is possible, the result says why, and has no p-value."""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from sstc_bench.stats.crossed import Crossed, freedom

ALPHA = 0.05
DEFAULT_TEST = "crossed"
TESTS = {"crossed": "test over seeds and test texts", "ttest": "paired t-test", "wilcoxon": "Wilcoxon signed-rank test"}
POWER, MOST_SEEDS = 0.8, 10_000
MOST_PERMUTED = 13
"""Up to this many seeds, Wilcoxon's p is computed by trying every choice of signs."""
DIGITS = 12  # differences are rounded to this, so that float error neither makes nor breaks a tie


class Remark(enum.Enum):
    """Why a comparison has no interval to show."""

    ONE_SEED = enum.auto()
    CONSTANT = enum.auto()
    """The difference is the same on every seed, and not zero."""
    SAME_SCORES = enum.auto()
    SAME_PREDICTIONS = enum.auto()


@dataclass(frozen=True)
class Paired:
    """The result of comparing two methods on the same seeds."""

    differences: tuple[float, ...]
    overlap: float = 0.0
    ci_low: float | None = None
    ci_high: float | None = None
    p_ttest: float | None = None
    p_wilcoxon: float | None = None
    remark: Remark | None = None
    crossed: Crossed | None = None
    test: str = "ttest"
    """The test that the interval and the significance marks come from."""

    @property
    def p_crossed(self) -> float | None:
        return self.crossed.p if self.crossed else None

    @property
    def p(self) -> float | None:
        return getattr(self, f"p_{self.test}")

    @property
    def is_identical(self) -> bool:
        return self.remark in (Remark.SAME_SCORES, Remark.SAME_PREDICTIONS)

    @property
    def diff(self) -> float:
        return float(np.mean(self.differences))


def paired_test(scores: Sequence[float], baseline: Sequence[float], overlap: float = 0.0) -> Paired:
    """Run the two-sided paired t-test and Wilcoxon's signed-rank test on two methods' scores, by seed.

    If each seed draws its own test rows, `overlap` is the number of test rows over that of training rows. The t-test is
    then Nadeau and Bengio's corrected one. Wilcoxon's has no such correction, and is left out.
    """
    gaps = np.round(np.subtract(scores, baseline), DIGITS)
    n, given = len(gaps), (tuple(gaps.tolist()), overlap)
    if n == 1:
        return Paired(*given, remark=Remark.ONE_SEED)
    if not gaps.any():
        return Paired(*given, 0.0, 0.0, 1.0, None if overlap else 1.0, Remark.SAME_SCORES)
    if np.ptp(gaps) < 10.0 ** (1 - DIGITS):
        return Paired(*given, remark=Remark.CONSTANT)
    error = gaps.std(ddof=1) * math.sqrt(1 / n + overlap)
    mean, half = float(gaps.mean()), float(scipy.special.stdtrit(n - 1, 1 - ALPHA / 2) * error)
    p_ttest = float(2 * scipy.special.stdtr(n - 1, -abs(mean) / error))
    return Paired(*given, mean - half, mean + half, p_ttest, None if overlap else wilcoxon(gaps))


def under_test(test: str, result: Paired, crossed: Crossed | None) -> Paired:
    """Apply the chosen test. Where the crossed one cannot be made, the t-test stands in, and says so."""
    if test != "crossed" or crossed is None:
        return replace(result, crossed=crossed, test="ttest" if test == "crossed" else test)
    if crossed.p is None:
        return replace(result, crossed=crossed, test=test)
    low, high = crossed.interval(ALPHA)
    remark = Remark.SAME_PREDICTIONS if low == high else None
    return replace(result, crossed=crossed, test=test, ci_low=low, ci_high=high, remark=remark)


def wilcoxon(gaps: np.ndarray) -> float:
    """Return Wilcoxon's p. For a few seeds every choice of signs is tried, which is far faster than SciPy's way."""
    if len(gaps) > MOST_PERMUTED:
        return float(scipy.stats.wilcoxon(gaps).pvalue)
    moved = gaps[gaps != 0]
    sizes = np.abs(moved)
    ranks = (sizes[:, None] > sizes).sum(1) + ((sizes[:, None] == sizes).sum(1) + 1) / 2
    signs = 1 - 2 * (np.arange(2 ** len(moved))[:, None] >> np.arange(len(moved)) & 1)
    return float(np.mean(np.abs(signs @ ranks) >= abs(np.sign(moved) @ ranks)))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Apply Holm's correction over the comparisons that have a test."""
    rising = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted = np.maximum.accumulate([min(1.0, p * (len(rising) - rank)) for rank, (p, _) in enumerate(rising)])
    by_place = dict(zip((place for _, place in rising), adjusted.tolist(), strict=True))
    return [by_place.get(place) for place in range(len(p_values))]


def smallest_wilcoxon_p(seeds: int) -> float:
    return min(1.0, 2.0 ** (1 - seeds))


def _enough_seeds(errors: np.ndarray, freedoms: np.ndarray, comparisons: int, effect: float) -> int | None:
    """Return the fewest seeds that have the wanted power. The arrays are by the number of seeds, from 2."""
    shift = (effect / np.maximum(errors, 1e-12)).clip(max=30)
    enough = scipy.stats.nct.sf(scipy.stats.t.isf(ALPHA / comparisons / 2, freedoms), freedoms, shift) >= POWER
    return int(enough.argmax()) + 2 if enough.any() else None


def seeds_to_detect(result: Paired, comparisons: int = 1, effect: float = 0.01) -> int | None:
    """Return how many seeds give the t-test 80% power to detect `effect`, or None if no practical number does."""
    n = np.arange(2, MOST_SEEDS)
    errors = np.std(result.differences, ddof=1) * np.sqrt(1 / n + result.overlap)
    return _enough_seeds(errors, n - 1, comparisons, effect)


def size_to_detect(found: Crossed, comparisons: int = 1, effect: float = 0.01) -> tuple[int | None, int]:
    """Return how many seeds and test texts give the crossed test 80% power to detect `effect`.

    The number of texts is raised only if they cause more than half of the variance that this power allows.
    """
    allowed = (effect / (scipy.special.ndtri(1 - ALPHA / comparisons / 2) + scipy.special.ndtri(POWER))) ** 2
    texts = max(found.texts, math.ceil(2 * found.of_texts / allowed))
    if texts > found.texts:
        texts = math.ceil(texts / 100) * 100
    of_seeds = max(0.0, found.of_seeds - found.of_residuals / found.texts) + found.of_residuals / texts
    n = np.arange(2, MOST_SEEDS)
    errors = np.sqrt(of_seeds / n + found.of_texts / texts)
    freedoms = freedom(of_seeds, found.of_texts, found.of_residuals, n, texts)
    return _enough_seeds(errors, freedoms, comparisons, effect), texts
