"""Decide which rows a file's random samples still represent, after rows were labelled, skipped, added or deleted.

`labeling.rows` defines a sampling frame and an open row.
"""

from dataclasses import dataclass, field

import numpy as np

from sstc_bench.labeling.rows import Pile
from sstc_bench.wording import counted

FEWEST_RANDOM = 10
LONG_GAP = 10
"""After this many unanswered audit rows in succession, the person may have stopped."""
MOST_UNANSWERED, MOST_LOST = 0.4, 0.25
"""The largest share of a sample that may be unanswered, and of the remaining rows that may be deleted.

Beyond them, the interval is too wide to be of use.
"""


@dataclass(frozen=True)
class Stratum:
    """The rows of one sampling frame, grouped by what happened to them. The arrays hold row numbers."""

    size: int
    sample: np.ndarray
    """The drawn rows that have a label, up to where the person stopped."""
    skipped: np.ndarray
    """The drawn rows before that point that were left blank."""
    deleted: int
    """The number of drawn rows before that point that were deleted."""
    open: np.ndarray
    """The unlabelled rows that the sample represents."""
    unanswered: np.ndarray
    """The skipped rows and their copies. They are unlabelled too, but the sample does not represent them."""
    since: np.ndarray
    """The rows outside the sample that have been labelled since it was drawn."""
    lost: int
    """The number of rows outside the sample that are gone."""

    @property
    def missing(self) -> int:
        return len(self.skipped) + self.deleted

    @property
    def drawn(self) -> int:
        return len(self.sample) + self.missing

    @property
    def stands_for(self) -> int:
        return len(self.open) + len(self.since) + self.lost

    @property
    def has_lost_too_much(self) -> bool:
        left = len(self.open) + len(self.unanswered) or self.size - self.lost
        return self.lost > MOST_LOST * left or self.deleted > MOST_UNANSWERED * self.drawn

    def problem(self) -> str:
        """Say why the sample supports no estimate, or return "" if it supports one."""
        if self.has_lost_too_much:
            gone = f"{self.lost + self.deleted:,} of the {self.size:,} rows that the random sample was drawn from"
            return f"{gone} are no longer in the file."
        if self.missing > MOST_UNANSWERED * self.drawn:
            return f"Of the first {self.drawn:,} audit rows, {self.missing:,} were skipped or deleted."
        if len(self.sample) < FEWEST_RANDOM:
            return f"An estimate needs {FEWEST_RANDOM} or more labelled random rows, and there are {len(self.sample)}."
        return ""


def stratum_of(pile: Pile, name: str, ignored: np.ndarray | None = None) -> Stratum:
    """Sort a frame's rows by what became of them. Rows that are `ignored` are passed over as part of the sample."""
    history, frame, rows = pile.history, pile.history.frames[name], pile.history.in_order(name)
    rows = rows[pile.has_text[rows]]
    drawn = rows[history.rank[rows] <= frame.drawn]
    counts = np.isin(drawn, pile.without_copies(drawn)) & (True if ignored is None else ~ignored[drawn])
    order = np.full(frame.drawn, -1)  # -1 is a row that is gone
    order[history.rank[drawn] - 1] = drawn
    order = np.delete(order, history.rank[drawn[~counts]] - 1)
    answered = (order >= 0) & ~pile.open[order]
    end = _stopping_point(answered, history.audit[order] > 0)
    order, answered = order[:end], answered[:end]

    sample, skipped, deleted = order[answered], order[~answered & (order >= 0)], int((order < 0).sum())
    rest = rows[~pile.with_copies(order[order >= 0])[rows]]
    unanswered, lost = rows[pile.with_copies(skipped)[rows]], frame.size - len(rows) - deleted
    return Stratum(
        frame.size, sample, skipped, deleted, rest[pile.open[rest]], unanswered, rest[~pile.open[rest]], lost
    )


def _stopping_point(answered: np.ndarray, was_asked: np.ndarray) -> int:
    """Return how many of the drawn rows count as the sample. Any first part of a random order is a random sample.

    A person stops after their last answer, or before a long gap. Of those places, the one that gives the narrowest
    interval is taken. So one stray answer far down the list does not turn all the rows above it into skipped ones.
    """
    answers, gaps = np.flatnonzero(answered), np.append(np.flatnonzero(~answered), len(answered))
    if not len(answers):
        return 0
    last_asked = answers[was_asked[answers]].max(initial=-1)  # later rows may have had a label before they were drawn
    ends = np.array([*answers[:-1][np.diff(answers) > LONG_GAP] + 1, gaps[gaps > last_asked][0], answers[-1] + 1])
    ends = ends[ends > 0]
    return int(ends[np.argmin(2 / np.sqrt(ends) + (~answered).cumsum()[ends - 1] / ends)])


@dataclass
class Coverage:
    """The samples that support an estimate, and the open rows that they leave out."""

    strata: list[Stratum]
    uncovered: np.ndarray
    """A mask of the unlabelled rows that no sample represents. They get no estimate, and are never accepted."""
    problems: list[str] = field(default_factory=list)
    is_spoilt: bool = False
    """Whether a sample is useless because rows were skipped or deleted, and not merely because it is unfinished."""
    needs_audit: bool = False
    """Whether labelling the rows that were drawn would still leave some rows uncovered."""

    @classmethod
    def of(cls, pile: Pile, ignored: np.ndarray | None = None) -> "Coverage":
        history = pile.history
        found = cls(
            [], pile.open.copy(), [history.problem] if history.problem else [], needs_audit=bool(history.problem)
        )
        for name in history.frames:
            stratum = stratum_of(pile, name, ignored)
            if not (problem := stratum.problem()):
                found.strata.append(stratum)
                found.uncovered[history.frame == name] = False
            elif len(stratum.open) or len(history.frames) == 1:
                found.problems.append(problem)
                found.needs_audit |= stratum.has_lost_too_much or history.drawn_left(name) < FEWEST_RANDOM
                found.is_spoilt |= stratum.has_lost_too_much or stratum.missing > MOST_UNANSWERED * stratum.drawn
        if history.frames and (added := int((pile.open & (history.frame == "")).sum())):
            found.problems.append(
                f"The sample was drawn without {counted(added, 'row')} that came later, or had a label then."
            )
            found.needs_audit = True
        if pile.open.any() and found.uncovered[pile.open].all():
            found.strata = []
        return found

    @property
    def sample(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, int), *(each.sample for each in self.strata)])

    def caveats(self) -> list[str]:
        """Say how the estimate allows for what is missing."""
        said = []
        if missing := sum(each.missing for each in self.strata):
            said.append(
                f"The random sample lacks {counted(missing, 'row')} that someone skipped or deleted. The accuracy "
                "counts each as a mistake, and the intervals are wider to allow for any answer."
            )
        if lost := sum(each.lost for each in self.strata):
            said.append(f"The file has lost {counted(lost, 'row')} since the draw, which makes the intervals wider.")
        if left_out := int(self.uncovered.sum()):
            said += [f"These figures leave out {counted(left_out, 'unlabelled row')}.", *self.problems]
        return said
