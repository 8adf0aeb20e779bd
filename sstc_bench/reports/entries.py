"""The description of a table, and its entries. Nothing here knows how the runs were planned or found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sstc_bench.reports.cell import NOT_RUN, Cell

QUOTED = "quoted"


@dataclass
class Outline:
    """What a table is to show. docs/studies.md explains the fields that are keys of a study."""

    title: str
    layout: str = "beside"
    """A study's layout, or one of two for a folder of results: `differences` (each test in full) and `overview`."""
    baseline: str = ""
    claim: str = ""
    groups: Mapping[str, list[str]] = field(default_factory=dict)
    source: str = ""
    notes: Sequence[str] = ()
    needs: str = ""
    controls: Mapping[str, str] = field(default_factory=dict)
    """For a row that has one, the name of its row with no pool."""
    contrast: tuple[str, str] | None = None
    command: str = ""
    """The command that fills the cells that were not run, if there is one."""
    closing: Sequence[str] = ()
    """The last notes."""


@dataclass
class Entry:
    """A cell at its place in a table. The cell's label is its row."""

    dataset: str
    column: str
    cell: Cell
    quoted: str = ""
    labels: str | None = None
    """The column's label budget."""
    skipped: str = ""
    """Why nothing is to be run: there is only a published figure, or the method needs labels."""
    is_difference: bool = False
    """Whether it shows its difference from the best of `references`. A score is tested against the baseline."""
    references: Sequence[Cell] = ()
    tested: bool = True
    gap: float | None = None
    """The difference, once all references have been run."""
    lead: Cell | None = None
    """The runs of the row that the study's `claim` names, tested against this entry's runs."""

    @property
    def row(self) -> str:
        return self.cell.label

    @property
    def missing(self) -> bool:
        """Whether something that it needs has not been run."""
        if self.skipped or ((self.cell.failures or self.cell.lacking) and not self.cell.records):
            return False
        return not self.cell.records or (bool(self.references) and self.gap is None)

    def text(self, spread: bool = True) -> str:
        if self.skipped or (self.is_difference and not self.references):
            return ""
        if not self.is_difference:
            return self.cell.text(spread)
        if self.gap is None:
            return self.cell.absence or NOT_RUN
        return self.cell.show(self.gap, signed=True) + self.cell.mark


def grouped(entries: Sequence[Entry], by: str) -> dict[str, list[Entry]]:
    """Group entries by their `dataset`, `row` or `column`, in the order in which those first occur."""
    groups = defaultdict(list)
    for each in entries:
        groups[getattr(each, by)].append(each)
    return groups


def families(outline: Outline, entries: Sequence[Entry]) -> list[list[Entry]]:
    """Group the entries that share a Holm correction: each column of a data set or, in `classes`, a whole data set."""
    parts = list(grouped(entries, "dataset").values())
    return parts if outline.layout == "classes" else [f for part in parts for f in grouped(part, "column").values()]
