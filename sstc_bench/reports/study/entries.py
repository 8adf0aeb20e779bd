"""What a study's tables are made of. Nothing here knows how the study was planned or run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sstc_bench.reports.cell import NOT_RUN, Cell


@dataclass
class Outline:
    """What a study's author says of its table. docs/studies.md explains the keys of the same names."""

    title: str
    layout: str = "beside"
    baseline: str = ""
    groups: Mapping[str, list[str]] = field(default_factory=dict)
    source: str = ""
    notes: Sequence[str] = ()
    needs: str = ""
    controls: Mapping[str, str] = field(default_factory=dict)
    """For a row that has one, the name of its row with no pool."""


@dataclass
class Entry:
    """A cell at its place in the table. The cell's label is its row."""

    dataset: str
    column: str
    cell: Cell
    quoted: str = ""
    labels: str | None = None
    """The column's label budget."""
    expected: bool = True
    """False where nothing is to be run: there is only a published figure, or the method needs labels."""
    is_difference: bool = False
    has_reference: bool = False
    gap: float | None = None
    """In a column of differences: from the best reference, once all have been run."""

    @property
    def row(self) -> str:
        return self.cell.label

    @property
    def missing(self) -> bool:
        """Whether something that it needs has not been run."""
        if not self.expected or ((self.cell.failures or self.cell.lacking) and not self.cell.records):
            return False
        return not self.cell.records or (self.has_reference and self.gap is None)

    def text(self, spread: bool = True) -> str:
        if not self.expected or (self.is_difference and not self.has_reference):
            return ""
        if not self.is_difference:
            return self.cell.text(spread)
        return (
            (self.cell.absence or NOT_RUN)
            if self.gap is None
            else self.cell.show(self.gap, signed=True) + self.cell.mark
        )


def grouped(entries: Sequence[Entry], by: str) -> dict[str, list[Entry]]:
    """Group entries by their `dataset`, `row` or `column`, in the order in which those first occur."""
    groups = defaultdict(list)
    for each in entries:
        groups[getattr(each, by)].append(each)
    return groups
