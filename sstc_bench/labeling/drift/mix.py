"""The classes' shares (the mix) in the training file, and in a later file.

This assumes label shift: the shares may change, but the texts of each class stay alike.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from sstc_bench.labeling.drift.two_samples import means_differ
from sstc_bench.labeling.estimates.cross_validation import rescaled
from sstc_bench.labeling.estimates.evidence import Evidence
from sstc_bench.labeling.estimates.shares import estimate_shares, shares_frame

KEPT_ROWS, ROUNDS, RESAMPLES = 1000, 100, 200
PRIOR_ROWS = 10
"""The old shares act as a prior on the new ones, with the weight of this many rows."""
LEAST_CHANGE = 0.02
"""The least change in the mean probabilities that counts, as a total variation distance.

Training texts and new texts from one source differ by less.
"""
SHARPNESS_SPREAD, BIAS_SPREAD = 0.7, 2.0
"""The standard deviations of the priors on the log of 1 / temperature, and on each class's bias."""


def reweighted(found: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scaled = found.clip(min=1e-9) * weights
    return scaled / scaled.sum(1, keepdims=True)


def likeliest_sharpness(found: np.ndarray, labels: np.ndarray) -> float:
    """Fit bias-corrected temperature scaling (Alexandari, Kundaje and Shrikumar, 2020), and return 1 / temperature."""
    logs, is_class = np.log(found.astype(float).clip(min=1e-9)), np.eye(found.shape[1])[labels]
    spread = np.array([SHARPNESS_SPREAD, *[BIAS_SPREAD] * found.shape[1]])

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = np.exp(values[0]) * logs
        fitted = scipy.special.log_softmax(scaled + values[1:], axis=1)
        excess = np.exp(fitted) - is_class
        slope = np.append((excess * scaled).sum(), excess.sum(0)) + values / spread**2
        return np.square(values / spread).sum() / 2 - (is_class * fitted).sum(), slope

    return float(np.exp(scipy.optimize.minimize(cost, 0 * spread, jac=True, method="L-BFGS-B").x[0]))


@dataclass(frozen=True)
class Mix:
    """What a saved model keeps of its training file, to estimate the classes' shares in a later file."""

    found: np.ndarray
    """The predicted probabilities of a random sample of the training file's rows."""
    shares: np.ndarray
    sample: np.ndarray
    """The predicted probabilities of the rows that were labelled at random, if any were."""
    labels: np.ndarray
    """The true classes of those rows."""

    @classmethod
    def of(cls, found: np.ndarray, evidence: Evidence | None) -> "Mix":
        kept = np.random.default_rng(0).permutation(found)[:KEPT_ROWS].astype(np.float32)
        if evidence is None:
            return cls(kept, kept.mean(0), kept[:0], np.zeros(0, int))
        rows = np.random.default_rng(0).permutation(evidence.coverage.sample)[:KEPT_ROWS]
        shares = estimate_shares(evidence).share.to_numpy()
        return cls(kept, shares, evidence.found[rows].astype(np.float32), evidence.truth[rows])

    def differs(self, found: np.ndarray) -> bool:
        found = np.random.default_rng(0).permutation(found)[:KEPT_ROWS]
        return bool(np.abs(found.mean(0) - self.found.mean(0)).sum() / 2 > LEAST_CHANGE) and means_differ(
            found, self.found
        )

    def calibrated(self, found: np.ndarray) -> np.ndarray:
        """Calibrate probabilities.

        The temperature is fitted to the random rows, and each class's bias so that the training file's mean
        probabilities equal its shares.
        """
        sharpness = likeliest_sharpness(self.sample, self.labels)
        old, weights = rescaled(self.found, sharpness), np.ones(len(self.shares))
        for _ in range(ROUNDS):
            weights *= self.shares.clip(min=1e-4) / reweighted(old, weights).mean(0)
        return reweighted(rescaled(found, sharpness), weights)

    def new_shares(self, calibrated: np.ndarray) -> np.ndarray:
        """Estimate a file's mix by expectation-maximisation (Saerens, Latinne and Decaestecker, 2002)."""
        new = old = self.shares.clip(min=1e-4)
        rows = np.random.default_rng(0).permutation(calibrated)[: 10 * KEPT_ROWS]
        for _ in range(ROUNDS):
            new = (reweighted(rows, new / old).sum(0) + PRIOR_ROWS * old) / (len(rows) + PRIOR_ROWS)
        return new / new.sum()

    def adapted(self, calibrated: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return reweighted(calibrated, shares / self.shares.clip(min=1e-4))

    def intervals(self, found: np.ndarray, shares: np.ndarray, classes: list[str]) -> pd.DataFrame | None:
        """Return the shares with 95% intervals, or None if the random sample has under two texts of some class.

        A file's mean probabilities are those of each class, weighted by its share. That equation is solved for the
        shares in each of many bootstrap resamples.
        """
        if np.bincount(self.labels, minlength=len(classes)).min() < 2:
            return None
        random, solved = np.random.default_rng(0), []
        found, members = random.permutation(found)[: 10 * KEPT_ROWS], np.eye(len(classes))[self.labels]
        for _ in range(RESAMPLES):
            weights = members * random.exponential(size=(len(members), 1))
            mean = np.average(found, 0, random.exponential(size=len(found)))
            mix = scipy.optimize.nnls(self.sample.T @ weights / weights.sum(0), mean, maxiter=100 * len(classes))[0]
            solved.append(mix / mix.sum())
        # Wider than 95%, since a bootstrap of few texts gives too narrow an interval.
        low, high = np.quantile(solved, [0.01, 0.99], axis=0)
        return shares_frame(classes, shares, np.minimum(low, shares), np.maximum(high, shares))
