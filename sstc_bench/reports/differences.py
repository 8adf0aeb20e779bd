"""Tables that give each row's test in full: its difference, interval and p."""

from collections.abc import Sequence

from sstc_bench.reports import notes
from sstc_bench.reports.cautions import cautions, controls
from sstc_bench.reports.cell import REMARKS, Cell, best_of, p_text, with_unit
from sstc_bench.reports.entries import Entry, Outline, grouped
from sstc_bench.reports.table import Best, Table

P_TITLES = {"crossed": "p (crossed)", "ttest": "p (t)", "wilcoxon": "p (Wilcoxon)"}
UNCORRECTED = dict.fromkeys(P_TITLES.values(), "")


def from_baseline(outline: Outline, entries: Sequence[Entry], test: str) -> Table:
    """Lay out one data set's scores, with a group of rows for each metric."""
    metrics = [[each.cell for each in column] for column in grouped(entries, "column").values()]
    tests = _printed_tests([each.cell for each in entries], test)
    header = ["Method", "Seeds", "Mean ± sd", *(_titles(tests) if outline.baseline else [])]
    groups = []
    for cells in metrics:
        best, lines = [cell.label for cell in best_of(cells)], []
        for cell in cells:
            line = [cell.label, str(len(cell.records)), Best(cell.text()) if cell.label in best else cell.text()]
            if outline.baseline:
                line += _tested(cell, tests, test, "baseline" if cell.label == outline.baseline else "")
            lines.append(line)
        groups.append((with_unit(cells[0].metric), lines))
    minor = dict(UNCORRECTED)
    if len(counts := {len(cell.records) for cell in metrics[0]} - {0}) == 1:
        minor["Seeds"] = f"Each score is over {notes.seeds(*counts)}."
    return Table(outline.title, header, groups, [], minor=minor)


def from_controls(title: str, entries: Sequence[Entry], test: str) -> Table:
    """Lay out each method beside its control run, which had no unlabelled texts. That is its entry's only reference."""
    tests, groups = _printed_tests([each.cell for each in entries], test), []
    for column in grouped(entries, "column").values():
        lines = [
            [each.row, *(c.text(spread=False) for c in (each.cell, *each.references)), *_tested(each.cell, tests, test)]
            for each in column
        ]
        groups.append((with_unit(column[0].cell.metric), lines))
    said = ["Each method is run again on the same labelled and test texts, with no unlabelled texts (its control)."]
    said += controls([each.references[0] for each in entries])
    said += cautions(list(grouped(entries, "column").values()), test, "its control")
    header = ["Method", "With pool", "Without", *_titles(tests)]
    return Table(f"{title}: was it the unlabelled text?", header, groups, notes.unique(said), minor=UNCORRECTED)


def with_interval(cell: Cell, mark: str = "") -> str:
    """Format a tested cell's difference and its interval."""
    pair = cell.paired
    assert pair
    gap = cell.show(pair.diff, signed=True)
    if pair.remark or pair.ci_low is None or pair.ci_high is None:
        return f"{gap} ({REMARKS[pair.remark]})"
    return f"{gap} [{cell.show(pair.ci_low, signed=True)}, {cell.show(pair.ci_high, signed=True)}]{mark}"


def _printed_tests(cells: Sequence[Cell], test: str) -> list[str]:
    """Return the tests to print. A row never has a seeds-only p beside its crossed one."""
    if test != "crossed":
        return ["ttest", "wilcoxon"]
    return sorted({cell.paired.test for cell in cells if cell.paired and cell.paired.p is not None}) or ["crossed"]


def _titles(tests: Sequence[str]) -> list[str]:
    return ["Difference [95% CI]", *(P_TITLES[each] for each in tests), "p (Holm)"]


def _tested(cell: Cell, tests: Sequence[str], test: str, otherwise: str = "") -> list[str]:
    if (pair := cell.paired) is None:
        return [otherwise or cell.untested, *("" for _ in tests), ""]
    printed = tests if test != "crossed" else [pair.test]
    p_values = [p_text(getattr(pair, f"p_{each}")) if each in printed else "" for each in tests]
    return [with_interval(cell), *p_values, p_text(cell.p_holm)]
