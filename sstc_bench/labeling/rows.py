"""A user's rows: which are copies of each other, which still need a label, and what earlier rounds asked of them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sstc_bench.data.corpus import Rows
from sstc_bench.targets import all_codes


@dataclass
class Frame:
    """A sampling frame: the rows that an audit is drawn from.

    They are in a random order, and the first are the sample.
    """

    size: int
    """How many rows the frame had when it was made."""
    drawn: int
    """How many of them, from the first, are in the sample."""
    is_counted: bool = True
    """False if `size` is only the number of rows that came back, so that deleted rows would go unnoticed."""


@dataclass
class History:
    """What earlier rounds asked of each row."""

    frame: np.ndarray
    """The name of its sampling frame, or "" if it was in none."""
    rank: np.ndarray
    """Its place in that frame's order, from 1."""
    audit: np.ndarray
    """Its number in the audit column, or 0."""
    reviewed: np.ndarray
    """Whether it was picked for review, by the model or by a person, and so not at random."""
    frames: dict[str, Frame] = field(default_factory=dict)
    problem: str = ""
    """Why a sample had to be given up, if one was."""

    @classmethod
    def blank(cls, rows: int) -> "History":
        return cls(np.full(rows, "", object), np.zeros(rows, int), np.zeros(rows, int), np.zeros(rows, bool))

    def in_order(self, name: str) -> np.ndarray:
        """Return the rows of a frame in its order."""
        rows = np.flatnonzero(self.frame == name)
        return rows[np.argsort(self.rank[rows])]

    def drawn_left(self, name: str) -> int:
        """Count the rows of a frame's sample that are still in the file."""
        return int(((self.frame == name) & (self.rank <= self.frames[name].drawn)).sum())

    def give_up(self, name: str) -> None:
        rows = self.frame == name
        self.frame[rows], self.rank[rows], self.audit[rows] = "", 0, 0
        del self.frames[name]


def copy_numbers(texts: Sequence[str]) -> np.ndarray:
    """Give copies of a text, which may differ in case and spacing, the same number."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(" ".join(text.casefold().split()), len(numbers)) for text in texts], int)


class Pile:
    """The texts of a user's table, with their labels.

    A row is "open" if it still needs a label: it has a text, and neither it nor a copy of that text is labelled.
    """

    def __init__(self, rows: Rows, history: History | None = None) -> None:
        self.texts, self.history = rows.texts, history or History.blank(len(rows.texts))
        self.copy = copy_numbers(rows.texts)
        self.has_text = np.array([bool(text.strip()) for text in rows.texts], bool)
        self.given = np.array(rows.labels, object)
        """The labels as they came. In `labels`, an empty text has none."""
        self.labels = np.where(self.has_text, self.given, None)  # type: ignore[call-overload]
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

    @property
    def classes(self) -> set[str]:
        """The classes that its labels name."""
        return all_codes(self.labels)

    def distinct(self, rows: np.ndarray) -> np.ndarray:
        """Return the numbers of the rows that this mask marks, with only the first of several copies."""
        return self.without_copies(np.flatnonzero(rows))

    def without_copies(self, rows: np.ndarray) -> np.ndarray:
        """Return these row numbers in their order, with only the first of several copies."""
        return rows[np.sort(np.unique(self.copy[rows], return_index=True)[1])]

    def with_copies(self, rows: np.ndarray) -> np.ndarray:
        """Mark these rows, and all that have the text of one of them."""
        return np.isin(self.copy, self.copy[rows])

    def training_rows(self) -> np.ndarray:
        """Return the labelled rows, each text once for each label that it has."""
        repeated = pd.DataFrame({"copy": self.copy, "label": self.labels}).duplicated().to_numpy()
        return np.flatnonzero(self.labeled & ~repeated)
