"""Decide which predictions to accept, so that they reach a precision that the user chose.

A logistic curve, fitted to the random sample, turns a confidence into the chance of being right. Each predicted class
has its own intercept. Rows are accepted from the most confident down, while two things hold: their class is expected to
reach the target, and 97% of the curves drawn from the posterior reach it over all classes.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from sstc_bench.labeling.estimates.accuracy import wilson
from sstc_bench.labeling.estimates.evidence import Evidence
from sstc_bench.wording import listed

RISK, CURVES, CUTS = 0.03, 600, 200
"""The allowed chance of missing the target, the number of curves drawn, and the number of confidence cut-offs tried."""
LUCK = 0.08
"""The sample must be so large that a model below the target gets it all right with at most this chance."""
HEIGHT_SPREAD, SLOPE_SPREAD, CLASS_SPREAD = 2.0, 1.0, 0.8
"""The standard deviations of the priors. The priors' mean is a model that is perfectly calibrated."""
SUREST = 0.99
"""A higher confidence counts as this one: some labels are wrong or ambiguous, however sure a model is."""
MODEL_ROWS = 30
"""For the mistakes among accepted rows, the model's own probabilities count as much as this many random rows."""


def _log_odds(confidence: np.ndarray) -> np.ndarray:
    return scipy.special.logit(confidence.clip(0.001, SUREST))


@dataclass(frozen=True)
class Reliability:
    """The curve from confidence to accuracy, as a Gaussian posterior (Laplace's approximation).

    Its parameters are the intercept, the slope, and then each class's offset.
    """

    mean: list[float]
    covariance: list[list[float]]
    texts: int

    @classmethod
    def of(cls, found: np.ndarray, right: np.ndarray, weights: np.ndarray | None = None) -> "Reliability":
        classes, weights = found.shape[1], np.ones(len(right)) if weights is None else weights
        x = np.column_stack([np.ones(len(found)), _log_odds(found.max(1)), np.eye(classes)[found.argmax(1)]])
        prior, spread = np.eye(2 + classes)[1], np.array([HEIGHT_SPREAD, SLOPE_SPREAD, *[CLASS_SPREAD] * classes])

        def cost(curve: np.ndarray) -> tuple[float, np.ndarray]:
            z, logits = (curve - prior) / spread, x @ curve
            value = weights @ (np.logaddexp(0, logits) - right * logits) + z @ z / 2
            return value, x.T @ (weights * (scipy.special.expit(logits) - right)) + z / spread

        chance = scipy.special.expit(x @ (best := scipy.optimize.minimize(cost, prior, jac=True, method="L-BFGS-B").x))
        curvature = x.T @ (x * (weights * chance * (1 - chance))[:, None]) + np.diag(spread**-2)
        return cls(best.tolist(), np.linalg.inv(curvature).tolist(), round(weights.sum()))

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
        """Return, for each confidence cut-off, the share of rows kept, their precision, and its lower bound."""
        _, cells, chances = self._cells(confidence, predicted)
        sizes, last = cells["size"].to_numpy(), ~cells.cut.duplicated(keep="last").to_numpy()
        precision = (np.random.default_rng(0).binomial(sizes, chances).cumsum(1) / sizes.cumsum())[:, last]
        floor, coverage = np.quantile(precision, RISK, axis=0), sizes.cumsum()[last] / sizes.sum()
        return pd.DataFrame(
            {"coverage": coverage, "cut": cells.cut[last], "expected": precision.mean(0), "floor": floor}
        )

    def error_rate(self, found: np.ndarray) -> float:
        """Return the expected share of wrong predictions among these rows."""
        _, cells, chances = self._cells(found.max(1), found.argmax(1))
        return float(1 - np.average(chances.mean(0), weights=cells["size"]))

    def class_keeps(self, confidence: np.ndarray, predicted: np.ndarray, target: float) -> np.ndarray:
        """Return whether a row, with the surer rows of its class, is expected to reach the target."""
        cell, cells, chances = self._cells(confidence, predicted)
        sums = cells.assign(right=chances.mean(0) * cells["size"]).groupby("class")[["right", "size"]].cumsum()
        return (sums.right / sums["size"] >= target).groupby(cells["class"]).cummin().to_numpy(bool)[cell]


