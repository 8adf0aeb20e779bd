"""An HTML page that works offline, as a tree of parts. page.html.jinja draws each kind of part."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from sstc_bench.reports import figures, notes
from sstc_bench.reports.ranking import Ranking
from sstc_bench.runs.record import CALIBRATION

SHADES = 5
LEFT, RIGHT, TOP, LINE = 38, 270, 12, 15
"""The chart's edges and its line height, in SVG units. The methods' names stand to its right, one per line."""


@dataclass
class Part:
    kind: str
    """section, finding, columns and details hold further parts. The others are the template's macros."""
    content: Any
    title: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)


class Shaded(str):
    """A table's cell with a style, such as `up3`. On a row's first cell, the style is the whole row's."""

    shade = hint = ""

    @classmethod
    def of(cls, text: str, shade: str, hint: str = "") -> "Shaded":
        cell = cls(text)
        cell.shade, cell.hint = shade, hint
        return cell


def render_page(title: str, parts: Sequence[Part | None]) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    return environment.get_template("page.html.jinja").render(title=title, parts=parts, shades=SHADES)


def time_chart(ranking: Ranking, metric: str, note: str = "") -> Part | None:
    """Plot mean score against seconds. Names stand in a column, by score, so that none hides another."""
    means = dict(zip((each.name for each in ranking.ranked), 100 * ranking.means.mean(0), strict=True))
    collapsed = [each for each in ranking.ranked if each.always_collapses]  # they would crowd the rest into a corner
    timed = [each for each in ranking.ranked if each not in (*ranking.timed_elsewhere, *collapsed)]
    seconds = {each.name: max(each.seconds, 0.01) for each in timed if each.seconds is not None}
    if len(seconds) < 2 or any(cell.metric in CALIBRATION for cell in ranking.ranked[0].cells.values()):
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
    chart = {
        "metric": metric,
        "box": {"left": LEFT, "right": RIGHT, "top": TOP, "bottom": bottom},
        "points": points,
        "times": [(x(time), f"{time:g}") for time in times if span[0] <= math.log(time) <= span[1]],
        "scores": [(y(score), score) for score in range(low, high + 1, math.ceil((high - low) / 8))],
    }
    said = f"{note} No method is both faster and higher than a blue one. These means are not tested."
    if collapsed:
        said += f" Left out, as every run collapses: {notes.listing(each.name for each in collapsed)}."
    return Part("section", [Part("chart", chart), Part("quiet", said.strip())], "Score against time")
