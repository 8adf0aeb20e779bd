"""Arrange a study's entries as tables, and write the sentences under them."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from sstc_bench.analysis import notes, stats
from sstc_bench.analysis.cell import NOT_RUN, Cell
from sstc_bench.analysis.render import Sheet
from sstc_bench.studies.entries import Entry
from sstc_bench.studies.study import Study

QUOTED = "quoted"
Key = Callable[[Entry], str]


def _row(entry: Entry) -> str:
    return entry.slot.row.name


def _column(entry: Entry) -> str:
    return entry.slot.column.name


def _dataset(entry: Entry) -> str:
    return entry.dataset


def grouped(entries: Sequence[Entry], key: Key) -> dict[str, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return groups


def sheets(study: Study, entries: Sequence[Entry], said: list[str]) -> list[Sheet]:
    if study.layout == "leaderboard":
        columns = grouped(entries, _column)
        boards = [_leaderboard(study, name, part) for name, part in columns.items()]
        boards[-1].notes += said
        return boards
    down, across = (_column, _row) if study.layout == "classes" else (_row, _column)
    headings, below = list(grouped(entries, across)), study.layout == "below"
    quoting = [] if below else [name for name, part in grouped(entries, across).items() if any(e.quoted for e in part)]
    header = ["Class" if study.layout == "classes" else "Method"]
    header += [text for name in headings for text in [name, *[QUOTED] * (name in quoting)]]
    groups = []
    for dataset, part in grouped(entries, _dataset).items():
        lines = []
        for name, line in grouped(part, down).items():
            ours = {across(entry): entry.text(spread=not below) for entry in line}
            theirs = {across(entry): entry.quoted for entry in line}
            cells = [each.get(h, "") for h in headings for each in [ours, *[theirs] * (h in quoting)]]
            if below and all(entry.missing for entry in line):
                cells = [NOT_RUN] + [""] * (len(cells) - 1)
            lines.append([name, *cells])
            if below and any(theirs.values()):
                lines.append([f"  {QUOTED}", *(theirs.get(heading, "") for heading in headings)])
        groups.append((dataset, lines))
    return [Sheet(study.title, header, groups, said)]


def _leaderboard(study: Study, column: str, entries: Sequence[Entry]) -> Sheet:
    """Ranks are over the data sets on which anything ran, among the methods that ran on all of those."""
    datasets = [name for name, part in grouped(entries, _dataset).items() if any(e.cell.records for e in part)]
    rows = {name: {e.dataset: e.cell for e in part} for name, part in grouped(entries, _row).items()}
    whole = [
        name for name, cells in rows.items() if datasets and all(d in cells and cells[d].records for d in datasets)
    ]
    means = np.array([[rows[name][dataset].mean for name in whole] for dataset in datasets])
    ranks = dict(zip(whole, stats.mean_ranks(means) if whole else [], strict=True))
    lines = []
    for name in sorted(rows, key=lambda name: ranks.get(name, np.inf)):
        cells = rows[name]
        marks = [cell.mark for cell in cells.values() if cell.paired]
        outcome = "/".join(str(marks.count(mark)) for mark in ("*", "", "†")) if marks else ""
        seconds = [record.seconds for cell in cells.values() for record in cell.records]
        summary = [f"{ranks[name]:.1f}", outcome, f"{np.mean(seconds):.1f}"] if name in ranks else ["", "", ""]
        lines.append([name, *summary, *(cells[d].text() if d in cells else "" for d in datasets)])
    said = [f"W/T/L counts the data sets significantly above, not told from, and significantly below {study.baseline}."]
    if len(whole) > 1 and len(datasets) > 1:
        gap = stats.critical_difference(len(whole), len(datasets))
        said.append(
            f"Over {len(datasets)} data sets, Nemenyi's test cannot tell apart mean ranks closer than {gap:.1f}."
        )
    header = ["Method", "Mean rank", "W/T/L", "Seconds", *datasets]
    return Sheet(f"{study.title}: {column}", header, [("", lines)], said)


def sentences(study: Study, entries: Sequence[Entry], families: Sequence[Sequence[Cell]], command: str) -> list[str]:
    cells = [entry.cell for entry in entries if entry.cell.records]
    firsts, said = [cell.records[0] for cell in cells], []
    if cells:
        seeds = " or ".join(map(str, sorted({len(cell.records) for cell in cells})))
        scored = "held-out training rows" if firsts[0].protocol.holdout else "test texts"
        spread = "" if study.layout == "below" else " ± sd"
        tested = f" The baseline is {study.baseline}." * any(cell.baseline == study.baseline != "" for cell in cells)
        said.append(f"Ours: mean{spread} in percent over {seeds} seed(s), scored on {scored}.{tested}")
    if any(entry.quoted for entry in entries):
        said.append(f'Figures marked "{QUOTED}" are from {study.source}, as printed. We did not produce them.')
    said += [*study.notes, *map(notes.reading, firsts)]
    said += notes.methods(cells, with_settings=False) if study.layout != "below" else _models(cells)
    said += [caveat for record in firsts for caveat in record.data.caveats]
    said += notes.cautions(families, "ttest")
    if any(entry.missing for entry in entries):
        empty = [name for name, part in grouped(entries, _dataset).items() if not any(e.cell.records for e in part)]
        said += [f"Nothing was run on {notes.listing(empty)}."] if empty else []
        said.append(f'With the data and models at hand, this fills the cells that say "{NOT_RUN}": {command}')
        said += [f"It needs: {study.needs}"] if study.needs else []
    return notes.unique(said)


def _models(cells: Sequence[Cell]) -> list[str]:
    """Where the rows' names say the views, only the models behind them need naming."""
    views = [value.rpartition("+")[0] for cell in cells for value in cell.records[0].details.values() if ":" in value]
    return [f"The view {view.replace(':', ' is ', 1)}." for view in views if view]
