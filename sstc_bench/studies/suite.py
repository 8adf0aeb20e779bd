"""The tables of a study over many data sets: rankings over all of them, and over each group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sstc_bench.analysis import notes
from sstc_bench.analysis.cell import NOT_RUN, number
from sstc_bench.analysis.sheet import Sheet
from sstc_bench.studies.cells import StudyCell
from sstc_bench.studies.standings import Ranking, Standing, rank
from sstc_bench.studies.study import Study

EVERYTHING, APART = "all", "Ranked apart"
HEADER = ["Method", "Mean rank", "Mean gain", "W/T/L", "Worst loss", "on", "Seconds"]


@dataclass
class Board:
    """One column of the study."""

    study: Study
    column: str
    cells: Sequence[StudyCell]
    rankings: dict[str, Ranking]
    """By group. The first is over all data sets."""

    @property
    def overall(self) -> Ranking:
        return self.rankings[EVERYTHING]


def boards(study: Study, cells: Sequence[StudyCell]) -> list[Board]:
    made = []
    for column in notes.unique(each.planned.column.name for each in cells):
        own = [each for each in cells if each.planned.column.name == column]
        groups = {name: found for name, members in study.groups.items() if (found := rank(own, members)).datasets}
        made.append(Board(study, column, own, {EVERYTHING: rank(own), **groups}))
    return made


def line(standing: Standing) -> list[str]:
    gains, seconds = standing.gains, standing.seconds
    mean = number(float(np.mean(list(gains.values()))), signed=True) if gains else ""
    worst = ["none", ""] if gains else ["", ""]
    if gains and min(gains.values()) < 0:
        dataset = min(gains, key=gains.__getitem__)
        worst = [number(gains[dataset], signed=True) + standing.cells[dataset].mark, dataset]
    return [
        standing.name,
        f"{standing.rank:.1f}",
        mean,
        standing.outcomes,
        *worst,
        "" if seconds is None else f"{seconds:.{1 if seconds >= 0.1 else 2}f}",
    ]


def ranking_sheet(board: Board, group: str) -> Sheet:
    ranking, baseline = board.rankings[group], board.study.baseline
    lines = [("", [line(each) for each in ranking.ranked])]
    for covered in notes.unique(notes.listing(each.cells) for each in ranking.apart):
        members = [each for each in ranking.apart if notes.listing(each.cells) == covered]
        size = len(members[0].cells)
        lines.append((f"{APART}, on {covered if size < 4 else f'{size} data sets'}", [line(each) for each in members]))
    said = [
        ranking.verdict,
        f"Gains and losses are in points against {baseline}. W/T/L counts the data sets significantly above it, "
        "not told from it, and significantly below it.",
    ]
    if ranking.apart:
        said.append(
            f"A method that is ranked apart is set alone among the {len(ranking.ranked)} above, on its own data sets. "
            "Its figures cannot be compared with theirs."
        )
    if group != EVERYTHING:
        said.append(f"The data sets: {notes.listing(ranking.datasets)}.")
    count = f"{len(ranking.datasets)} data set{'' if len(ranking.datasets) == 1 else 's'}"
    where = count if group == EVERYTHING else f"{count} ({group})"
    return Sheet(f"{board.study.title}: {board.column} on {where}", HEADER, lines, notes.unique(said))


def groups_sheet(board: Board) -> Sheet:
    """Only the methods that ran everywhere, so that a column ranks the same ones as the next."""
    names = [each.name for each in board.overall.ranked]
    cells = [each for each in board.cells if each.cell.label in names]
    groups = {group: rank(cells, found.datasets) for group, found in board.rankings.items()}
    places = [{each.name: f"{each.rank:.1f}" for each in found.ranked} for found in groups.values()]
    gaps = [f"{gap:.1f}" if (gap := found.critical_difference) else "none" for found in groups.values()]
    header = ["Method", *(f"{group} ({len(found.datasets)})" for group, found in groups.items())]
    lines = [("", [[name, *(each[name] for each in places)] for name in names]), ("", [["Critical difference", *gaps]])]
    said = (
        "Ranks closer than the critical difference are not told apart. With none, Friedman's test finds no difference."
    )
    return Sheet(f"{board.study.title}: mean rank in {board.column}, by group of data sets", header, lines, [said])


def scores_sheet(board: Board) -> Sheet:
    texts = {(each.cell.label, each.dataset): each.text() for each in board.cells}
    names = notes.unique([*(each.name for each in board.overall.ranked), *(each.cell.label for each in board.cells)])
    lines = [[name, *(texts.get((name, dataset), "") for dataset in board.overall.datasets)] for name in names]
    return Sheet(
        f"{board.study.title}: {board.column}, mean ± sd", ["Method", *board.overall.datasets], [("", lines)], []
    )


def sizes_sheet(board: Board) -> Sheet:
    samples = {each.dataset: each.cell.records[0] for each in reversed(board.cells) if each.cell.records}
    lines = []
    for dataset in board.overall.datasets:
        split, classes = samples[dataset].split, samples[dataset].data.classes
        groups = [name for name, members in board.study.groups.items() if dataset in members]
        counts = (len(classes), split.labeled, split.unlabeled, split.test)
        lines.append([dataset, *(f"{count:,}" for count in counts), ", ".join(groups)])
    return Sheet("The samples", ["Data set", "Classes", "Labelled", "Pool", "Test", "Groups"], [("", lines)], [])


def summary(made: Sequence[Board]) -> list[Sheet]:
    """For each column, the ranking and the ranks by group."""
    sheets = []
    for board in made:
        sheets.append(ranking_sheet(board, EVERYTHING))
        if len(board.rankings) > 1 and len(board.overall.datasets) > 1:
            sheets.append(groups_sheet(board))
    shown = [each for each in made[0].cells if each.dataset in made[0].overall.datasets]
    if absent := notes.unique(each.cell.label for each in shown if each.text() == NOT_RUN):
        sheets[-1].notes.append(f"Not run everywhere that the study asks: {notes.listing(absent)}.")
    return sheets


def details(made: Sequence[Board]) -> list[Sheet]:
    """The samples, every score, and each group's whole ranking."""
    sheets = [sizes_sheet(made[0]), *map(scores_sheet, made)]
    return sheets + [ranking_sheet(board, group) for board in made for group in board.rankings if group != EVERYTHING]
