"""The table that tests a paper's claim: its method against each of the others."""

from collections.abc import Sequence

from sstc_bench.reports import significance
from sstc_bench.reports.cell import NOT_RUN
from sstc_bench.reports.differences import with_interval
from sstc_bench.reports.entries import Entry, Outline, grouped
from sstc_bench.reports.table import Table


def rivals_table(outline: Outline, entries: Sequence[Entry], test: str) -> Table | None:
    """Tabulate the lead of the row `outline.claim` over each other row, where any was tested."""
    rivals = [each for each in entries if each.row != outline.claim and not (each.skipped or each.is_difference)]
    leads = [each.lead for each in rivals if each.lead and each.lead.paired]
    if not leads:
        return None
    groups = [
        (dataset, [[row, *map(_text, members)] for row, members in grouped(part, "row").items()])
        for dataset, part in grouped(rivals, "dataset").items()
        if any(each.lead for each in part)
    ]
    said = [f"The mean of {outline.claim} less the row's, with its 95% interval, which is not corrected."]
    said += significance.tests(leads, test, "the row")
    if outline.baseline:
        said.append(f"The marks against {outline.baseline} are the first table's. The others are corrected together.")
    header = [f"{outline.claim} against", *grouped(rivals, "column")]
    return Table(f"{outline.title} ({outline.claim} against each rival)", header, groups, said)


def _text(entry: Entry) -> str:
    if entry.lead is None:
        return entry.cell.absence or NOT_RUN
    return with_interval(entry.lead, entry.lead.mark) if entry.lead.paired else "not tested"
