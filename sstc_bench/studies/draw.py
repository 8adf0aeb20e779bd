"""A study's figure: a panel for each data set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sstc_bench.analysis import figures
from sstc_bench.runs.record import Record
from sstc_bench.studies.cells import StudyCell
from sstc_bench.studies.layout import grouped
from sstc_bench.studies.study import Figure
from sstc_bench.writing import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

PANEL = (2.5, 2.1)
ERROR_POINTS = 10
Panels = dict[str, dict[str, list[StudyCell]]]
"""By data set and row."""


def write_figure(spec: Figure, cells: Sequence[StudyCell], stem: Path) -> list[Path]:
    ran = [each for each in cells if each.cell.records]
    panels = {name: grouped(part, lambda e: e.cell.label) for name, part in grouped(ran, lambda e: e.dataset).items()}
    names, paths = list(grouped(ran, lambda each: each.cell.label)), [stem.with_suffix(s) for s in (".pdf", ".png")]
    shapes = {"projection": (len(names), len(panels)), "curves": (len(panels), len(spec.curves))}
    across, down = shapes.get(spec.kind, (len(panels), 1))
    with figures.drawing(max(2, across) * PANEL[0] + 1.5, down * PANEL[1] + 0.6) as canvas:
        {"projection": _projections, "curves": _curves, "columns": _columns}[spec.kind](canvas, spec, panels, names)
        for path in paths:
            with atomic(path) as partial:
                partial.write_bytes(figures.encoded(canvas, path.suffix[1:]))
    return paths


def _projections(canvas: Canvas, _: Figure, panels: Panels, names: list[str]) -> None:
    for line, (dataset, rows) in zip(
        canvas.subplots(len(panels), len(names), squeeze=False), panels.items(), strict=True
    ):
        for axes, name in zip(line, names, strict=True):
            record = rows[name][0].cell.records[0] if name in rows else None
            if record is None or record.projection is None:
                axes.set_axis_off()
                continue
            figures.projection(axes, record.projection, record.data.classes)
            axes.set_title(f"{dataset}: {figures.short(name, 24)}, seed {record.seed}")
        handles = line[0].get_legend_handles_labels()
        line[-1].legend(
            *handles, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=6.5, labelspacing=0.2, markerscale=2
        )


def _curve(record: Record, name: str) -> figures.Curve:
    """Pseudo-label errors are averaged in spans: one step labels few texts."""
    kind, _, source = name.partition(":")
    if kind != "error":
        return record.curves.get(name, [])
    points = record.pseudo_labels[source].curve if source in record.pseudo_labels else []
    spans = defaultdict(list)
    for step, error in points:
        width = -(-points[-1][0] // ERROR_POINTS)
        spans[-(-step // width) * width].append(error)
    return [(step, float(np.mean(errors))) for step, errors in spans.items()]


def _curves(canvas: Canvas, spec: Figure, panels: Panels, names: list[str]) -> None:
    grid = canvas.subplots(len(spec.curves), len(panels), squeeze=False, sharex="col")
    for column, (dataset, rows) in zip(grid.T, panels.items(), strict=True):
        for axes, curve in zip(column, spec.curves, strict=True):
            runs = [max((e.cell.records for e in rows.get(name, [])), key=len, default=[]) for name in names]
            figures.curves(axes, [[_curve(record, curve) for record in records] for records in runs])
        column[0].set_title(dataset)
        column[-1].set_xlabel(spec.x)
    for axes, title in zip(grid[:, 0], spec.curves.values(), strict=True):
        axes.set_ylabel(title)
    figures.legend(canvas, names, 4 if max(map(len, names)) < 16 else 3)


def _columns(canvas: Canvas, spec: Figure, panels: Panels, names: list[str]) -> None:
    def points(each: StudyCell) -> figures.Curve:
        return [(int(each.planned.column.name), score) for score in each.cell.scores.values()]

    line = canvas.subplots(1, len(panels), squeeze=False)[0]
    for axes, (dataset, rows) in zip(line, panels.items(), strict=True):
        figures.curves(axes, [[points(each) for each in rows.get(name, [])] for name in names], markers=True)
        axes.set(title=dataset, xlabel=spec.x)
        counts = sorted({int(each.planned.column.name) for cells in rows.values() for each in cells})
        if counts[0]:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=max(1, *counts[:2]), linscale=0.5)
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()
    line[0].set_ylabel(f"{next(iter(next(iter(panels.values())).values()))[0].cell.metric.capitalize()} %")
    figures.legend(canvas, names)
