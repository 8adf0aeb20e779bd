"""Test a table's entries: each score against the baseline's, and each difference against its best reference."""

from collections.abc import Sequence

from sstc_bench.reports.cell import Cell, run_tests
from sstc_bench.reports.entries import Entry, Outline, families


def mark(outline: Outline, entries: Sequence[Entry], test: str) -> None:
    """Give each entry's cell its test and its corrected p, and each difference its `gap`."""
    baselines = {(each.dataset, each.column): each.cell for each in entries if each.row == outline.baseline}
    for family in families(outline, entries):
        pairs = []
        for each in family:
            reference = _best(each.references) if each.is_difference else baselines.get((each.dataset, each.column))
            if reference and reference is not each.cell and each.cell.records and reference.records:
                pairs.append((each, reference))
        run_tests([(each.cell, reference) for each, reference in pairs if each.tested], test)
        for each, reference in pairs:
            cell = each.cell
            if cell.untested and outline.layout != "differences":
                cell.untested += f" in the column {each.column}"
            if each.is_difference:
                cell.baseline = reference.label
                each.gap = cell.paired.diff if cell.paired else cell.mean - reference.mean


def _best(references: Sequence[Cell]) -> Cell | None:
    """Return the reference with the best mean, or None until all have been run."""
    if references and all(each.records for each in references):
        return max(references, key=lambda each: each.merit)
    return None
