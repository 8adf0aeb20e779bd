"""The page that `label --report` writes."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from sstc_bench.labeling import tables
from sstc_bench.labeling.preparation import reads_encoder
from sstc_bench.labeling.result import Labelling
from sstc_bench.reports import figures
from sstc_bench.reports.page import Part, render_page
from sstc_bench.storage.writing import write_text
from sstc_bench.wording import counted

MOST_BARS, MOST_PANELS, MOST_TICKS = 30, 12, 12


def write_page(result: Labelling, name: str, path: Path) -> None:
    said = [*result.accuracy, result.opening, *result.findings]
    groups = [
        Part("section", [Part("list", group.examples)], f"Group {number}: {counted(group.size, 'row')}, such as")
        for number, group in enumerate(result.groups, 1)
    ]
    accepted = [Part("lead", " ".join(result.acceptance)), _table(tables.hidden(result.hidden, every_class=True))]
    parts = [
        Part("finding", [Part("list", said[1:]), Part("lead", result.next_step)], said[0]),
        _section("How common is each class, and how well is it recognised?", _classes(result)),
        _section(f"How do the shares change with {result.by}?", _breakdown(result)),
        _section("Which rows were accepted?", accepted if result.acceptance else []),
        _section("Which classes does the model mix up?", [_table(tables.mistakes(result.confusion))]),
        _section("How many rows could you take unchecked?", _coverage(result.curve)),
        _section(
            "Is a class missing?",
            [Part("lead", " ".join(result.unfamiliar)), Part("finding", groups)] if groups else [],
        ),
        Part("details", _details(result), "How the model was made"),
    ]
    write_text(path, render_page(f"Labels for {name}", parts))


def _section(title: str, parts: list[Part | None]) -> Part:
    return Part("section", [part for part in parts if part], title)


def _table(table: tables.Table | None) -> Part | None:
    if table is None or not table.rows:
        return table and Part("quiet", " ".join(table.notes))
    return Part("table", {"header": table.header, "groups": [("", table.rows)], "notes": table.notes})


def _errors(shares: pd.DataFrame) -> np.ndarray:
    return 100 * np.clip([shares.share - shares.low, shares.high - shares.share], 0, None)


def _classes(result: Labelling) -> list[Part | None]:
    if result.shares is None:
        return []
    shown = result.shares.sort_values("share", ascending=False)[:MOST_BARS]
    with figures.drawing(5.6, 0.8 + 0.2 * len(shown)) as figure:
        axes = figure.subplots()
        axes.barh(range(len(shown)), 100 * shown.share, xerr=_errors(shown), color=figures.COLOURS[5])
        axes.set_yticks(range(len(shown)), [figures.short(name, 24) for name in shown.index])
        axes.set(xlabel="Share of the rows, %", ylim=(len(shown) - 0.4, -0.6))
        picture = Part("pictures", [("Each black line spans a 95% interval.", figures.data_address(figure))])
    return [Part("columns", [_table(tables.classes(result.shares, result.quality)), picture])]


def _breakdown(result: Labelling) -> list[Part | None]:
    """Draw a panel for each of the largest classes, with its share at each value of the column."""
    if result.shares is None or result.shares_by is None:
        return []
    names, pictures = result.shares.share.nlargest(MOST_PANELS).index, []
    top = 105 * result.shares_by.high.loc[:, names].max()
    for name in names:
        shares = result.shares_by.xs(name, level=1)
        places, step = range(len(shares)), math.ceil(len(shares) / MOST_TICKS)
        with figures.drawing(4, 2.2) as figure:
            axes = figure.subplots()
            axes.errorbar(places, 100 * shares.share, _errors(shares), fmt="o", color=figures.COLOURS[0], markersize=4)
            axes.set_xticks(places[::step], [figures.short(value, 14) for value in shares.index[::step]])
            if len("".join(shares.index)) > 30:
                axes.tick_params(axis="x", labelrotation=90)
            axes.set(title=figures.short(name), ylabel="Share, %", ylim=(0, top), xlim=(-0.5, len(shares) - 0.5))
            axes.grid(axis="y", alpha=0.25)
            pictures.append((f"The share of {name} in each {result.by}.", figures.data_address(figure)))
    reading = Part("lead", "Each line spans a 95% interval. Where two lines overlap, their difference may be chance.")
    numbers = Part("details", [_table(tables.breakdown(result.shares_by, result.by))], "All the figures")
    return [reading, Part("pictures", pictures), numbers]


def _coverage(curve: pd.DataFrame | None) -> list[Part | None]:
    if curve is None:
        return []
    with figures.drawing(5.6, 2.8) as figure:
        axes, shown = figure.subplots(), curve[curve.coverage >= 0.1]  # below that, single rows make it jump
        for index, (column, name) in enumerate({"expected": "Expected", "floor": "Very likely above"}.items()):
            axes.plot(100 * shown.coverage, 100 * shown[column], label=name, **figures.look(index))
        axes.set(xlabel="Rows taken, from the most confident down, %", ylabel="Predictions that are right, %")
        axes.grid(axis="y", alpha=0.25)
        axes.legend()
        picture = Part("pictures", [("The more rows you take, the more are wrong.", figures.data_address(figure))])
    return [Part("columns", [_table(tables.precision_by_coverage(curve)), picture])]


def _details(result: Labelling) -> list[Part]:
    if (model := result.model) is None:
        return []
    method = model.method
    lines = [f"Method: {method.name}, in the profile {method.profile.name}."]
    if reads_encoder(method):
        lines.append(f"Encoders: {', '.join(model.moved.get(name, name) for name in method.profile.encoders)}.")
    notes = {key.replace("_", " ").capitalize(): value for key, value in result.notes.items() if isinstance(value, str)}
    return [Part("list", [*lines, *(f"{key}: {value}." for key, value in notes.items())])]
