"""What `label` returns, and how it is printed."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from sstc_bench.labeling import tables
from sstc_bench.labeling.estimates.accuracy import Estimate
from sstc_bench.labeling.rounds.marks import Group
from sstc_bench.labeling.saved.model import Model
from sstc_bench.wording import counted

PRINTED_ROWS = 25


@dataclass
class Labelling:
    """What `label` returns: the labelled table, and the estimates. Print it for a summary in words.

    An estimate is None unless some rows were labelled at random, through `audit` or `random_labels`.

    Examples:
        >>> import pandas as pd, sstc_bench
        >>> texts = ["invoice is wrong", "refund my invoice", "parcel is late", "lost parcel", "another invoice"]
        >>> table = pd.DataFrame({"text": texts, "label": ["billing", "billing", "delivery", "delivery", None]})
        >>> result = sstc_bench.label(table, method="tfidf+svm")
        >>> result.model.classes, result.estimate
        (['billing', 'delivery'], None)
    """

    table: pd.DataFrame
    """Every row and column that came in, then `predicted`, `confidence`, `final`, and columns that flag rows."""
    model: Model | None
    """The trained model. It is None if there was nothing to learn from, and rows were only picked for labelling."""
    estimate: Estimate | None = None
    """The estimated `accuracy`, with a 95% interval from `low` to `high`. `covers` says which rows it is about."""
    shares: pd.DataFrame | None = None
    """Each class's `share` of the rows, with a 95% interval from `low` to `high`."""
    shares_by: pd.DataFrame | None = None
    """With `by`: the shares for each value of that column, with its number of `rows` and of `random` labelled rows."""
    quality: pd.DataFrame | None = None
    """Each class's `precision` and `recall`, and the numbers of random rows behind them, `predicted` and `labeled`.

    Their 95% intervals are `precision_low`, `precision_high`, `recall_low` and `recall_high`.
    """
    confusion: pd.DataFrame | None = None
    """The confusion matrix of the random rows, with true classes as rows and predicted classes as columns."""
    curve: pd.DataFrame | None = None
    """For each confidence `cut`: the share of rows above it (`coverage`), their `expected` precision, and its lower
    bound (`floor`).

    It is computed with `report` or `target_precision`.
    """
    hidden: pd.DataFrame | None = None
    """For each class, how many of its rows were accepted as another class: the number `expected`, and at `most`.

    `unlabeled` is the estimated number of its unlabelled rows. It is computed with `target_precision`.
    """
    groups: list[Group] = field(default_factory=list)
    changed: bool = False
    """Whether a saved model found the file unlike its training texts."""
    notes: dict[str, Any] = field(default_factory=dict)
    """What the method chose by itself."""
    by: str = ""
    opening: str = ""
    accuracy: list[str] = field(default_factory=list)
    acceptance: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    unfamiliar: list[str] = field(default_factory=list)
    next_step: str = ""
    """This and the five fields above it are the sentences of the printed summary."""

    def __str__(self) -> str:
        examples = [
            line
            for number, group in enumerate(self.groups, 1)
            for line in (f"  Group {number} has {group.size:,}, such as:", *(f"    {text}" for text in group.examples))
        ]
        paragraphs = [
            [self.opening],
            self.accuracy,
            _printed(tables.classes(self.shares, self.quality)),
            _printed(tables.breakdown(self.shares_by, self.by), PRINTED_ROWS * 3),
            [*self.acceptance, *_printed(tables.hidden(self.hidden))],
            [*self.unfamiliar, *examples],
            self.findings,
            [self.next_step],
        ]
        return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in paragraphs)))


def _printed(table: tables.Table | None, most: int = PRINTED_ROWS) -> list[str]:
    if table is None:
        return []
    rows = [["".join(filter(str.isprintable, cell)) for cell in row] for row in (table.header, *table.rows[:most])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = [str.ljust] * table.names + [str.rjust] * (len(widths) - table.names)
    lines = ["  ".join(pad(cell, width) for pad, cell, width in zip(aligns, row, widths, strict=True)) for row in rows]
    more = [f"--report shows {counted(len(table.rows) - most, 'more line')}."] * (len(table.rows) > most)
    return [*lines, *more, *table.notes]
