"""Every method against every other."""

import itertools
from collections.abc import Sequence

from sstc_bench.reports import significance
from sstc_bench.reports.cell import Cell, run_tests
from sstc_bench.reports.table import Table
from sstc_bench.runs.record import TITLES


def all_pairs(cells: Sequence[Cell], test: str) -> Table | None:
    """Tabulate the row's lead over the column, best method first, with one Holm correction over all the pairs."""
    ranked = sorted((cell for cell in cells if cell.records), key=lambda cell: -cell.merit)
    if len(ranked) < 2:
        return None
    places = itertools.combinations(range(len(ranked)), 2)
    leads = {(i, j): Cell(ranked[i].label, ranked[i].metric, ranked[i].records) for i, j in places}
    run_tests([(lead, ranked[j]) for (_, j), lead in leads.items()], test)

    def text(lead: Cell | None) -> str:
        if lead is None:
            return ""
        if lead.paired is None or lead.p_holm is None:
            return "not tested"
        return lead.show(lead.paired.diff, signed=True) + lead.mark

    columns = range(1, len(ranked))
    lines = [[cell.label, *(text(leads.get((i, j))) for j in columns)] for i, cell in enumerate(ranked[:-1])]
    metric = TITLES[ranked[0].metric]
    said = [f"The row's {metric} less the column's. The correction covers all the pairs."]
    said += significance.tests(list(leads.values()), test, "the column")
    return Table("All pairs", ["Method", *(ranked[j].label for j in columns)], [("", lines)], said)
