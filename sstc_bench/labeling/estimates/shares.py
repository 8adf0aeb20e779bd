"""Estimate each class's share of a file by prediction-powered inference (PPI++: Angelopoulos, Duchi and Zrnic, 2023).

Labelled rows are counted. The open rows' probabilities are summed, and the sum is corrected by its mean error on the
random rows.
"""

import numpy as np
import pandas as pd
import scipy

from sstc_bench.labeling.estimates.coverage import Stratum
from sstc_bench.labeling.estimates.evidence import Evidence

FEWEST_FOR_INTERVAL = 3
PRIOR_SPREAD = 0.5
"""Shrinks the weight of the probabilities towards 1, about as strongly as one random row of the class would."""
GUESS_ROWS = 50
"""For a part of the file, a guess at its shares counts as much as this many of its own random rows."""


def shares_frame(classes: list[str], share: np.ndarray, low: np.ndarray, high: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"share": share, "low": low, "high": high}, pd.Index(classes, name="class"))


def probability_weights(found: np.ndarray, is_class: np.ndarray) -> np.ndarray:
    """Return, for each class, the weight from 0 to 1 that leaves the least variance. With 0, only labels count."""
    centred = found - found.mean(0)
    return (((centred * is_class).sum(0) + PRIOR_SPREAD) / (np.square(centred).sum(0) + PRIOR_SPREAD)).clip(0, 1)


def _open_counts(evidence: Evidence, stratum: Stratum, within: np.ndarray, guess: np.ndarray | None) -> np.ndarray:
    """Count each class among a stratum's open rows that lie `within`.

    Return five rows: the estimate; its least and greatest value, whatever the missing rows were; and how far chance
    may lead below and above those.
    """
    found, members = evidence.found, evidence.members
    weight = probability_weights(found[stratum.sample], members[stratum.sample])
    parts = (stratum.sample, stratum.skipped, stratum.open, stratum.unanswered, stratum.since)
    sample, skipped, rest, unanswered, since = (rows[within[rows]] for rows in parts)
    guessed, nothing = found[rest].sum(0) if guess is None else len(rest) * guess, np.zeros(found.shape[1])
    if len(sample) < FEWEST_FOR_INTERVAL or not len(rest):
        most = nothing + len(rest) + len(unanswered)
        return np.array([guessed + found[unanswered].sum(0), nothing, most, nothing, nothing])

    errors, known_errors = (members[rows] - weight * found[rows] for rows in (sample, since))
    base = weight * found[rest].sum(0) - known_errors.sum(0)
    estimate = base + (len(rest) + len(since)) * errors.mean(0)
    if guess is not None:
        estimate = (len(sample) * estimate + GUESS_ROWS * guessed) / (len(sample) + GUESS_ROWS)

    # The error on a row that is gone lies between -weight and 1.
    missing, stands_for = len(skipped) + stratum.deleted, len(rest) + len(since) + stratum.lost
    drawn, seen = len(sample) + missing, errors.sum(0) - weight * found[skipped].sum(0)
    least = base + stands_for * (seen - weight * stratum.deleted) / drawn - stratum.lost
    most = base + stands_for * (seen + missing) / drawn + weight * stratum.lost + len(unanswered)

    # The added 1/n widens the interval of a class for which the sample shows no error. A rare class has skewed errors,
    # so its interval reaches further on that side, as Wilson's does.
    count, t = 1 / (1 / drawn + 1 / stands_for), scipy.stats.t.ppf(0.975, len(sample) - 1)
    variance = errors.var(0, ddof=1) + 1 / len(sample)
    half = t * np.sqrt((variance + missing / drawn) / count)
    skew = t**2 / (2 * drawn) * ((errors - errors.mean(0)) ** 3).mean(0) / variance
    below, above = stands_for * (half - skew.clip(max=0)), stands_for * (half + skew.clip(min=0))
    return np.array([estimate + found[unanswered].sum(0), least, most, below, above])


def estimate_shares(
    evidence: Evidence, within: np.ndarray | None = None, guess: np.ndarray | None = None
) -> pd.DataFrame:
    """Return each class's share, with a 95% interval, of the rows that are labelled or that a sample covers.

    `within` marks a part of the file. The interval then rests on the random rows of that part alone. They are few, so
    the share itself leans on a `guess` at the mix of the part's open rows.
    """
    rows = evidence.pile.has_text & ~evidence.coverage.uncovered & (True if within is None else within)
    known, left = evidence.members[rows].sum(0), (rows & evidence.pile.open).sum()
    counts, least, most, below, above = np.stack([_open_counts(evidence, s, rows, guess) for s in evidence.strata], 1)
    share = counts.sum(0).clip(0)
    share = share.clip(max=left) if evidence.several else share * left / max(share.sum(), 1e-9)
    low = np.minimum(share, least.sum(0) - np.linalg.norm(below, axis=0)).clip(0)
    high = np.maximum(share, most.sum(0).clip(0) + np.linalg.norm(above, axis=0)).clip(max=left)
    return shares_frame(evidence.classes, *((known + each) / rows.sum() for each in (share, low, high)))
