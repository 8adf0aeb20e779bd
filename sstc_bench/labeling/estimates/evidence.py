"""The labels of the random rows, beside the model's predictions for them. Every estimate starts from this."""

import numpy as np
import pandas as pd

from sstc_bench.labeling.estimates.coverage import Coverage
from sstc_bench.labeling.rows import Pile
from sstc_bench.targets import SeveralLabels, all_codes, codes_of


class Evidence:
    """A pile, what its samples cover, and each row's probabilities from a model that did not see that row's label.

    With several labels per text, `chosen` marks those that were predicted, and a row is right if all of them are.
    """

    def __init__(
        self, pile: Pile, coverage: Coverage, found: np.ndarray, classes: list[str], chosen: np.ndarray | None = None
    ) -> None:
        self.pile, self.coverage, self.strata = pile, coverage, coverage.strata
        self.classes = [*classes, *sorted(all_codes(pile.known) - set(classes))]
        self.found = np.pad(found, [(0, 0), (0, len(self.classes) - len(classes))])  # a saved model may lack some
        self.several, self.predicted = chosen is not None, found.argmax(1)
        answers = list(dict.fromkeys(filter(None, pile.known))) if self.several else self.classes
        self.truth = pd.Index(answers, dtype=object).get_indexer(pile.known)
        """Each row's class, or a number for its set of labels; -1 if that is unknown."""
        self.members = SeveralLabels(list(map(codes_of, answers)), self.classes).truth(self.truth) == 1
        """A mask [rows, classes] of each row's true classes. `chosen` is the same for the predicted ones."""
        if chosen is None:
            self.chosen = self.predicted[:, None] == np.arange(len(self.classes))
            self.right = (self.predicted == self.truth) & (np.ptp(found, axis=1) > 0)  # a tie of all is no answer
        else:
            self.chosen = np.pad(chosen == 1, [(0, 0), (0, len(self.classes) - len(classes))])
            self.right = (self.chosen == self.members).all(1) & (self.truth >= 0)

        self.drawn = np.concatenate([rows for each in self.strata for rows in (each.sample, each.skipped)])
        """The random rows that are still in the file, with or without a label."""
        present = [len(each.sample) + len(each.skipped) for each in self.strata]
        weights = np.repeat([each.size / each.drawn for each in self.strata], present)
        self.weights = weights * weights.sum() / np.square(weights).sum()
        """The sampling weights of the `drawn` rows.

        They sum to Kish's effective sample size, so with one frame each is 1.
        """

    def unseen_rows(self, in_whole_file: bool = False) -> int:
        """Count the random rows that were deleted, plus the sample's share of the other deleted rows.

        With `in_whole_file`, the rows that no sample covers count as deleted too.
        """
        others = sum(each.lost for each in self.strata) + in_whole_file * int(self.coverage.uncovered.sum())
        rate = sum(each.drawn for each in self.strata) / sum(each.size for each in self.strata)
        return sum(each.deleted for each in self.strata) + round(rate * others)
