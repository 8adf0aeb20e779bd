"""How many rows can be accepted at a precision that the user chose.

A logistic curve, fitted to the left-out labelled texts, gives each confidence its chance of being right. The rows are
accepted from the most confident down, for as long as 92% of the plausible curves keep the promise.
"""

from dataclasses import dataclass

import numpy as np
import scipy

RISK, CURVES, CUTS = 0.08, 400, 200
PRIOR, PRIOR_SPREAD = np.array([0.0, 1.0]), np.array([2.0, 1.0])
"""Of the curve's height and slope. At the prior's centre, confidences are right as they stand."""
SHOWN = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)


def _design(confidence: np.ndarray) -> np.ndarray:
    clipped = confidence.clip(0.001, 0.999)
    return np.column_stack([np.ones(len(clipped)), np.log(clipped / (1 - clipped))])


@dataclass(frozen=True)
class Reliability:
    """The curve's posterior, by Laplace's approximation."""

    mean: list[float]
    covariance: list[list[float]]
    texts: int

    @classmethod
    def of(cls, confidence: np.ndarray, right: np.ndarray) -> "Reliability":
        x = _design(confidence)

        def cost(curve: np.ndarray) -> float:
            penalty = np.square((curve - PRIOR) / PRIOR_SPREAD).sum() / 2
            return (np.logaddexp(0, x @ curve) - right * (x @ curve)).sum() + penalty

        chance = scipy.special.expit(x @ (best := scipy.optimize.minimize(cost, PRIOR).x))
        curvature = x.T @ (x * (chance * (1 - chance))[:, None]) + np.diag(PRIOR_SPREAD**-2)
        return cls(best.tolist(), np.linalg.inv(curvature).tolist(), len(right))

    def accuracy(self, confidence: np.ndarray) -> float:
        """Return the share of texts with these confidences that is expected to be right."""
        return float(scipy.special.expit(_design(confidence) @ self.mean).mean())

    def precisions(self, confidence: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return falling cuts of confidence, the expected precision of the rows above each, and its floor."""
        cuts = np.unique(np.quantile(confidence, np.arange(CUTS) / CUTS, method="lower"))
        band, random = np.searchsorted(cuts, confidence, side="right") - 1, np.random.default_rng(0)
        sizes = np.bincount(band)[::-1]
        middles = np.bincount(band, _design(confidence)[:, 1])[::-1] / sizes
        curves = random.multivariate_normal(self.mean, self.covariance, CURVES)
        right = random.binomial(sizes, scipy.special.expit(curves[:, :1] + curves[:, 1:] * middles))
        precision = right.cumsum(1) / sizes.cumsum()
        return cuts[::-1], precision.mean(0), np.quantile(precision, RISK, axis=0)


def labels_needed(target: float) -> int:
    """Return the fewest texts that would seldom all be right by luck, at a precision below the target."""
    return int(np.ceil(np.log(RISK) / np.log(target)))


def accept(confidence: np.ndarray, reliability: Reliability | None, target: float) -> tuple[np.ndarray, str]:
    """Return which of these rows are accepted, and what to tell the user."""
    none, have = np.zeros(len(confidence), bool), reliability.texts if reliability else 0
    if not reliability or have < labels_needed(target):
        return none, (
            f"No row is accepted: {have:,} labelled texts that could be tested are too few to promise a precision of "
            f"{100 * target:g}%. That takes at least {labels_needed(target):,}, picked at random."
        )
    if not len(confidence):
        return none, "No row is accepted: every row is labelled, empty or unfamiliar."
    cuts, expected, floor = reliability.precisions(confidence)
    coverage = np.array([(confidence >= cut).mean() for cut in cuts])
    lines = ["Coverage  Confidence from  Expected precision  Very likely above"]
    for at in dict.fromkeys(np.searchsorted(coverage, SHOWN).tolist()):
        lines.append(f"{coverage[at]:8.0%}  {cuts[at]:15.3f}  {expected[at]:18.1%}  {floor[at]:17.1%}")
    if not len(kept := np.flatnonzero(floor >= target)):
        return none, "\n".join([*lines, f"No row is accepted: no cut can promise {100 * target:g}%. Label more rows."])
    accepted = confidence >= cuts[kept[-1]]
    said = (
        f"Accepted {accepted.sum():,} of {len(accepted):,} familiar, unlabelled rows, from a confidence of "
        f"{cuts[kept[-1]]:.3f}. Their precision is very likely {100 * target:g}% or more."
    )
    return accepted, "\n".join([*lines, said])
