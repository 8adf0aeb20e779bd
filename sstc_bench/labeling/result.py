"""What `label` returns, and how it is printed."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from sstc_bench.labeling import tables
from sstc_bench.labeling.estimates.accuracy import Estimate
from sstc_bench.labeling.rounds.marks import Group
from sstc_bench.labeling.saved.model import Model
from sstc_bench.labeling.wording import counted

PRINTED_ROWS = 25


@dataclass
class Labelling:
    """The labelled table, and what is known of it. A figure that no random sample supports is None."""

    table: pd.DataFrame
    """Every row and column that came in, then `predicted`, `confidence`, `final` and the marks."""
    model: Model | None
    """None if there was nothing to learn from, and only rows to label were picked."""
    estimate: Estimate | None = None
    """The `accuracy` on the rows that it `covers`, with a 95% interval from `low` to `high`."""
    shares: pd.DataFrame | None = None
    """Each class's `share` of the rows, with a 95% interval from `low` to `high`."""
    shares_by: pd.DataFrame | None = None
    """With `by`: the same for each value of that column, with the `rows` that it has and its `random` rows."""
    quality: pd.DataFrame | None = None
    """Each class's `precision` and `recall`, from `predicted` and from `labeled` random rows. Their 95% intervals are
    `precision_low`, `precision_high`, `recall_low` and `recall_high`."""
    confusion: pd.DataFrame | None = None
    """The random sample's rows by their label, down, and their prediction, across."""
    curve: pd.DataFrame | None = None
    """For each `cut` of confidence: the `coverage`, and the `expected` precision with its likely `floor`."""
    hidden: pd.DataFrame | None = None
    """For each class, its rows that were accepted as another class: the number `expected`, the `most` that is likely,
    and the estimated number of its `unlabeled` rows."""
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
    """These six are sentences for a person to read."""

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
