"""Rules that check a method's probabilities, and turn them into predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from sstc_bench.errors import ContractError
from sstc_bench.method import NO_ANSWER, Method

LEAST_PROBABILITY = 1e-6


class Rule:
    """For one class per text: the likeliest class wins."""

    def probabilities(self, method: Method, texts: Sequence[str], classes: int) -> np.ndarray:
        """Call `predict_proba`, and raise `ContractError` unless it returns probabilities."""
        found = _checked_array(method, texts, classes)
        if (found < -1e-6).any() or not np.allclose(found.sum(1), 1, atol=0.01):
            raise ContractError(
                f"{_who(method)} must return probabilities: no negative value, and each row summing to 1."
            )
        return found

    def decide(self, method: Method, probabilities: np.ndarray) -> np.ndarray:
        """Return each text's class, or NO_ANSWER where the method abstains."""
        return np.where(method.may_abstain & (np.ptp(probabilities, axis=1) == 0), NO_ANSWER, probabilities.argmax(1))


@dataclass(frozen=True)
class Thresholds(Rule):
    """For several labels: a label applies if its probability reaches its threshold. Each list has a number per label.

    The probability is a logistic function of the method's own log odds.
    """

    slopes: list[float]
    intercepts: list[float]
    thresholds: list[float]

    @classmethod
    def uncalibrated(cls, thresholds: np.ndarray) -> "Thresholds":
        return cls([1.0] * len(thresholds), [0.0] * len(thresholds), np.asarray(thresholds, float).tolist())

    def probabilities(self, method: Method, texts: Sequence[str], classes: int) -> np.ndarray:
        return self.calibrated(log_odds(method, texts, classes))

    def calibrated(self, scores: np.ndarray) -> np.ndarray:
        return scipy.special.expit(scores * self.slopes + self.intercepts)

    def decide(self, method: Method, probabilities: np.ndarray) -> np.ndarray:
        """Return [texts, classes], with 1 where a label applies."""
        return (probabilities >= self.thresholds).astype(np.int8)


def log_odds(method: Method, texts: Sequence[str], classes: int) -> np.ndarray:
    """Call `predict_proba` of a method that was fitted on several labels, and return each label's log odds."""
    found = _checked_array(method, texts, classes)
    if (found < -1e-6).any() or (found > 1 + 1e-6).any():
        raise ContractError(f"{_who(method)} must return a probability from 0 to 1 for each label.")
    return scipy.special.logit(found.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))


def _who(method: Method) -> str:
    return f"{type(method).__name__}.predict_proba"


def _checked_array(method: Method, texts: Sequence[str], classes: int) -> np.ndarray:
    returned, who = method.predict_proba(list(texts)), _who(method)
    try:
        array = np.asarray(returned, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        raise ContractError(f"{who} returned a {type(returned).__name__} that is not an array of numbers.") from None
    if array.shape != (len(texts), classes):
        found = "None" if returned is None else f"shape {array.shape}"
        raise ContractError(f"{who} returned {found}, not shape {(len(texts), classes)}: texts by classes.")
    if not np.isfinite(array).all():
        raise ContractError(f"{who} returned NaN or infinity for {(~np.isfinite(array)).any(1).sum()} texts.")
    return array
