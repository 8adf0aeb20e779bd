"""The README's main command, from its stored runs."""

import functools

import pandas as pd

from sstc_bench import compare
from sstc_bench.profiles import DEFAULT_PROFILE
from sstc_bench.reports.cell import number
from sstc_bench.runs.folder import load_records
from sstc_bench.runs.record import TITLES
from tools.sections.grids import grid
from tools.sections.stored import RESULTS, mark, with_verdicts

METHODS = ["supervised", "pgpl", "cotrain"]


@functools.cache
def _cells() -> pd.DataFrame:
    return with_verdicts(pd.read_csv(RESULTS / "ohsumed/table.csv"))


def ohsumed_output() -> str:
    """Show the table that the command prints, with the first of its notes."""
    runs = [record for record in load_records(RESULTS / "ohsumed")[0] if record.profile == DEFAULT_PROFILE]
    runs.sort(key=lambda record: METHODS.index(record.method))
    heading, table, notes = compare(runs, expected=METHODS).render("text").split("\n\n", 2)
    return f"```text\n{heading}\n\n{table}\n\n{notes.splitlines()[0]}\n...\n```"


def ohsumed_verdict() -> str:
    said = []
    for cell in (
        _cells().query("profile == @DEFAULT_PROFILE and method != 'supervised' and metric == 'accuracy'").itertuples()
    ):
        if cell.won or cell.lost:
            side = "above" if cell.won else "below"
            said.append(f"`{cell.method}` is significantly {side} the baseline, by {number(abs(cell.diff))} points.")
        else:
            said.append(
                f"`{cell.method}` cannot be told from the baseline: its interval allows a gain of up to "
                f"{number(cell.ci_high)} points."
            )
    return f"In {TITLES['accuracy']}, {' '.join(said)}"


def ohsumed_profiles() -> str:
    cells = _cells().sort_values("method", key=lambda names: names.map(METHODS.index), kind="stable")
    rows = [f"`{cell.profile}`, {TITLES[cell.metric]} %" for cell in cells.itertuples()]
    texts = [number(cell.mean) + mark(cell) for cell in cells.itertuples()]
    return grid("Profile and metric", rows, [f"`{name}`" for name in cells.method], texts)
