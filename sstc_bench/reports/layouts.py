"""Arrange tested entries as tables, with their notes."""

from collections.abc import Sequence

from sstc_bench.reports import differences
from sstc_bench.reports.cell import NOT_RUN, best_of
from sstc_bench.reports.entries import QUOTED, Entry, Outline, grouped
from sstc_bench.reports.sentences import sentences
from sstc_bench.reports.study import suite
from sstc_bench.reports.study.rivals import rivals_table
from sstc_bench.reports.study.worth import worth_table
from sstc_bench.reports.table import Attached, Best, Table


def tables(outline: Outline, entries: Sequence[Entry], test: str) -> list[Table]:
    if outline.layout == "differences":
        made = [differences.from_baseline(outline, entries, test)]
    elif outline.layout == "suite":
        made = suite.summary(suite.boards(outline, entries))
    elif outline.layout == "below":
        made = [_quoted_below(outline, entries)]
    elif outline.layout == "classes":
        made = [_quoted_beside(outline, entries, "Class", "column", "row")]
    else:
        made = [_quoted_beside(outline, entries, "Method", "row", "column")]
    made[-1].notes += sentences(outline, entries, test)
    if rivals := rivals_table(outline, entries, test):
        made.append(rivals)
    if outline.controls:
        made.append(worth_table(outline, entries, test))
    return made


def _texts(entries: Sequence[Entry], spread: bool = True) -> dict[tuple[str, str], str]:
    """Return one data set's texts by row and column. A column's best is marked, unless it shows differences."""
    texts: dict[tuple[str, str], str] = {}
    for column, part in grouped(entries, "column").items():
        best = [cell.label for cell in best_of(each.cell for each in part if not each.is_difference)]
        for each in part:
            texts[each.row, column] = Best(each.text(spread)) if each.row in best else each.text(spread)
    return texts


def _with_minus(figure: str) -> str:
    """Give a negative figure the minus sign that ours have."""
    return "−" + figure[1:] if figure.startswith("-") else figure


def _quoted_beside(outline: Outline, entries: Sequence[Entry], corner: str, down: str, across: str) -> Table:
    """Lay out a table in which a column that has published figures is followed by a column of them."""
    has_quoted = {name: any(each.quoted for each in part) for name, part in grouped(entries, across).items()}
    header = [corner]
    for name in has_quoted:
        header += [name, Attached(QUOTED)] if has_quoted[name] else [name]
    groups = []
    for dataset, part in grouped(entries, "dataset").items():
        texts, lines = _texts(part), []
        for name, members in grouped(part, down).items():
            ours = {getattr(each, across): texts[each.row, each.column] for each in members}
            theirs = {getattr(each, across): _with_minus(each.quoted) for each in members}
            line = [name]
            for heading in has_quoted:
                line.append(ours.get(heading, ""))
                if has_quoted[heading]:
                    line.append(theirs.get(heading, ""))
            lines.append(line)
        groups.append((dataset, lines))
    return Table(outline.title, header, groups, [])


def _quoted_below(outline: Outline, entries: Sequence[Entry]) -> Table:
    """Lay out a table of many columns: no spread, and a row's published figures on the next line."""
    columns, groups = list(grouped(entries, "column")), []
    for dataset, part in grouped(entries, "dataset").items():
        texts, lines = _texts(part, spread=False), []
        for name, members in grouped(part, "row").items():
            if all(each.missing for each in members):
                lines.append([name, NOT_RUN, *("" for _ in columns[1:])])
            else:
                lines.append([name, *(texts.get((name, column), "") for column in columns)])
            theirs = {each.column: _with_minus(each.quoted) for each in members}
            if any(theirs.values()):
                lines.append([Attached(f"  {QUOTED}"), *(theirs.get(column, "") for column in columns)])
        groups.append((dataset, lines))
    return Table(outline.title, ["Method", *columns], groups, [])
