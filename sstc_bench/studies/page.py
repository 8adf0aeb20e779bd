"""A suite's report: one page that works offline."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sstc_bench.analysis import figures, notes
from sstc_bench.analysis.cell import Cell, number
from sstc_bench.studies import suite
from sstc_bench.studies.standings import Ranking

FULL_COLOUR, SHADES = 0.15, 5
"""The gain at which the heat map's colour is deepest, and its steps."""
LEFT, RIGHT, TOP, LINE = 38, 270, 12, 15
"""Of the chart, in its own units. Names stand to the right of it, a line each."""


def suite_page(boards: Sequence[suite.Board], said: Sequence[str]) -> str:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    first = boards[0]
    records = [record for each in first.cells for record in each.cell.records]
    return environment.get_template("page.html.jinja").render(
        title=first.study.title,
        baseline=first.study.baseline,
        profile=records[0].profile,
        runs=len(records),
        overall=first.overall,
        groups=list(first.rankings),
        boards=[_board(board) for board in boards],
        sizes=suite.sizes_sheet(first),
        notes=said,
        full=round(100 * FULL_COLOUR),
        shades=SHADES,
    )


def _board(board: suite.Board) -> dict[str, Any]:
    standings, datasets = [*board.overall.ranked, *board.overall.apart], board.overall.datasets
    return {
        "column": board.column,
        "rankings": [
            {"group": group, "sheet": suite.ranking_sheet(board, group), **_leaders(ranking, board.study.baseline)}
            for group, ranking in board.rankings.items()
        ],
        "by_group": suite.groups_sheet(board),
        "heat": [(each.name, [_heat(each.cells.get(name), name) for name in datasets]) for each in standings],
        "chart": _chart(board.overall),
        "scores": suite.scores_sheet(board),
    }


def _leaders(ranking: Ranking, baseline: str) -> dict[str, Any]:
    if not ranking.ranked:
        return {"leaders": [], "headline": "No method ran on all of these data sets."}
    best, gap = ranking.ranked[0], ranking.critical_difference
    said = f"{best.name} has the best mean rank, {best.rank:.1f} of {best.among}."
    if gap is None:
        return {"leaders": [], "headline": f"{said} These data sets do not tell the methods apart."}
    leaders = [each.name for each in ranking.ranked if each.rank - best.rank < gap]
    said += " The test cannot tell the shaded rows from it." if len(leaders) > 1 else " It is above all others."
    floor = next((each.rank for each in ranking.ranked if each.name == baseline), 0.0)
    above = [each.name for each in ranking.ranked if floor - each.rank >= gap]
    return {
        "leaders": leaders,
        "headline": f"{said} Significantly above {baseline} in rank: {notes.listing(above or ['none'])}.",
    }


def _heat(cell: Cell | None, dataset: str) -> dict[str, str]:
    if cell is None:
        return {"text": "", "shade": "", "title": ""}
    title = f"{cell.label} on {dataset}: {cell.text()}"
    if not cell.paired:
        return {"text": number(cell.mean), "shade": "plain", "title": title}
    gain = cell.paired.diff
    depth = min(SHADES, round(SHADES * abs(gain) / FULL_COLOUR))
    text = number(gain, signed=True) + cell.mark + ("!" if cell.collapses else "")
    return {"text": text, "shade": f"{'up' if gain > 0 else 'down'}{depth}", "title": title}


def _chart(ranking: Ranking) -> dict[str, Any] | None:
    """Mean score against seconds. Names stand in a column in the order of their scores, so that none hides another."""
    means = dict(zip((each.name for each in ranking.ranked), 100 * ranking.means.mean(0), strict=True))
    seconds = {each.name: max(each.seconds, 0.01) for each in ranking.ranked if each.seconds is not None}
    if len(seconds) < 2:
        return None
    names = sorted(seconds, key=lambda name: -means[name])
    bottom = TOP + max(12, len(names) - 1) * LINE
    low, high = math.floor(means[names[-1]] - 0.5), math.ceil(means[names[0]] + 0.5)
    span = math.log(min(seconds.values()) / 1.3), math.log(max(seconds.values()) * 1.3)

    def x(time: float) -> float:
        return round(float(np.interp(math.log(time), span, (LEFT, RIGHT))), 1)

    def y(score: float) -> float:
        return round(float(np.interp(score, (low, high), (bottom, TOP))), 1)

    points = [
        {
            "name": figures.short(name, 22),
            "x": x(seconds[name]),
            "y": y(means[name]),
            "line": round(TOP + place * (bottom - TOP) / (len(names) - 1), 1),
            "unbeaten": all(seconds[better] > seconds[name] for better in names[:place]),
            "title": f"{name}: {means[name]:.1f}% in {seconds[name]:.1f} s",
        }
        for place, name in enumerate(names)
    ]
    times = [step * 10.0**power for power in range(-2, 5) for step in (1, 3)]
    return {
        "box": {"left": LEFT, "right": RIGHT, "top": TOP, "bottom": bottom},
        "points": points,
        "times": [(x(time), f"{time:g}") for time in times if span[0] <= math.log(time) <= span[1]],
        "scores": [(y(score), score) for score in range(low, high + 1, math.ceil((high - low) / 8))],
    }
