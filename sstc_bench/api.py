"""Run a grid, or read one back, as a DataFrame with a row per run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.data.load import DataLike
from sstc_bench.plugins.registry import MethodLike
from sstc_bench.runs.execute import execute
from sstc_bench.runs.folder import load_records
from sstc_bench.runs.plan import plan
from sstc_bench.runs.record import CALIBRATION, TITLES, Record, Request
from sstc_bench.targets import ONE_CLASS

DEFAULT_OUT = "sstc-results"
KEYS = ("dataset", "labels", "method", "seed", "profile", "settings")


def run(
    methods: MethodLike | Sequence[MethodLike],
    dataset: DataLike | Sequence[DataLike] = "demo",
    *,
    out: str | Path = DEFAULT_OUT,
    jobs: int | None = 1,
    threads: int = 1,
    scheduler: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Do the runs that `out` lacks. Return a row per run; one that failed has an `error` and no scores.

    `options` are the flags of `sstc-bench run`, with `settings={"pgpl.lam": 0.5}` for `--set`.
    """
    runs = plan(methods, dataset, **options)
    outcome = execute(runs, out, jobs, threads, scheduler)
    return _frame([_row(outcome.records.get(each.id) or outcome.failures[each.id]) for each in runs])


def load_results(folder: str | Path) -> pd.DataFrame:
    """Return a row for each run that is stored in the folder."""
    rows = [_row(record) for record in load_records(folder)[0]]
    return _frame(rows).sort_values(list(KEYS[:4]), ignore_index=True)


def _row(run: Request) -> dict[str, Any]:
    scores = {metric: run.score(metric) for metric in TITLES} if isinstance(run, Record) else {}
    return {"error": None, **dict(run), **scores, "control": run.protocol.control}


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    columns = [*KEYS[:5], *ONE_CLASS.metrics, "seconds", "settings", "id", "error", "control", *CALIBRATION]
    return pd.DataFrame(rows, columns=[*columns, "micro_f1", "exact_match"])
