"""The README's figure: our accuracy beside the published one, for the methods of the two papers."""

from pathlib import Path
from xml.sax.saxutils import escape

import pandas as pd

from sstc_bench.reports.cell import number
from tools.sections.stored import ROOT, quoted, read_table, shown_profile, title

PATH = ROOT / "docs/images/published.svg"
OURS, THEIRS = "#0b5cad", "#b3541e"
OURS_LABEL = "Ours, with other encoders (± 1 sd)"


def _cells() -> pd.DataFrame:
    pgpl = read_table("pgpl-table2", shown_profile("pgpl-table2")).query("column == '10 labels'")
    pgpl = pgpl.assign(budget="10 labels per class")
    poster = read_table("cotraining").query("column == 'Acc'").assign(budget="co-training, 10% labelled")
    poster = poster[~poster.method.str.endswith("(stand-in)")]
    return pd.concat([pgpl, poster]).dropna(subset="published_quoted")


def description() -> str:
    """Return all that the figure plots, in words. The file holds them, for screen readers and to show its age."""
    said = (f"{title(c.dataset)}, {c.method}: ours {number(c.mean)}, quoted {quoted(c)}" for c in _cells().itertuples())
    return "; ".join(said)


def is_stale() -> bool:
    return not PATH.exists() or escape(description()) not in PATH.read_text("utf-8")


def draw(path: Path = PATH) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    groups = _cells().groupby(["dataset", "budget"], sort=False)
    with rc_context({"svg.hashsalt": "", "font.size": 10}):
        figure = Figure(figsize=(5.4, 6.6), layout="constrained")
        panels = figure.subplots(len(groups), sharex=True, height_ratios=list(groups.size()))
        for axes, ((dataset, budget), cells) in zip(panels, groups, strict=True):
            ours, theirs = 100 * cells["mean"], [float(quoted(cell)) for cell in cells.itertuples()]
            places = range(len(cells))
            axes.hlines(places, theirs, ours, color="0.7", zorder=1)
            axes.plot(theirs, places, "D", color=THEIRS, markerfacecolor="white", label="Published (quoted)")
            axes.errorbar(ours, places, xerr=100 * cells.sd, fmt="o", color=OURS, markersize=5, label=OURS_LABEL)
            axes.set_yticks(places, cells.method)
            axes.set_ylim(len(cells) - 0.5, -0.5)
            axes.set_title(f"{title(dataset)}: {budget}", loc="right", fontsize=10, fontweight="bold", pad=3)
            axes.grid(axis="x", color="0.9")
            axes.set_axisbelow(True)
            axes.tick_params(length=0)
            axes.spines[:].set_color("0.8")
        panels[-1].set_xlim(right=101)
        panels[-1].set_xlabel("Accuracy on the test texts, %")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
        figure.savefig(path, metadata={"Description": description(), "Date": None, "Creator": None})
