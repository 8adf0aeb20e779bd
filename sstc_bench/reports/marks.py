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
        _mark_claim(outline, family, test)


def _mark_claim(outline: Outline, family: Sequence[Entry], test: str) -> None:
    """Test the study's `claim` row against each other row, and store the result as that row's `lead`.

    Against the baseline, the table's existing test is reused, so that the two marks agree.
    """
    scores = [each for each in family if each.cell.records and each.tested and not each.is_difference]
    claims, pairs = {each.column: each.cell for each in scores if each.row == outline.claim}, []
    for rival in scores:
        if (own := claims.get(rival.column)) and own is not rival.cell:
            rival.lead = own if rival.row == outline.baseline else Cell(own.label, own.metric, own.records)
            if rival.lead is not own:
                pairs.append((rival.lead, rival.cell))
    run_tests(pairs, test)


def _best(references: Sequence[Cell]) -> Cell | None:
    """Return the reference with the best mean, or None until all have been run."""
    if references and all(each.records for each in references):
        return max(references, key=lambda each: each.merit)
    return None
