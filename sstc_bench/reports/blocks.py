"""Group stored runs into blocks that may be compared, and test each row against the baseline and its control."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sstc_bench.errors import InputError
from sstc_bench.reports import notes
from sstc_bench.reports.cell import Cell
from sstc_bench.reports.entries import Entry, Outline, grouped
from sstc_bench.reports.marks import mark
from sstc_bench.reports.rows import by_seed, row_labels, variant
from sstc_bench.reports.table import Advised
from sstc_bench.runs.record import FailedRun, Record, Request
from sstc_bench.storage.digests import digest


@dataclass
class Block:
    """Runs on one data set with one budget, protocol, profile and encoder."""

    sample: Record
    """Any one of its runs, for the facts that they all share."""
    baseline: str
    entries: list[Entry]
    """Each row's score, with a column for each metric."""
    gains: list[Entry]
    """The same for each row's difference from its control, where one was run."""
    notes: list[str]
    distinction: str = ""
    """The words that distinguish its title from other blocks of the same data set and budget."""

    @property
    def setting(self) -> str:
        budget = notes.budget(self.sample.labels)
        return f"{budget} ({self.distinction})" if self.distinction else budget

    @property
    def title(self) -> str:
        return f"{self.sample.dataset}, {self.setting}"

    @property
    def outline(self) -> Outline:
        return Outline(self.title, "differences", self.baseline, closing=self.notes)

    @property
    def cells(self) -> dict[str, list[Cell]]:
        """Its cells, by metric."""
        return {metric: [each.cell for each in part] for metric, part in grouped(self.entries, "column").items()}


@dataclass
class RowRuns:
    runs: list[Record] = field(default_factory=list)
    controls: list[Record] = field(default_factory=list)
    failures: list[FailedRun] = field(default_factory=list)
    failed_controls: list[FailedRun] = field(default_factory=list)

    def add(self, run: Request) -> None:
        if isinstance(run, Record):
            (self.controls if run.protocol.control else self.runs).append(run)
        elif isinstance(run, FailedRun):
            (self.failed_controls if run.protocol.control else self.failures).append(run)


Rows = dict[str, RowRuns]
"""The runs of each row, by the row's name."""


def budget_order(labels: str) -> tuple[int, float]:
    if labels in ("all", "given"):
        return 2 + (labels == "given"), 0
    return labels.endswith("%") - labels.startswith("total:"), float(labels.removeprefix("total:").rstrip("%"))


def _reading(run: Request) -> str:
    return digest(run.profile, run.encoder.model_dump())


def _block_key(run: Request) -> tuple[str, bool, str, tuple[int, float], str]:
    """Return what the runs of one block share. A control run is in the same block as its run with a pool."""
    setting = digest(run.data.digest, dict(run.protocol) | {"control": False}, run.encoder.model_dump(), run.described)
    return run.dataset, run.imported, run.profile, budget_order(run.labels), setting


def group(records: Sequence[Record], failures: Sequence[FailedRun], expected: Sequence[str]) -> list[Rows]:
    """Return the rows of each block. A method that was run on some of the data, or is expected, has a row in all."""
    by_reading: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_reading[_reading(record)].append(record)
    labels = {reading: row_labels(runs) for reading, runs in by_reading.items()}
    absent = set(expected) - {record.method for record in records}
    blocks: dict[tuple, Rows] = {}
    for reading, runs in by_reading.items():
        for record in runs:
            everyone = [] if record.imported else sorted({*labels[reading].values(), *absent})
            if (key := _block_key(record)) not in blocks:
                blocks[key] = {label: RowRuns() for label in everyone}
            blocks[key].setdefault(labels[reading][record.profile, variant(record)], RowRuns()).add(record)
    for failure in failures:
        rows = blocks.get(_block_key(failure), {})
        label = labels.get(_reading(failure), {}).get((failure.profile, variant(failure)))
        # A failure of other code or settings matters only while the method has nothing else to show.
        if label or not any(row.runs[0].method == failure.method for row in rows.values() if row.runs):
            rows.setdefault(label or failure.method, RowRuns()).add(failure)
    ordered = [blocks[key] for key in sorted(blocks) if any(row.runs for row in blocks[key].values())]
    return _with_imports_joined(ordered)


