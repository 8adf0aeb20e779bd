"""A suite's report: one page that works offline."""

from collections.abc import Sequence

from sstc_bench.reports import notes
from sstc_bench.reports.cell import Cell
from sstc_bench.reports.page import SHADES, Part, Shaded, render_page, time_chart
from sstc_bench.reports.ranking import Ranking
from sstc_bench.reports.study import suite
from sstc_bench.reports.table import Table

FULL_COLOUR = 0.15
"""The gain, as a fraction, at which the heat map's colour is deepest."""


def suite_page(boards: Sequence[suite.Board], said: Sequence[str]) -> str:
    first, overall = boards[0], boards[0].overall
    records = [record for each in first.entries for record in each.cell.records]
    sizes = f"{len(overall.ranked) + len(overall.apart)} rows, {len(overall.datasets)} data sets, {len(records):,} runs"
    parts = [
        Part("quiet", f"sstc-bench, profile {records[0].profile}: {sizes}. Select a column's title to sort by it."),
        Part("choices", {"column": ("Score", [b.column for b in boards]), "group": ("Rank on", list(first.rankings))}),
        *(Part("section", _board(board), attributes={"data-column": number}) for number, board in enumerate(boards)),
        Part("table", suite.sizes_table(first), "The samples"),
        Part("list", said, "How to read this", {"class": "quiet"}),
    ]
    return render_page(first.outline.title, parts)


def _board(board: suite.Board) -> list[Part | None]:
    rankings = [_ranking(board, group, number) for number, group in enumerate(board.rankings)]
    note = f"The mean is over all {len(board.overall.datasets)} data sets, whichever group is ranked."
    by_group = Part("table", suite.groups_table(board), f"Mean rank in {board.column}, by group")
    return [
        Part("columns", [Part("section", rankings), time_chart(board.overall, board.column, note)]),
        _heat_map(board) if board.outline.baseline else None,
        by_group if len(board.rankings) > 1 else None,
        Part("details", [Part("table", suite.scores_table(board))], f"Every score in {board.column}, with its spread"),
    ]


def _ranking(board: suite.Board, group: str, number: int) -> Part:
    table = suite.ranking_table(board, group)
    leaders, headline = _leaders(board.rankings[group], board.outline.baseline)
    for row in table.groups[0][1]:
        row[0] = Shaded.of(row[0], "leader") if row[0] in leaders else row[0]
    title = f"Ranking by {board.column}" + (f": {group}" if number else "")
    finding = Part("finding", [Part("text", headline)])
    return Part("section", [finding, Part("table", table)], title, {"data-group": number})


def _leaders(ranking: Ranking, baseline: str) -> tuple[list[str], str]:
    """Return the methods that the test cannot tell from the best, and the sentences that say so."""
    if not ranking.ranked:
        return [], "No method ran on all of these data sets."
    best, leaders = ranking.ranked[0], []
    said = f"{best.name} has the best mean rank, {best.rank:.1f} of {best.among}."
    if beaten := ranking.beaten[best.name]:
        leaders = [each.name for each in ranking.ranked if each.name not in beaten]
        tied = " The test of all pairs cannot tell the shaded rows from it."
        said += tied if leaders[1:] else " It is above all others."
    else:
        said += " These data sets do not tell it from any other."
    if above := [name for name, mark in ranking.marks(baseline).items() if mark == "*"]:
        said += f" Significantly better in the more sensitive test against {baseline} alone: {notes.listing(above)}."
    return leaders, said


def _heat_map(board: suite.Board) -> Part:
    standings, datasets = [*board.overall.ranked, *board.overall.apart], board.overall.datasets
    rows = [[each.name, *(_heat(each.cells.get(name), name) for name in datasets)] for each in standings]
    said = (
        f"Blue is a gain and orange a loss, deepest from {100 * FULL_COLOUR:.0f} points. * is significantly above and "
        "† below; ! means that a run predicted nearly one class. The grey row holds the scores themselves. "
        "An empty cell was not run."
    )
    title = f"Gain over {board.outline.baseline}, in points of {board.column}"
    return Part("table", Table(title, ["Method", *datasets], [("", rows)], [said]), title, {"class": "heat"})


def _heat(cell: Cell | None, dataset: str) -> str:
    if cell is None:
        return ""
    hint = f"{cell.label} on {dataset}: {cell.text()}"
    if not cell.paired:
        return Shaded.of(cell.show(cell.mean), "plain", hint)
    gain = cell.paired.diff
    shade = f"{'up' if cell.is_ahead else 'down'}{min(SHADES, round(SHADES * abs(gain) / FULL_COLOUR))}"
    return Shaded.of(cell.show(gain, signed=True) + cell.mark + ("!" if cell.collapses else ""), shade, hint)
