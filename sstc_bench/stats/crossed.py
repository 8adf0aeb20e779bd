"""A paired test in which both the seeds and the test texts count as samples. docs/statistics.md derives it."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

TINY = 1e-20
"""A variance below this counts as zero."""
FEW_SEEDS = 4
EXACT = ("accuracy", "exact_match")
MACRO = ("macro_precision", "macro_recall", "macro_f1")


def has_contributions(metric: str) -> bool:
    return metric in (*EXACT, "micro_f1", *MACRO) or metric.startswith("recall:")


def contributions(metric: str, truth: np.ndarray, predicted: np.ndarray, only: int | None = None) -> np.ndarray:
    """Return [seeds, texts]: each text's part in each run's score, so that a row's mean is that score.

    For accuracy it is whether the text is right. A macro average is no mean over texts, so a text gets its jackknife
    pseudo-value: the score, plus what it would lose without that text, times the number of other texts. `only`
    keeps one class. With several labels per text, `truth` and `predicted` have a last axis of classes.
    """
    if truth.ndim == 2:
        return _of_several_labels(metric, truth, predicted, only)
    right = truth == predicted
    if metric in (*EXACT, "micro_f1"):
        return right.astype(float)
    runs, texts = predicted.shape
    classes = int(max(truth.max(), predicted.max(), only or 0)) + 2
    predicted = predicted % classes  # no answer, -1, becomes a last class that never counts
    starts = classes * np.arange(runs)[:, None]
    own, guessed = starts + truth, starts + predicted  # positions in a flat [runs, classes] table
    hits, support, guesses = (np.bincount(x.ravel(), minlength=runs * classes) for x in (own[right], own, guessed))
    counted = np.tile(np.arange(classes) == only if only is not None else np.arange(classes) < classes - 1, runs)

    def by_class(hits: np.ndarray, support: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """Return each class's score, and whether the class enters the average."""
        base = {"macro_precision": guesses, "macro_f1": (support + guesses) / 2}.get(metric, support)
        return np.stack([hits / np.maximum(base, 0.5), support + guesses > 0]) * counted

    whole = by_class(hits, support, guesses)
    less_hit = by_class(hits - 1, support - 1, guesses - 1) - whole
    less_miss, less_guess = by_class(hits, support - 1, guesses) - whole, by_class(hits, support, guesses - 1) - whole
    totals = whole.reshape(2, runs, classes).sum(2, keepdims=True)
    sums, counts = totals + np.where(right, less_hit[:, own], less_miss[:, own] + less_guess[:, guessed])
    without = sums / np.maximum(counts, 1)
    return totals[0] / np.maximum(totals[1], 1) + (texts - 1) * (without.mean(1, keepdims=True) - without)


def _of_several_labels(metric: str, truth: np.ndarray, predicted: np.ndarray, only: int | None) -> np.ndarray:
    if metric in EXACT:
        return (truth == predicted).all(2).astype(float)

    def score(hits: np.ndarray, support: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        base = {"macro_precision": guesses, "macro_recall": support}.get(metric, (support + guesses) / 2)
        rates = hits / np.maximum(support if only is not None else base, 0.5)
        return rates.sum(-1) / np.maximum((support + guesses > 0).sum(-1), 1)

    def of_run(guesses: np.ndarray) -> np.ndarray:
        counts = np.stack([truth & guesses, truth, guesses])[:, :, slice(None) if only is None else [only]]
        counts = counts.sum(2, keepdims=True) if metric == "micro_f1" else counts
        totals = counts.sum(1, keepdims=True)
        without = score(*(totals - counts))
        return score(*totals) + (len(truth) - 1) * (without.mean() - without)

    return np.stack([of_run(guesses) for guesses in predicted])


@dataclass(frozen=True)
class Crossed:
    """The variance components of a table of differences, [seeds, texts], in a two-way random-effects model."""

    mean: float
    seeds: int
    texts: int
    of_seeds: float
    """The variance of a seed's mean over these texts. A t-test over the seeds sees only this."""
    of_texts: float
    """The variance of a text's mean over all possible seeds. More seeds do not reduce it."""
    of_residuals: float

    @classmethod
    def of(cls, differences: np.ndarray) -> "Crossed":
        seeds, texts = differences.shape
        by_seed, by_text, mean = differences.mean(1), differences.mean(0), differences.mean()
        residuals = np.square(differences - by_seed[:, None] - by_text + mean).sum() / ((seeds - 1) * (texts - 1))
        of_texts = max(0.0, by_text.var(ddof=1) - residuals / seeds)
        return cls(float(mean), seeds, texts, float(by_seed.var(ddof=1)), float(of_texts), float(residuals))

    @property
    def error(self) -> float:
        """The standard error of the mean."""
        return math.sqrt(self.of_seeds / self.seeds + self.of_texts / self.texts)

    @property
    def freedom(self) -> float:
        return float(freedom(self.of_seeds, self.of_texts, self.of_residuals, self.seeds, self.texts))

    @property
    def p(self) -> float | None:
        """The two-sided p-value. None if the difference is the same everywhere, and not zero."""
        if self.error**2 < TINY:
            return 1.0 if self.mean**2 < TINY else None
        return float(2 * scipy.special.stdtr(self.freedom, -abs(self.mean) / self.error))

    def interval(self, alpha: float) -> tuple[float, float]:
        half = float(scipy.special.stdtrit(self.freedom, 1 - alpha / 2)) * self.error if self.error**2 >= TINY else 0.0
        return self.mean - half, self.mean + half


def freedom(
    of_seeds: np.ndarray | float, of_texts: float, of_residuals: float, seeds: np.ndarray | int, texts: int
) -> np.ndarray:
    """Return Satterthwaite's degrees of freedom.

    With FEW_SEEDS or fewer, the seeds' variance is often underestimated, which would give too many degrees of freedom.
    So it is replaced with its 75% upper confidence bound.
    """
    upper = np.where(np.asarray(seeds) <= FEW_SEEDS, (seeds - 1) / scipy.special.chdtri(seeds - 1, 0.75), 1)
    from_seeds, from_texts = upper * of_seeds / seeds, of_texts / texts
    noise = of_residuals / (seeds * texts) if of_texts else 0.0
    doubt = from_seeds**2 / (seeds - 1) + ((from_texts + noise) ** 2 + noise**2 / (seeds - 1)) / (texts - 1)
    return np.asarray((from_seeds + from_texts) ** 2 / np.maximum(doubt, TINY**2))
