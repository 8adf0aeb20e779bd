"""A user's rows: which are copies of each other, which still need a label, and which were drawn at random."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sstc_bench.data.corpus import Rows
from sstc_bench.labeling.rounds import History

FEWEST_RANDOM = 10
MOST_SKIPPED, MOST_UNCOVERED, MOST_TAKEN = 0.1, 0.1, 0.25
"""Shares: of an audit left blank; of the open rows that came after it; and of its frame that was labelled since."""


def copy_numbers(texts: Sequence[str]) -> np.ndarray:
    """Give copies of a text, which may differ in case and spacing, the same number."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(" ".join(text.casefold().split()), len(numbers)) for text in texts], int)


class Pile:
    def __init__(self, rows: Rows, history: History | None = None) -> None:
        self.texts, self.history = rows.texts, history or History.blank(len(rows.texts))
        self.copy = copy_numbers(rows.texts)
        self.has_text = np.array([bool(text.strip()) for text in rows.texts], bool)
        self.labels = np.where(self.has_text, np.array(rows.labels, object), None)  # type: ignore[call-overload]
        self.labeled = pd.notna(self.labels)
        votes: dict[int, Counter[str]] = defaultdict(Counter)
        for number, label in zip(self.copy[self.labeled], self.labels[self.labeled], strict=True):
            votes[number][label] += 1
        copied = np.array(
            [votes[number].most_common(1)[0][0] if number in votes else None for number in self.copy], "O"
        )
        self.known = np.where(self.labeled, self.labels, copied)
        """Each row's label, or else that of its copies."""
        self.open = self.has_text & pd.isna(self.known)

    def distinct(self, rows: np.ndarray) -> np.ndarray:
        """Return the numbers of the rows that this mask marks, with only the first of several copies."""
        numbers = np.flatnonzero(rows)
        return np.sort(numbers[np.unique(self.copy[numbers], return_index=True)[1]])

    def training_rows(self) -> np.ndarray:
        """Return the labelled rows, each text once for each label that it has."""
        repeated = pd.DataFrame({"copy": self.copy, "label": self.labels}).duplicated().to_numpy()
        return np.flatnonzero(self.labeled & ~repeated)

    def declare_random(self) -> None:
        """Take the labels that were not picked as hard for a random sample of all rows."""
        self.history.declared |= self.labeled & ~self.history.reviewed & (self.history.audit == 0)
        self.history.frame[:] = True

    def random_rows(self) -> np.ndarray:
        """Return the rows that estimates may rest on. There are none if they are too few, or miss part of the pile."""
        drawn = self.history.declared & self.labeled
        drawn[self._answered()] = True
        rows = self.distinct(drawn)
        return rows if len(rows) >= FEWEST_RANDOM and self._is_covered() else rows[:0]

    def _answered(self) -> np.ndarray:
        """Return the audit's labelled rows, in its order for as long as few were skipped: people skip hard ones."""
        asked = np.flatnonzero((self.history.audit > 0) & self.has_text)
        asked = asked[np.argsort(self.history.audit[asked], kind="stable")]
        skipped = self.open[asked].cumsum() / np.arange(1, len(asked) + 1)
        asked = asked[: np.flatnonzero(skipped <= MOST_SKIPPED).max(initial=-1) + 1]
        return asked[~self.open[asked]]

    def _is_covered(self) -> bool:
        return bool((self.open & ~self.history.frame).sum() <= MOST_UNCOVERED * self.open.sum())

    def labeled_since(self, sample: np.ndarray) -> np.ndarray:
        """Mark the rows that could have been drawn for the sample, were not, and have a label by now."""
        return self.history.frame & self.has_text & ~self.open & ~np.isin(self.copy, self.copy[sample])

    def why_no_sample(self) -> str:
        asked = self.history.audit > 0
        if (asked.any() or self.history.declared.any()) and not self._is_covered():
            return "Rows were added after the random sample was drawn. Add --audit 150 to draw a new one."
        if (asked & self.open).any():
            return (
                f"Label the {(asked & self.open).sum():,} rows that have an audit number, in order and skipping none."
            )
        if asked.any() or self.history.declared.any():
            return f"That takes {FEWEST_RANDOM} or more different texts drawn at random. Add --audit 150."
        return "Add --audit 150 and label those rows, or --random-labels if yours were drawn at random."

    def draw_audit(self, count: int, seed: int) -> int:
        """Number up to `count` more open rows at random, and return how many. An outdated sample is given up."""
        history = self.history
        sampled = np.flatnonzero((history.audit > 0) | history.declared)
        if (
            not len(sampled)
            or not self._is_covered()
            or self.labeled_since(sampled).sum() > MOST_TAKEN * history.frame.sum()
        ):
            history.audit[:], history.declared[:], history.frame = 0, False, self.open.copy()
        free = np.flatnonzero(self.open & ~np.isin(self.copy, self.copy[history.audit > 0]))
        shuffled = np.random.default_rng([seed, *b"audit", len(sampled)]).permutation(free)
        drawn = shuffled[np.sort(np.unique(self.copy[shuffled], return_index=True)[1])][:count]
        history.audit[drawn] = history.audit.max() + 1 + np.arange(len(drawn))
        return len(drawn)