def reliability_of(evidence: Evidence, familiar: np.ndarray, classes: int, in_whole_file: bool = False) -> Reliability:
    """Fit the curve to the random rows that are `familiar`, assuming the worst of those that have no label.

    A skipped row counts as a mistake. A deleted row counts as a mistake of which the model was sure.
    """
    kept = familiar[evidence.drawn]
    rows, weights, found = evidence.drawn[kept], evidence.weights[kept], evidence.found[:, :classes]
    surest = evidence.drawn[np.argsort(-found[evidence.drawn].max(1))][: evidence.unseen_rows(in_whole_file)]
    right, weights = np.pad(evidence.right[rows], (0, len(surest))), np.append(weights, np.ones(len(surest)))
    return Reliability.of(found[np.append(rows, surest)], right, weights)


def labels_needed(target: float) -> int:
    """Return the fewest texts that would seldom all be right by luck, at a precision below the target."""
    return int(np.ceil(np.log(LUCK) / np.log(target)))


def accept(
    found: np.ndarray, classes: list[str], reliability: Reliability | None, target: float
) -> tuple[np.ndarray, str]:
    """Return which of these rows are accepted, and what to tell the user."""
    accepted, have = np.zeros(len(found), bool), reliability.texts if reliability else 0
    promise = f"{100 * target:g}%"
    if not reliability or have < labels_needed(target):
        needed = f"at least {labels_needed(target):,} labelled random rows, not counting unfamiliar ones"
        return accepted, f"No row is accepted. A precision of {promise} needs {needed}, and there are {have:,}."
    if not len(found):
        return accepted, "No row is accepted, since every row is labelled, empty or unfamiliar."
    confidence, predicted = found.max(1).round(4), found.argmax(1)
    if (able := reliability.class_keeps(confidence, predicted, target)).any():
        curve = reliability.curve(confidence[able], predicted[able])
        accepted = able & (confidence >= curve.cut[curve.floor >= target].min())
    if not accepted.any():
        doubt = f"even the most confident predictions may be right less than {promise} of the time"
        return accepted, f"No row is accepted, since {doubt}. Label more rows, or lower --target-precision."
    said = f"Very likely, {promise} or more of their predictions are right."
    if refused := [classes[c] for c in np.setdiff1d(predicted, predicted[accepted])]:
        said += f" No prediction of these classes was sure enough: {listed(refused)}."
    return accepted, said


def hidden_classes(
    accepted: np.ndarray, error_rate: float, sample: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> pd.DataFrame:
    """Estimate how many accepted rows of each class were predicted as another: the `expected` number and the `most`.

    `accepted` and `sample` are probabilities. The mistakes are counted among the random rows that are as confident as
    the accepted ones. A row with the label -1 was skipped, and may be of any class. Such rows are few, so the count is
    blended with the `error_rate`, which is shared among the classes as the probabilities suggest.
    """
    members = np.eye(accepted.shape[1] + 1)[:, :-1]
    cuts = np.full(accepted.shape[1], np.inf)
    np.minimum.at(cuts, accepted.argmax(1), accepted.max(1))
    weights = weights * (sample.max(1) >= cuts[sample.argmax(1)])
    is_other = 1 - members[sample.argmax(1)]
    seen, unknown = weights @ (is_other * members[labels]), weights @ (is_other * (labels < 0)[:, None])
    modelled = (accepted * (1 - members[accepted.argmax(1)])).mean(0)
    modelled *= error_rate / max(modelled.sum(), 1e-12)
    count = max(weights.sum(), 1e-9)
    expected = (seen + MODEL_ROWS * modelled) / (count + MODEL_ROWS)
    most = np.maximum(expected, wilson(((seen + unknown) / count).clip(max=1), count)[1])
    return len(accepted) * pd.DataFrame({"expected": expected, "most": most})
