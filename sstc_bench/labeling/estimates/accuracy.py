"""Estimate a model's accuracy, and its precision and recall by class, from the random rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sstc_bench.labeling.estimates.coverage import MOST_LOST, Stratum
from sstc_bench.labeling.estimates.evidence import Evidence
from sstc_bench.wording import counted

Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """A model's estimated accuracy, with its 95% interval and how it was measured."""

    accuracy: float
    low: float
    high: float
    """`low` and `high` are the ends of a 95% interval."""
    commonest: float
    """The accuracy of always naming the commonest class."""
    texts: int
    folds: int
    """0 if the model was not trained on the sample at all."""
    sharpness: float
    covers: str = "the unlabelled rows"
    random: bool = False
    """Whether the labels were a random sample. That is unknown for a model of format 1, whose estimate is not shown."""
    several: bool = False
    """A text has several labels. It counts as right only if all of them are."""

    def sentences(self) -> list[str]:
        how = f"each predicted without its own label ({self.folds}-fold cross-validation)"
        guess = f"naming the commonest {'set of labels' if self.several else 'class'}"
        measure = "exact match (every label of a row right)" if self.several else "accuracy"
        rival = f"always {guess}, which would get {self.commonest:.1%}."
        if self.low > self.commonest:
            verdict = f"Always {guess} would get {self.commonest:.1%}."
        else:
            verdict = f"This model {'is' if self.accuracy <= self.commonest else 'may be'} no better than {rival}"
        return [
            f"Estimated {measure} on {self.covers}: {self.accuracy:.1%} "
            f"(95% interval {self.low:.1%} to {self.high:.1%}).",
            f"It was measured on {self.texts:,} random rows, {how if self.folds else 'none of them trained on'}.",
            verdict,
        ]

    def __str__(self) -> str:
        return " ".join(self.sentences())


def wilson(share: Any, count: Any) -> tuple[Any, Any]:
    """Return Wilson's 95% interval, for numbers or arrays. `count` need not be whole."""
    centre, half = share + Z**2 / (2 * count), Z * np.sqrt(share * (1 - share) / count + (Z / (2 * count)) ** 2)
    return (centre - half) / (1 + Z**2 / count), (centre + half) / (1 + Z**2 / count)


class Tally(NamedTuple):
    """How many of some rows are predicted correctly.

    `worst` and `best` take every unknown label to be a mistake, or none. `below` and `above` are the margins of
    sampling error beyond those.
    """

    rows: float
    worst: float
    best: float
    below: float = 0.0
    above: float = 0.0


def _projected(stratum: Stratum, right: np.ndarray, rows: int, count: float) -> Tally:
    """Scale the sample's accuracy up to this many `rows`. Its missing rows may be all wrong, or all right."""
    worst = right[stratum.sample].sum() / stratum.drawn
    best = worst + stratum.missing / stratum.drawn
    below, above = worst - wilson(worst, count)[0], wilson(min(best, 1.0), count)[1] - best
    return Tally(rows, rows * worst, rows * best, rows * below, rows * above)


def _on_open_rows(evidence: Evidence, right: np.ndarray) -> list[Tally]:
    """Tally the unlabelled rows: scale each sample up to the rest of its frame, less the rows labelled or deleted
    since.
    """
    tallies = []
    for each in evidence.strata:
        if len(each.open):
            # The rest of the frame is itself a sample, which matters unless it is far larger than the drawn one.
            tallies.append(_projected(each, right, each.stands_for, 1 / (1 / each.drawn + 1 / each.stands_for)))
            known = int(right[each.since].sum())
            tallies.append(Tally(-len(each.since) - each.lost, -known - each.lost, -known))
        tallies.append(Tally(len(each.unanswered), 0, len(each.unanswered)))
    return tallies


def _on_like_rows(evidence: Evidence, right: np.ndarray) -> list[Tally]:
    """Tally the whole file as if none of it had a label, which is what a further file of its kind would be."""
    pile, tallies = evidence.pile, []
    for each in evidence.strata:
        tallies += [_projected(each, right, each.size, each.drawn), Tally(-each.lost, -each.lost, 0)]
    sampled = np.isin(pile.history.frame, [pile.history.frame[each.sample[0]] for each in evidence.strata])
    outside, unknown = pile.has_text & ~pile.open & ~sampled, int(evidence.coverage.uncovered.sum())
    known = int(right[outside].sum())
    return [*tallies, Tally(int(outside.sum()), known, known), Tally(unknown, 0, unknown)]