def _with_imports_joined(blocks: list[Rows]) -> list[Rows]:
    """Add each imported row to every block that has its splits. If none has, it stands alone."""
    own = [rows for rows in blocks if not _sample(rows).imported]
    splits = [{(run.dataset, run.split.digest) for row in rows.values() for run in row.runs} for rows in own]
    alone = []
    for rows in (rows for rows in blocks if _sample(rows).imported):
        theirs = {(run.dataset, run.split.digest) for row in rows.values() for run in row.runs}
        homes = [home for home, known in zip(own, splits, strict=True) if known & theirs]
        for home in homes:
            for label, row in rows.items():
                home[f"{label} (imported)" if label in home and home[label].runs else label] = row
        if not homes:
            alone.append(rows)
    return own + alone


def _sample(rows: Rows) -> Record:
    return min((row.runs[0] for row in rows.values() if row.runs), key=lambda record: record.imported)


def make_block(rows: Rows, wanted: str | None, metrics: Sequence[str], test: str) -> Block:
    sample, baseline = _sample(rows), _baseline_row(rows, wanted)
    order = sorted(rows, key=lambda label: (label != baseline, label))
    cells = [_cell(label, metric, rows[label]) for metric in metrics for label in order]
    entries = [Entry(sample.dataset, cell.metric, cell) for cell in cells]
    gains = [
        Entry(sample.dataset, cell.metric, cell.over_control, is_difference=True, references=[cell.control])
        for cell in cells
        if cell.over_control and cell.control
    ]
    said = []
    if sample.labels == "0" and any(not row.runs and not row.failures for row in rows.values()):
        said.append("A method that needs labelled texts cannot run on this budget.")
    if wanted and not baseline:
        fate = "failed" if wanted in rows and rows[wanted].failures else "was not run"
        untested = f"The baseline {wanted} {fate} on these splits, so nothing is tested."
        said.append(Advised.of(untested, "See --baseline."))
    if not sample.split.unlabeled:
        said.append("There are no unlabelled texts, so no difference here comes from using any.")
    block = Block(sample, baseline, entries, gains, said)
    mark(block.outline, entries, test)
    mark(block.outline, gains, test)
    return block


def _cell(label: str, metric: str, row: RowRuns) -> Cell:
    cell = Cell(label, metric, by_seed(row.runs), failures=row.failures)
    if row.controls or row.failed_controls:
        cell.control = Cell(f"{label} without its pool", metric, by_seed(row.controls), failures=row.failed_controls)
        cell.over_control = Cell(label, metric, cell.records, failures=row.failures)
    return cell


def _baseline_row(rows: Rows, wanted: str | None) -> str:
    if wanted in rows and rows[wanted].runs:
        return str(wanted)
    found = [label for label, row in rows.items() if row.runs and row.runs[0].method == wanted]
    if len(found) > 1:
        raise InputError(f"{wanted} was run in several ways. Choose one as --baseline: {', '.join(map(repr, found))}.")
    return found[0] if found else ""


def tell_apart(blocks: Sequence[Block]) -> None:
    """Give blocks of one data set and budget titles that say how they differ."""
    namesakes = defaultdict(list)
    for block in blocks:
        namesakes[block.title].append(block)
    for alike in namesakes.values():
        facts = [notes.circumstances(block.sample) for block in alike]
        differing = [key for key in facts[0] if len({each[key] for each in facts}) > 1]
        for block, own in zip(alike, facts, strict=True):
            block.distinction = ", ".join(own[key] for key in differing)
