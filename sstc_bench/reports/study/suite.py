"""The tables of a study over many data sets: rankings over all of them, and over each group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sstc_bench.reports import notes
from sstc_bench.reports.entries import Entry, Outline, grouped
from sstc_bench.reports.ranking import Ranking, Standing, rank
from sstc_bench.reports.table import Attached, Table
from sstc_bench.stats.ranks import datasets_needed
from sstc_bench.wording import counted

EVERYTHING, APART = "all", "Ranked apart"
HEADER = [
    "Method",
    "Mean rank",
    "Beats",
    "Mean gain",
    "Wins/ties/losses",
    "Worst loss",
    Attached("on"),
    "Collapses",
    "Also given",
    "Seconds",
]


@dataclass
class Board:
    """The rankings for one column of a study over many data sets."""

    outline: Outline
    column: str
    entries: Sequence[Entry]
    rankings: dict[str, Ranking]
    """A ranking for each group of data sets. The first is over all of them."""

    @property
    def overall(self) -> Ranking:
        return self.rankings[EVERYTHING]


def boards(outline: Outline, entries: Sequence[Entry]) -> list[Board]:
    made = []
    for column, own in grouped(entries, "column").items():
        scores = [(each.dataset, each.cell) for each in own]
        groups = {name: found for name, members in outline.groups.items() if (found := rank(scores, members)).datasets}
        made.append(Board(outline, column, own, {EVERYTHING: rank(scores), **groups}))
    return made


def line(standing: Standing, ranking: Ranking, mark: str = "") -> list[str]:
    gains, seconds, cells = standing.gains, standing.seconds, standing.cells
    show = next(iter(cells.values())).show
    mean = show(float(np.mean(list(gains.values()))), signed=True) + mark if gains else ""
    worst = ["none", ""] if gains else ["", ""]
    if losses := {dataset: abs(gain) for dataset, gain in gains.items() if gain and not cells[dataset].is_ahead}:
        dataset = max(losses, key=losses.__getitem__)
        worst = [show(gains[dataset], signed=True) + cells[dataset].mark, dataset]
    time = "" if seconds is None else f"{seconds:.{1 if seconds >= 0.1 else 2}f}"
    time = f"({time})" if standing in ranking.timed_elsewhere else time
    beats = str(len(ranking.beaten[standing.name])) if ranking.tests_pairs and standing in ranking.ranked else ""
    collapses = str(sum(cell.collapses for cell in cells.values()))
    return [
        standing.name,
        f"{standing.rank:.1f}",
        beats,
        mean,
        standing.outcomes,
        *worst,
        collapses,
        standing.knowledge,
        time,
    ]


def ranking_table(board: Board, group: str) -> Table:
    ranking, baseline = board.rankings[group], board.outline.baseline
    marks = ranking.marks(baseline)
    lines = [("", [line(each, ranking, marks.get(each.name, "")) for each in ranking.ranked])]
    for covered in notes.unique(notes.listing(each.cells) for each in ranking.apart):
        members = [each for each in ranking.apart if notes.listing(each.cells) == covered]
        size = len(members[0].cells)
        heading = f"{APART}, on {covered if size < 4 else f'{size} data sets'}"
        lines.append((heading, [line(each, ranking) for each in members]))
    said = [ranking.verdict + " Beats counts the methods significantly below a row." * ranking.tests_pairs]
    if baseline:
        said.append(
            f"Gains and losses are against {baseline}. {_marks_note(ranking)} A win is a data set on which a row is "
            "significantly better, and a loss one on which it is significantly worse. The others are ties."
        )
    said.append(
        "Collapses counts the runs that give nearly all texts one class. "
        "Also given says what a row knew besides the texts and their labels."
    )
    if ranking.timed_elsewhere:
        said.append("Seconds in brackets are from another machine, and cannot be compared with the others.")
    if ranking.apart:
        said.append(
            f"A method that is ranked apart is set alone among the {len(ranking.ranked)} above, on its own data sets. "
            "Its figures cannot be compared with theirs."
        )
    if group != EVERYTHING:
        said.append(f"The data sets: {notes.listing(ranking.datasets)}.")
    count = counted(len(ranking.datasets), "data set")
    where = count if group == EVERYTHING else f"{count} ({group})"
    return Table(f"{board.outline.title}: {board.column} on {where}", HEADER, lines, notes.unique(said))


def groups_table(board: Board) -> Table:
    """Tabulate mean ranks by group, of the methods that ran everywhere, so that all columns rank the same ones."""
    names = [each.name for each in board.overall.ranked]
    scores = [(each.dataset, each.cell) for each in board.entries if each.row in names]
    groups = {group: rank(scores, found.datasets) for group, found in board.rankings.items()}
    marks = [found.marks(board.outline.baseline) for found in groups.values()]
    places = [{each.name: f"{each.rank:.1f}" for each in found.ranked} for found in groups.values()]
    header = ["Method", *(f"{group} ({len(found.datasets)})" for group, found in groups.items())]
    lines = [
        [name, *(each[name] + own.get(name, "") for each, own in zip(places, marks, strict=True))] for name in names
    ]
    said = [
        f"* is significantly better than {board.outline.baseline} over a group's data sets, and † worse: Wilcoxon's "
        f"signed-rank test with Holm's correction, which needs {datasets_needed(max(1, len(names) - 1))} data sets."
    ]
    title = f"{board.outline.title}: mean rank in {board.column}, by group of data sets"
    return Table(title, header, [("", lines)], said if board.outline.baseline else [])


def _marks_note(ranking: Ranking) -> str:
    if len(ranking.datasets) < (needed := datasets_needed(max(1, len(ranking.ranked) - 1))):
        return f"Mean gains are not tested, which takes {needed} data sets."
    return "A mean gain's * or † is by Wilcoxon's test over the data sets, corrected over the rows."


def scores_table(board: Board) -> Table:
    texts = {(each.row, each.dataset): each.text() for each in board.entries}
    names = notes.unique([*(each.name for each in board.overall.ranked), *(each.row for each in board.entries)])
    lines = [[name, *(texts.get((name, dataset), "") for dataset in board.overall.datasets)] for name in names]
    title = f"{board.outline.title}: {board.column}, mean ± sd"
    said = "! marks a row with a run that predicts nearly one class."
    if baseline := board.outline.baseline:
        said = f"* is significantly better than {baseline} on that data set, and † worse. {said}"
    return Table(title, ["Method", *board.overall.datasets], [("", lines)], [said])


def sizes_table(board: Board) -> Table:
    samples = {each.dataset: each.cell.records[0] for each in reversed(board.entries) if each.cell.records}
    lines = []
    for dataset in board.overall.datasets:
        split, classes = samples[dataset].split, samples[dataset].data.classes
        groups = [name for name, members in board.outline.groups.items() if dataset in members]
        counts = (len(classes), split.labeled, split.unlabeled, split.test)
        lines.append([dataset, *(f"{count:,}" for count in counts), ", ".join(groups)])
    return Table("The samples", ["Data set", "Classes", "Labelled", "Pool", "Test", "Groups"], [("", lines)], [])


def summary(made: Sequence[Board]) -> list[Table]:
    """Return each column's ranking, and its ranks by group."""
    tables = []
    for board in made:
        tables.append(ranking_table(board, EVERYTHING))
        if len(board.rankings) > 1 and len(board.overall.datasets) > 1:
            tables.append(groups_table(board))
    shown = [each for each in made[0].entries if each.dataset in made[0].overall.datasets]
    if absent := notes.unique(each.row for each in shown if each.missing):
        tables[-1].notes.append(f"Not run everywhere that the study asks: {notes.listing(absent)}.")
    return tables


def details(made: Sequence[Board]) -> list[Table]:
    """Return the samples, every score, and each group's whole ranking."""
    tables = [sizes_table(made[0]), *map(scores_table, made)]
    return tables + [ranking_table(board, group) for board in made for group in board.rankings if group != EVERYTHING]
