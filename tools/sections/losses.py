"""The leaderboard's large losses, and the controls that show what causes each."""

from statistics import fmean
from typing import Any

from sstc_bench.reports.cell import number
from tools.sections.leaderboard import PROFILES, f1_cells
from tools.sections.stored import mark, markdown, read_table, records

NO_POOL = ("majority", "zeroshot", "tfidf+svm", "bert+svm")
"""The rows that do not learn from unlabelled texts."""
LARGE_LOSS = 0.08
CONTROLS = {"With the pool": "Untuned", "With no pool": "Untuned, with no pool"}
"""The columns of the study large-losses, and their headings here."""


def _gain(cell: Any) -> str:
    return number(cell.diff, signed=True) + mark(cell)


def _control(profile: str, method: str, dataset: str, column: str) -> str:
    cells = read_table("large-losses", profile).query("method == @method and dataset == @dataset and column == @column")
    return next(map(_gain, cells.itertuples()), "not run")


def _wrong_pseudo_labels(profile: str, method: str, dataset: str) -> str:
    runs = [run for run in records("leaderboard", dataset) if (run["method"], run["profile"]) == (method, profile)]
    errors = [source["error"] for run in runs for source in run["pseudo_labels"].values()]
    return f"{fmean(errors):.0%}" if errors else "it makes none"


def large_losses() -> str:
    """List where a semi-supervised method is far below the baseline."""
    rows = [["Profile", "Method", "Corpus", "Wrong pseudo-labels", "Gain in macro-F1", *CONTROLS.values()]]
    for profile in PROFILES:
        cells = f1_cells(profile).query("diff < -@LARGE_LOSS and method not in @NO_POOL")
        for cell in cells.sort_values(["method", "dataset"]).itertuples():
            case = profile, cell.method, cell.dataset
            controls = [_control(*case, column) for column in CONTROLS]
            rows.append([*(f"`{name}`" for name in case), _wrong_pseudo_labels(*case), _gain(cell), *controls])
    return markdown(rows)
