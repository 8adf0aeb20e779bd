"""A study's figure: a panel for each data set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sstc_bench.reports import figures
from sstc_bench.reports.cell import NOT_IN_PERCENT
from sstc_bench.reports.entries import Entry, grouped
from sstc_bench.runs.record import Record
from sstc_bench.storage.writing import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

PANEL = (2.5, 2.1)
ERROR_POINTS = 10
Panels = dict[str, dict[str, list[Entry]]]
"""The entries of each panel, by data set and then by row."""


def write_figure(entries: Sequence[Entry], stem: Path, kind: str, x: str, curves: dict[str, str]) -> list[Path]:
    """Write the figure as PDF and PNG. `kind`, `x` and `curves` are the keys of a study's [figure]."""
    ran = [each for each in entries if each.cell.records]
    panels = {name: grouped(part, "row") for name, part in grouped(ran, "dataset").items()}
    names, paths = list(grouped(ran, "row")), [stem.with_suffix(s) for s in (".pdf", ".png")]
    shapes = {"projection": (len(names), len(panels)), "curves": (len(panels), len(curves))}
    across, down = shapes.get(kind, (len(panels), 1))
    with figures.drawing(max(2, across) * PANEL[0] + 1.5, down * PANEL[1] + 0.6) as canvas:
        if kind == "projection":
            _projections(canvas, panels, names)
        elif kind == "curves":
            _curves(canvas, panels, names, x, curves)
        else:
            _columns(canvas, panels, names, x)
        for path in paths:
            with atomic(path) as partial:
                partial.write_bytes(figures.encoded(canvas, path.suffix[1:]))
    return paths


def _projections(canvas: Canvas, panels: Panels, names: list[str]) -> None:
    grid = canvas.subplots(len(panels), len(names), squeeze=False)
    for line, (dataset, rows) in zip(grid, panels.items(), strict=True):
        for axes, name in zip(line, names, strict=True):
            record = rows[name][0].cell.records[0] if name in rows else None
            if record is None or record.projection is None:
                axes.set_axis_off()
                continue
            figures.projection(axes, record.projection, record.data.classes)
            axes.set_title(f"{dataset}: {figures.short(name, 24)}, seed {record.seed}")
        layout = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "fontsize": 6.5, "labelspacing": 0.2}
        line[-1].legend(*line[0].get_legend_handles_labels(), markerscale=2, **layout)


def _curve(record: Record, name: str) -> figures.Curve:
    """Return a recorded curve. Pseudo-label errors are averaged in spans, since one step labels few texts."""
    kind, _, source = name.partition(":")
    if kind != "error":
        return record.curves.get(name, [])
    points = record.pseudo_labels[source].curve if source in record.pseudo_labels else []
    spans = defaultdict(list)
    for step, error in points:
        width = -(-points[-1][0] // ERROR_POINTS)
        spans[-(-step // width) * width].append(error)
    return [(step, float(np.mean(errors))) for step, errors in spans.items()]


def _curves(canvas: Canvas, panels: Panels, names: list[str], x: str, curves: dict[str, str]) -> None:
    grid = canvas.subplots(len(curves), len(panels), squeeze=False, sharex="col")
    for column, (dataset, rows) in zip(grid.T, panels.items(), strict=True):
        for axes, curve in zip(column, curves, strict=True):
            runs = [max((e.cell.records for e in rows.get(name, [])), key=len, default=[]) for name in names]
            figures.curves(axes, [[_curve(record, curve) for record in records] for records in runs])
        column[0].set_title(dataset)
        column[-1].set_xlabel(x)
    for axes, title in zip(grid[:, 0], curves.values(), strict=True):
        axes.set_ylabel(title)
    figures.legend(canvas, names)


def _columns(canvas: Canvas, panels: Panels, names: list[str], x: str) -> None:
    def points(each: Entry) -> figures.Curve:
        return [(int(each.column), score) for score in each.cell.scores.values()]

    line = canvas.subplots(1, len(panels), squeeze=False)[0]
    for axes, (dataset, rows) in zip(line, panels.items(), strict=True):
        figures.curves(axes, [[points(each) for each in rows.get(name, [])] for name in names], markers=True)
        axes.set(title=dataset, xlabel=x)
        counts = sorted({int(each.column) for entries in rows.values() for each in entries})
        if counts[0]:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=max(1, *counts[:2]), linscale=0.5)
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()
    metric = next(iter(next(iter(panels.values())).values()))[0].cell.metric
    line[0].set_ylabel(f"{metric.capitalize()} {'× 100' if metric in NOT_IN_PERCENT else '%'}")
    figures.legend(canvas, names)
