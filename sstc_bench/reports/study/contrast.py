"""Say whether what differs between two columns changes the rows' scores, or their order."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from sstc_bench.reports import notes
from sstc_bench.reports.cell import Cell, run_tests
from sstc_bench.reports.entries import Entry, grouped

Cells = Mapping[str, Cell]
"""The cells of one column, by the row's name."""


def findings(columns: Sequence[str], entries: Sequence[Entry], test: str) -> list[str]:
    """Return a sentence on the scores and one on the order, for each data set."""
    datasets, said = grouped(entries, "dataset"), []
    for dataset, part in datasets.items():
        first, second = ({e.row: e.cell for e in part if e.column == name and e.cell.records} for name in columns)
        rows = [row for row in first if row in second]
        first, second = ({row: cells[row] for row in rows} for cells in (first, second))
        found = filter(None, (_scores(first, second, columns, test), _order(first, second, columns, test)))
        said += [f"{dataset}: " * (len(datasets) > 1) + each for each in found]
    return said


def _tested(pairs: Sequence[tuple[Cell, Cell]], test: str) -> list[Cell]:
    """Test copies, so that the table's own marks stay."""
    copies = [Cell(cell.label, cell.metric, cell.records) for cell, _ in pairs]
    run_tests(zip(copies, (other for _, other in pairs), strict=True), test)
    return copies


def _scores(first: Cells, second: Cells, columns: Sequence[str], test: str) -> str:
    cells = _tested([(second[row], first[row]) for row in first if second[row].records != first[row].records], test)
    changed, unchanged, untested = list[str](), list[str](), list[str]()
    for cell in cells:
        if not cell.paired or cell.p_holm is None or cell.paired.ci_low is None or cell.paired.ci_high is None:
            untested.append(cell.label)
            continue
        gap, low, high = (cell.show(x, True) for x in (cell.paired.diff, cell.paired.ci_low, cell.paired.ci_high))
        (changed if cell.significant else unchanged).append(f"{cell.label} ({gap}; 95% interval {low} to {high})")
    said = [f"changes the score of {notes.listing(changed)}"] if changed else []
    said += [f"makes no significant change to {notes.listing(unchanged)}"] if unchanged else []
    said += [f"could not be tested on {notes.listing(untested)}"] if untested else []
    return f'Scores: "{columns[1]}" in place of "{columns[0]}" {". It ".join(said)}.' if said else ""


def _order(first: Cells, second: Cells, columns: Sequence[str], test: str) -> str:
    if len(first) < 2:
        return ""
    if (before := _ranking(first)) == (after := _ranking(second)):
        return f"Order: the means rank alike in both columns, {before}."
    pairs = list(combinations(first, 2))
    one, other = (_tested([(cells[a], cells[b]) for a, b in pairs], test) for cells in (first, second))
    reversed_pairs = [
        f"{a} with {b}"
        for (a, b), x, y in zip(pairs, one, other, strict=True)
        if x.significant and y.significant and x.is_ahead != y.is_ahead
    ]
    said = f'Order: the means rank {before} in "{columns[0]}", and {after} in "{columns[1]}".'
    if reversed_pairs:
        return f"{said} A significant lead changes sides for {notes.listing(reversed_pairs)}."
    return f"{said} No significant lead turns into a significant loss, so the change of order may be chance."


def _ranking(cells: Cells) -> str:
    """Rank the rows, best first, as in "a > b = c". Means that print alike are equal."""
    places: dict[str, list[str]] = {}
    for cell in sorted(cells.values(), key=lambda each: -each.merit):
        places.setdefault(cell.show(cell.mean), []).append(cell.label)
    return " > ".join(" = ".join(sorted(labels)) for labels in places.values())
