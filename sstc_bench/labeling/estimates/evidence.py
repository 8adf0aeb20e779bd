"""The random rows' labels beside what the model made of them. Every estimate starts from this."""

import numpy as np
import pandas as pd

from sstc_bench.labeling.estimates.coverage import Coverage
from sstc_bench.labeling.rows import Pile


class Evidence:
    """A pile, what its samples cover, and each row's probabilities from a model that did not see that row's label."""

    def __init__(self, pile: Pile, coverage: Coverage, found: np.ndarray, classes: list[str]) -> None:
        self.pile, self.coverage, self.strata = pile, coverage, coverage.strata
        self.classes = [*classes, *sorted(set(pile.known[pd.notna(pile.known)]) - set(classes))]
        self.found = np.pad(found, [(0, 0), (0, len(self.classes) - len(classes))])  # a saved model may lack some
        self.truth = pd.Index(self.classes).get_indexer(pile.known)
        """Each row's class, or -1 if that is unknown."""
        self.predicted = found.argmax(1)
        self.right = (self.predicted == self.truth) & (np.ptp(found, axis=1) > 0)  # a tie of all is no answer

        self.drawn = np.concatenate([rows for each in self.strata for rows in (each.sample, each.skipped)])
        """The random rows that are still in the file, with or without a label."""
        present = [len(each.sample) + len(each.skipped) for each in self.strata]
        weights = np.repeat([each.size / each.drawn for each in self.strata], present)
        self.weights = weights * weights.sum() / np.square(weights).sum()
        """Of those rows. They sum to Kish's effective sample size, so with one frame each is 1."""

    def unseen_rows(self, in_whole_file: bool = False) -> int:
        """Return how many random rows are gone, plus as many as would stand for the other rows that are gone.

        With `in_whole_file`, the rows that no sample covers count too.
        """
        others = sum(each.lost for each in self.strata) + in_whole_file * int(self.coverage.uncovered.sum())
        rate = sum(each.drawn for each in self.strata) / sum(each.size for each in self.strata)
        return sum(each.deleted for each in self.strata) + round(rate * others)
