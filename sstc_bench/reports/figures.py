"""The kinds of figure that studies and the report draw. Each fills one pair of axes."""

from __future__ import annotations

import base64
import io
import itertools
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from sstc_bench.reports.cell import Cell
from sstc_bench.reports.ranking import Ranking
from sstc_bench.runs.record import Projection

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS, DASHES = "os^Dv", ("-", "--", ":", "-.")
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sstc-bench",
    "pdf.fonttype": 42,
}
Curve = Sequence[tuple[float, float]]


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        yield Figure((width, height), layout="constrained")


def encoded(figure: Figure, format: str) -> bytes:
    """Return the figure's file. It has no date, so that the same figure gives the same bytes."""
    out, undated = io.BytesIO(), {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    figure.savefig(out, format=format, dpi=150, metadata=undated.get(format))
    return out.getvalue()


def data_address(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(encoded(figure, "svg")).decode()


def look(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index // len(COLOURS) % len(DASHES)]}


def short(name: str, most: int = 36) -> str:
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-most // 2 + 1 :]}"


def legend(figure: Figure, names: Sequence[str]) -> None:
    """Name the lines below the figure, in as many columns as fit its width."""
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], **look(i)) for i in range(len(names))]
    labels = [short(name, 40) for name in names]
    longest = max(map(len, labels), default=0)
    columns = 4 if longest < 16 else 3 if longest < 25 else 2
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def curves(axes: Axes, series: Sequence[Sequence[Curve]], markers: bool = False) -> None:
    """Plot each series' mean over its seeds in percent, with a band of one standard deviation."""
    for index, seeds in enumerate(series):
        points = defaultdict(list)
        for x, y in itertools.chain(*seeds):
            points[x].append(100 * y)
        xs = sorted(points)
        mean = np.array([np.mean(points[x]) for x in xs])
        sd = np.array([np.std(points[x], ddof=1) if len(points[x]) > 1 else 0 for x in xs])
        axes.plot(xs, mean, marker=MARKERS[index % len(MARKERS)] if markers else "", markersize=4, **look(index))
        low, high = (mean - sd).clip(0), (mean + sd).clip(max=100)
        axes.fill_between(xs, low, high, color=look(index)["color"], alpha=0.12, lw=0)
    axes.grid(axis="y", alpha=0.25)


def projection(axes: Axes, picture: Projection, classes: Sequence[str]) -> None:
    points = np.array(picture.points)
    for c, name in enumerate(classes):
        x, y, _ = points[points[:, 2] == c].T
        axes.scatter(x, y, 6, look(c)["color"], marker=MARKERS[c % len(MARKERS)], linewidths=0, label=short(name))
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(True)


def differences(axes: Axes, cells: Sequence[Cell]) -> None:
    """Plot each seed's paired difference as a dot, and their mean with its interval."""
    for row, cell in enumerate(cells):
        assert cell.paired
        gaps, colour = 100 * np.array(cell.paired.differences), COLOURS[0] if cell.significant else "#666666"
        axes.plot(gaps, np.full(len(gaps), row + 0.22), "o", color=colour, alpha=0.45, markersize=4)
        axes.plot(gaps.mean(), row, "D", color=colour, markersize=5)
        if cell.paired.ci_low is not None and cell.paired.ci_high is not None:
            axes.hlines(row, 100 * cell.paired.ci_low, 100 * cell.paired.ci_high, color=colour)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(cells)), [short(cell.label, 26) + cell.mark for cell in cells])
    axes.set_ylim(len(cells) - 0.4, -0.6)


def ranks(axes: Axes, ranking: Ranking) -> None:
    """Plot the mean ranks, best first. A bar joins methods of which no two differ significantly."""
    names = [each.name for each in ranking.ranked]

    def are_alike(first: int, last: int) -> bool:
        return not any(set(ranking.beaten[name]) & set(names[first : last + 1]) for name in names[first : last + 1])

    reach = [max(j for j in range(i, len(names)) if are_alike(i, j)) for i in range(len(names))]
    groups = [(i, j) for i, j in enumerate(reach) if j > i and (i == 0 or j > reach[i - 1])]
    axes.plot([each.rank for each in ranking.ranked], range(len(names)), "o", color=COLOURS[0])
    for number, (first, last) in enumerate(groups):
        axes.vlines(0.7 - 0.15 * number, first, last, color="black", linewidth=2.5)
    axes.set_yticks(range(len(names)), [short(name, 26) for name in names])
    axes.set(ylim=(len(names) - 0.5, -0.6), xlabel=f"Mean rank over {len(ranking.datasets)} data sets (1 is best)")
    axes.grid(axis="y", alpha=0.25)


def reliability(axes: Axes, cells: Sequence[Cell]) -> None:
    """Plot accuracy against confidence, over all seeds. A bin with under ten texts a seed is left out."""
    axes.plot([0, 100], [0, 100], color="#999999", linewidth=0.8)
    for index, cell in enumerate(cells):
        kept = [record.reliability for record in cell.records if record.reliability]
        texts, sums, hits = np.sum(kept, axis=0).T
        shown = texts >= min(10 * len(kept), texts.max())
        points = 100 * sums[shown] / texts[shown], 100 * hits[shown] / texts[shown]
        axes.plot(*points, marker=MARKERS[index % len(MARKERS)], markersize=4, **look(index))
    axes.set(xlabel="Confidence %", ylabel="Accuracy %")


def weights(axes: Axes, seeds: Sequence[Mapping[str, float]]) -> None:
    """Plot a bar for each name's mean weight, and a dot for each seed's."""
    names = list(dict.fromkeys(name for seed in seeds for name in seed))
    values = np.array([[seed.get(name, 0.0) for name in names] for seed in seeds])
    axes.barh(range(len(names)), values.mean(0), color=COLOURS[5])
    axes.plot(values.ravel(), np.tile(range(len(names)), len(seeds)), ".", color="black", markersize=3)
    axes.set_yticks(range(len(names)), [short(name) for name in names])
    axes.invert_yaxis()
