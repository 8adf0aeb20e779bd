"""How many rows can be accepted at a precision that the user chose.

A logistic curve, fitted to the random sample, gives each confidence its chance of being right, with a height of its
own for each predicted class. Rows are accepted from the most confident down, for as long as their class is expected to
keep the promise, and 97% of the plausible curves keep it over all classes.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

RISK, CURVES, CUTS = 0.03, 600, 200
LUCK = 0.08
HEIGHT_SPREAD, SLOPE_SPREAD, CLASS_SPREAD = 2.0, 1.0, 0.8
"""Of the priors. At their centre, confidences are right as they stand."""
SUREST = 0.99
"""A higher confidence counts as this one: some labels are wrong or ambiguous, however sure a model is."""


def _log_odds(confidence: np.ndarray) -> np.ndarray:
    return scipy.special.logit(confidence.clip(0.001, SUREST))


@dataclass(frozen=True)
class Reliability:
    """The posterior, by Laplace's approximation, of the curve's height and slope and then of each class's offset."""

    mean: list[float]
    covariance: list[list[float]]
    texts: int

    @classmethod
    def of(cls, found: np.ndarray, right: np.ndarray) -> "Reliability":
        classes = found.shape[1]
        x = np.column_stack([np.ones(len(found)), _log_odds(found.max(1)), np.eye(classes)[found.argmax(1)]])
        prior, spread = np.eye(2 + classes)[1], np.array([HEIGHT_SPREAD, SLOPE_SPREAD, *[CLASS_SPREAD] * classes])

        def cost(curve: np.ndarray) -> tuple[float, np.ndarray]:
            z, logits = (curve - prior) / spread, x @ curve
            value = (np.logaddexp(0, logits) - right * logits).sum() + z @ z / 2
            return value, x.T @ (scipy.special.expit(logits) - right) + z / spread

        chance = scipy.special.expit(x @ (best := scipy.optimize.minimize(cost, prior, jac=True, method="L-BFGS-B").x))
        curvature = x.T @ (x * (chance * (1 - chance))[:, None]) + np.diag(spread**-2)
        return cls(best.tolist(), np.linalg.inv(curvature).tolist(), len(right))

    def _chances(self, log_odds: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Return [CURVES, rows]: each plausible curve's chance that a row is right."""
        curves = np.random.default_rng(0).multivariate_normal(self.mean, self.covariance, CURVES, method="cholesky")
        return scipy.special.expit(curves[:, :1] + curves[:, 1:2] * log_odds + curves[:, 2 + classes])

    def _cells(self, confidence: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, pd.DataFrame, np.ndarray]:
        """Group rows by class and band of confidence. Return each row's cell, the cells, and their chances."""
        cuts = np.unique(np.quantile(confidence, np.arange(CUTS) / CUTS, method="lower"))
        rows = pd.DataFrame({"cut": -cuts[np.searchsorted(cuts, confidence, side="right") - 1], "class": predicted})
        grouped = rows.assign(odds=_log_odds(confidence)).groupby(["cut", "class"]).odds  # the surest first
        cells = grouped.agg(["mean", "size"]).reset_index().assign(cut=lambda each: -each.cut)
        return grouped.ngroup().to_numpy(), cells, self._chances(cells["mean"].to_numpy(), cells["class"].to_numpy())

    def curve(self, confidence: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
        """Return, for falling cuts of confidence, the coverage, the expected precision, and its likely floor."""
        _, cells, chances = self._cells(confidence, predicted)
        sizes, last = cells["size"].to_numpy(), ~cells.cut.duplicated(keep="last").to_numpy()
        precision = (np.random.default_rng(0).binomial(sizes, chances).cumsum(1) / sizes.cumsum())[:, last]
        floor, coverage = np.quantile(precision, RISK, axis=0), sizes.cumsum()[last] / sizes.sum()
        return pd.DataFrame(
            {"coverage": coverage, "cut": cells.cut[last], "expected": precision.mean(0), "floor": floor}
        )

    def class_keeps(self, confidence: np.ndarray, predicted: np.ndarray, target: float) -> np.ndarray:
        """Return whether a row, with the surer rows of its class, is expected to reach the target."""
        cell, cells, chances = self._cells(confidence, predicted)
        sums = cells.assign(right=chances.mean(0) * cells["size"]).groupby("class")[["right", "size"]].cumsum()
        return (sums.right / sums["size"] >= target).groupby(cells["class"]).cummin().to_numpy(bool)[cell]


def labels_needed(target: float) -> int:
    """Return the fewest texts that would seldom all be right by luck, at a precision below the target."""
    return int(np.ceil(np.log(LUCK) / np.log(target)))


def accept(
    found: np.ndarray, classes: list[str], reliability: Reliability | None, target: float
) -> tuple[np.ndarray, str]:
    """Return which of these rows are accepted, and what to tell the user."""
    accepted, have = np.zeros(len(found), bool), reliability.texts if reliability else 0
    if not reliability or have < labels_needed(target):
        needed = (
            f"a precision of {100 * target:g}% takes at least {labels_needed(target):,} familiar texts drawn at random"
        )
        return accepted, f"No row is accepted: to promise {needed}, and there are {have:,}."
    if not len(found):
        return accepted, "No row is accepted: every row is labelled, empty or unfamiliar."
    confidence, predicted = found.max(1).round(4), found.argmax(1)
    if (able := reliability.class_keeps(confidence, predicted, target)).any():
        curve = reliability.curve(confidence[able], predicted[able])
        accepted = able & (confidence >= curve.cut[curve.floor >= target].min())
    if not accepted.any():
        return accepted, f"No row is accepted: no cut can promise {100 * target:g}%. Label more rows."
    said = (
        f"Accepted {accepted.sum():,} of {len(accepted):,} familiar, unlabelled rows, from a confidence of "
        f"{confidence[accepted].min():.3f}. Their precision is very likely {100 * target:g}% or more."
    )
    if refused := [classes[c] for c in np.setdiff1d(predicted, predicted[accepted])]:
        more = f" and {len(refused) - 10} more" if refused[10:] else ""
        said += f" No row of these classes can keep that promise: {', '.join(refused[:10])}{more}."
    return accepted, said
