"""The leaderboard's large losses, and the controls that show what causes each."""

from statistics import fmean
from typing import Any

from sstc_bench.reports.cell import number
from tools.sections.leaderboard import f1_cells
from tools.sections.stored import mark, markdown, read_table, records

NO_POOL = ("majority", "zeroshot", "tfidf+svm", "bert+svm")
"""The rows that do not learn from unlabelled texts."""
LARGE_LOSS = 0.08
CONTROLS = {"With the pool": "Untuned", "With no pool": "Untuned, with no pool"}
"""The columns of the study large-losses, and their headings here."""


def _gain(cell: Any) -> str:
    return number(cell.diff, signed=True) + mark(cell)


def _control(method: str, dataset: str, column: str) -> str:
    cells = read_table("large-losses").query("method == @method and dataset == @dataset and column == @column")
    return next(map(_gain, cells.itertuples()), "not run")


def _wrong_pseudo_labels(method: str, dataset: str) -> str:
    runs = [run for run in records("leaderboard", dataset) if (run["method"], run["profile"]) == (method, "quick")]
    errors = [source["error"] for run in runs for source in run["pseudo_labels"].values()]
    return f"{fmean(errors):.0%}" if errors else "it makes none"


def large_losses() -> str:
    """List where a semi-supervised method is far below the baseline in `quick`."""
    cells = f1_cells("quick").query("diff < -@LARGE_LOSS and method not in @NO_POOL").sort_values(["method", "dataset"])
    rows = [["Method", "Corpus", "Wrong pseudo-labels", "Gain in macro-F1", *CONTROLS.values()]]
    for cell in cells.itertuples():
        controls = [_control(cell.method, cell.dataset, column) for column in CONTROLS]
        wrong = _wrong_pseudo_labels(cell.method, cell.dataset)
        rows.append([f"`{cell.method}`", f"`{cell.dataset}`", wrong, _gain(cell), *controls])
    return markdown(rows)
