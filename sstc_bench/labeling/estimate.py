"""What a random sample of labelled rows says of the whole pile: accuracy, the classes' shares, and quality by class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from sstc_bench.labeling.pile import Pile

Z = 1.96


@dataclass(frozen=True)
class Estimate:
    accuracy: float
    low: float
    high: float
    """A 95% interval."""
    commonest: float
    """The accuracy of always naming the commonest class."""
    texts: int
    folds: int
    """0 if the model was not trained on the sample at all."""
    sharpness: float
    covers: str = "the unlabelled rows"
    random: bool = False
    """False in a model of format 1, whose labels nobody vouched for. Such an estimate is kept, and not shown."""

    def __str__(self) -> str:
        how = f"by {self.folds}-fold cross-validation on" if self.folds else "from"
        return (
            f"Estimated accuracy on {self.covers}: {self.accuracy:.1%} (95% interval {self.low:.1%} to "
            f"{self.high:.1%}), {how} {self.texts:,} texts drawn at random. "
            f"Always naming the commonest class would get {self.commonest:.1%}."
        )


def wilson(share: float, count: float) -> tuple[float, float]:
    """Return Wilson's 95% interval. `count` need not be whole."""
    centre, half = share + Z**2 / (2 * count), Z * np.sqrt(share * (1 - share) / count + (Z / (2 * count)) ** 2)
    return (centre - half) / (1 + Z**2 / count), (centre + half) / (1 + Z**2 / count)


class Evidence:
    """A pile, its random `sample`, and each row's probabilities from a model that did not see that row's label.

    The sample stands for the rows that it was drawn from. Those of them that have been labelled since are known,
    so they are taken off, and what is left is the estimate for the open rows.
    """

    def __init__(self, pile: Pile, sample: np.ndarray, found: np.ndarray, classes: list[str]) -> None:
        self.classes = [*classes, *sorted(set(pile.known[pd.notna(pile.known)]) - set(classes))]
        self.found = np.pad(found, [(0, 0), (0, len(self.classes) - len(classes))])  # a saved model may lack some
        self.truth = pd.Index(self.classes).get_indexer(pile.known)
        self.sample, self.open, self.since = sample, pile.open, pile.labeled_since(sample)
        self.right = self.found.argmax(1) == self.truth
        # The open rows are themselves a sample, which matters unless they far outnumber the labelled one.
        self.count = len(sample) / (1 + len(sample) / max(self.open.sum(), 4 * len(sample)))

    def estimate(self, folds: int, sharpness: float) -> Estimate:
        accuracy, since = float(self.right[self.sample].mean()), self.right[self.since]
        values = np.array([accuracy, *wilson(accuracy, self.count)])
        if self.open.any():
            values = ((self.open.sum() + len(since)) * values - since.sum()) / self.open.sum()
        commonest = float(np.bincount(self.truth[self.sample]).max() / len(self.sample))
        covers = "the unlabelled rows" if self.open.any() else "further rows like these"
        accuracy, low, high = values.clip(0, 1).tolist()
        return Estimate(accuracy, low, high, commonest, len(self.sample), folds, sharpness, covers, random=True)

    def shares(self) -> pd.DataFrame:
        """Return each class's share of the rows that have a text, by prediction-powered inference.

        Labelled rows are counted. The open rows' probabilities are summed, and corrected by the sample's mean error.
        The added 1/n keeps the interval honest for a class with which the sample shows no error.
        """
        known = np.bincount(self.truth[self.truth >= 0], minlength=len(self.classes))
        errors, n = self._errors(self.sample), len(self.sample)
        stood_for, left = self.open.sum() + self.since.sum(), self.open.sum()
        counts = self.found[self.open].sum(0) + stood_for * errors.mean(0) - self._errors(self.since).sum(0)
        half = scipy.stats.t.ppf(0.975, n - 1) * stood_for * np.sqrt((errors.var(0, ddof=1) + 1 / n) / self.count)
        share = counts.clip(0) * left / max(counts.clip(0).sum(), 1e-9)
        low, high = np.minimum(share, counts - half).clip(0), np.maximum(share, counts.clip(0) + half).clip(max=left)
        return shares_frame(self.classes, *((known + each) / (known.sum() + left) for each in (share, low, high)))

    def _errors(self, rows: np.ndarray) -> np.ndarray:
        return np.eye(len(self.classes))[self.truth[rows]] - self.found[rows]

    def confusion(self) -> pd.DataFrame:
        """Count the sample's rows by their label, down, and by their prediction, across."""
        counts = np.zeros((len(self.classes),) * 2, int)
        np.add.at(counts, (self.truth[self.sample], self.found[self.sample].argmax(1)), 1)
        return pd.DataFrame(counts, self.classes, self.classes)


def shares_frame(classes: list[str], share: np.ndarray, low: np.ndarray, high: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"share": share, "low": low, "high": high}, pd.Index(classes, name="class"))


def quality(confusion: pd.DataFrame) -> pd.DataFrame:
    """Return each class's precision and recall, and the rows that each is a share of. With no rows it is NaN."""
    right, predicted, labeled = np.diag(confusion), confusion.sum(axis=0), confusion.sum(axis=1)
    columns = {"precision": right / predicted, "predicted": predicted, "recall": right / labeled, "labeled": labeled}
    return pd.DataFrame(columns).rename_axis("class")
