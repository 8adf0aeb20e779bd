"""The README's main command, from its stored runs."""

import functools
from typing import Any

import pandas as pd

from sstc_bench import compare
from sstc_bench.profiles import DEFAULT_PROFILE
from sstc_bench.reports.cell import number
from sstc_bench.runs.folder import load_records
from sstc_bench.runs.record import TITLES
from sstc_bench.stats.paired import ALPHA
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


def _verdict(cell: Any) -> str:
    said = f"`{cell.method}` is {number(abs(cell.diff))} points {'above' if cell.diff > 0 else 'below'} the baseline"
    if cell.won or cell.lost:
        return f"{said}, which is significant."
    return f"{said}, which is not significant{' after the correction' if cell.p_crossed < ALPHA else ''}."


def ohsumed_verdict() -> str:
    cells = _cells().query("profile == @DEFAULT_PROFILE and method != 'supervised' and metric == 'accuracy'")
    return f"In accuracy, {' '.join(map(_verdict, cells.itertuples()))}"


def ohsumed_profiles() -> str:
    cells = _cells().sort_values("method", key=lambda names: names.map(METHODS.index), kind="stable")
    rows = [f"`{cell.profile}`, {TITLES[cell.metric]} %" for cell in cells.itertuples()]
    texts = [number(cell.mean) + mark(cell) for cell in cells.itertuples()]
    return grid("Profile and metric", rows, [f"`{name}`" for name in cells.method], texts)