def _combined(tallies: list[Tally]) -> list[float]:
    """Return the accuracy at worst, and the interval. Worst cases add up; chance errors add in squares."""
    rows, worst, best, below, above = np.array(tallies, float).T
    counts = [worst.sum(), worst.sum() - np.linalg.norm(below), best.sum() + np.linalg.norm(above)]
    return (np.array(counts) / rows.sum()).clip(0, 1).tolist()


def estimate_accuracy(evidence: Evidence, folds: int, sharpness: float, of_like_rows: bool = False) -> Estimate:
    """Estimate the accuracy on the unlabelled rows that the samples cover.

    If there are none, or with `of_like_rows`, estimate it for another file like this one.
    """
    covered = int((evidence.pile.open & ~evidence.coverage.uncovered).sum())
    if of_like_rows or not covered:
        tally, covers = _on_like_rows, "further rows like these"
    elif evidence.coverage.uncovered.any():
        tally, covers = _on_open_rows, f"the {counted(covered, 'unlabelled row')} that the audit covers"
    else:
        tally, covers = _on_open_rows, "the unlabelled rows"
    accuracy, low, high = _combined(tally(evidence, evidence.right))
    truth = evidence.truth[evidence.drawn]
    commonest = np.bincount(truth[truth >= 0], evidence.weights[truth >= 0]).argmax()
    rival = _combined(tally(evidence, evidence.truth == commonest))[0]
    return Estimate(
        accuracy, low, high, rival, len(evidence.coverage.sample), folds, sharpness, covers, True, evidence.several
    )


def estimate_to_save(evidence: Evidence, shown: Estimate) -> Estimate | None:
    """Return the estimate for later files like this one, or None if the samples cover too little of this one.

    The estimate for the unlabelled rows serves only if they are typical of the file. After a review they are the easier
    ones.
    """
    pile, strata = evidence.pile, evidence.strata
    if evidence.coverage.uncovered.sum() > MOST_LOST * pile.has_text.sum():
        return None
    is_untouched = sum(each.drawn + len(each.open) for each in strata) == pile.has_text.sum()
    if is_untouched and pile.open.sum() >= shown.texts and not evidence.unseen_rows():
        return shown
    return estimate_accuracy(evidence, shown.folds, shown.sharpness, of_like_rows=True)


def confusion(evidence: Evidence) -> pd.DataFrame:
    """Count the labelled random rows by their label, down, and by their prediction, across."""
    counts, sample = np.zeros((len(evidence.classes),) * 2, int), evidence.coverage.sample
    np.add.at(counts, (evidence.truth[sample], evidence.predicted[sample]), 1)
    return pd.DataFrame(counts, evidence.classes, evidence.classes)


def quality(evidence: Evidence) -> pd.DataFrame:
    """Return each class's precision and recall, with the random rows behind each and a 95% interval. No rows give NaN.

    A skipped row counts against the precision of the class that was predicted for it. For the intervals, a skipped or
    deleted row may be of any class.
    """
    rows = evidence.drawn
    is_true, is_predicted = evidence.members[rows].astype(float), evidence.chosen[rows].astype(float)
    is_hit = is_true * (is_predicted if evidence.several else evidence.right[rows, None])
    is_skipped, deleted = (evidence.truth[rows] < 0)[:, None], sum(each.deleted for each in evidence.strata)

    def weight(marked: np.ndarray) -> np.ndarray:
        return evidence.weights @ marked

    hits, may_hit = weight(is_hit), weight(is_predicted * is_skipped)
    may_miss = weight((1 - is_predicted) * is_skipped)
    cases = {  # the rows behind the measure; and how many it would have if the missing rows were misses, or hits
        ("precision", "predicted"): (is_predicted, weight(is_predicted), weight(is_predicted)),
        ("recall", "labeled"): (is_true, weight(is_true) + may_miss, weight(is_true) + may_hit),
    }
    values, intervals = dict[str, np.ndarray](), dict[str, np.ndarray]()
    with np.errstate(invalid="ignore", divide="ignore"):
        for (measure, count), (marked, at_worst, at_best) in cases.items():
            values |= {measure: hits / weight(marked), count: marked.sum(0).astype(int)}
            low = wilson(hits / (at_worst + deleted), at_worst + deleted)[0]
            high = wilson(((hits + may_hit + deleted) / (at_best + deleted)).clip(max=1), at_best + deleted)[1]
            for side, ends in (("low", low), ("high", high)):
                intervals[f"{measure}_{side}"] = np.where(marked.any(0), ends.clip(0, 1), np.nan)
    return pd.DataFrame(values | intervals, pd.Index(evidence.classes, name="class"))
