"""The page that `label --report` writes."""

from pathlib import Path

import numpy as np
import pandas as pd

from sstc_bench.labeling.result import Labelling, Rows
from sstc_bench.reports import figures
from sstc_bench.reports.page import Part, render_page
from sstc_bench.storage.writing import write_text

MOST_BARS, MOST_CONFUSIONS = 30, 15


def write_page(result: Labelling, name: str, path: Path) -> None:
    said = [line for line in result.findings if not line.startswith(" ")]  # the groups have a section
    *how, estimate = result.opening()
    parts = [
        Part("finding", [Part("lead", estimate), Part("list", said), Part("quiet", " ".join(how))]),
        _classes(result),
        _confusions(result.confusion),
        _coverage(result),
        Part("section", [_group(number, *group) for number, group in enumerate(result.groups, 1)], "Unfamiliar rows"),
    ]
    write_text(path, render_page(f"Labels for {name}", parts))


def _table(rows: Rows, note: str) -> Part:
    return Part("table", {"header": rows[0], "groups": [("", rows[1:])], "notes": [note]})


def _classes(result: Labelling) -> Part | None:
    if result.shares is None:
        return None
    shown = 100 * result.shares.sort_values("share", ascending=False)[:MOST_BARS]
    with figures.drawing(4.6, 0.8 + 0.22 * len(shown)) as figure:
        axes, errors = figure.subplots(), [shown.share - shown.low, shown.high - shown.share]
        axes.barh(range(len(shown)), shown.share, xerr=np.clip(errors, 0, None), color=figures.COLOURS[5])
        axes.set_yticks(range(len(shown)), [figures.short(name, 24) for name in shown.index])
        axes.set(xlabel="Share of the rows, %", ylim=(len(shown) - 0.4, -0.6))
        picture = Part("pictures", [("The largest classes' shares, with 95% intervals.", figures.data_address(figure))])
    note = "Precision is the share of the random rows predicted as a class that are of it; recall, the reverse."
    table = _table(result.class_rows(), "" if result.confusion is None else note)
    return Part("section", [Part("columns", [table, picture])], "Shares and quality by class")


def _confusions(confusion: pd.DataFrame | None) -> Part | None:
    if confusion is None:
        return None
    counts, names = confusion.to_numpy(), confusion.index
    mistakes = sorted(np.argwhere(counts - np.diag(counts.diagonal())).tolist(), key=lambda at: -counts[*at])
    rows = [[names[a], names[b], f"{counts[a, b]:,} of {counts[a].sum():,}"] for a, b in mistakes[:MOST_CONFUSIONS]]
    table = _table([["Labelled", "Predicted", "Rows"], *rows], "The commonest mistakes on the random rows.")
    return Part("section", [table if rows else Part("quiet", "No random row was predicted wrongly.")], "Confusions")


def _coverage(result: Labelling) -> Part | None:
    if (curve := result.curve) is None:
        return None
    with figures.drawing(4.6, 2.8) as figure:
        axes = figure.subplots()
        for index, (column, name) in enumerate({"expected": "Expected", "floor": "Very likely above"}.items()):
            axes.plot(100 * curve.coverage, 100 * curve[column], label=name, **figures.look(index))
        axes.set(xlabel="Rows taken, from the most confident down, %", ylabel="Precision, %")
        axes.grid(axis="y", alpha=0.25)
        axes.legend()
        picture = Part("pictures", [("Precision against coverage.", figures.data_address(figure))])
    table = _table(result.curve_rows(), "Of the familiar rows that have no label.")
    return Part("section", [Part("columns", [table, picture])], "Precision against coverage")


def _group(number: int, size: int, examples: list[str]) -> Part:
    return Part("section", [Part("lead", f"Group {number}: {size:,} row(s), such as"), Part("list", examples)])
