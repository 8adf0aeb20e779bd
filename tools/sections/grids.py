"""One column of any study, as a table of its rows by its data sets."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from sstc_bench import compare
from sstc_bench.reports.cell import number
from sstc_bench.runs.folder import load_records
from tools.sections.stored import RESULTS, markdown, read_table, score, study_of, title


def grid(corner: str, rows: Sequence[str], columns: Sequence[str], texts: Sequence[str]) -> str:
    """Lay out texts by their row and column, in the order in which those first occur. A cell keeps its first text."""
    cells = pd.DataFrame({"row": rows, "column": columns, "text": texts})
    table = cells.pivot_table("text", "row", "column", aggfunc="first", fill_value="")
    table = table.loc[cells.row.unique(), cells.column.unique()]
    return markdown([[corner, *table.columns], *([str(name), *row] for name, row in table.iterrows())])


def scores_grid(cells: pd.DataFrame, rows: Sequence[str], columns: Sequence[str]) -> str:
    metric = "Macro-F1 %" if set(cells.metric) == {"macro_f1"} else "Accuracy %"
    corner = f"{metric}: ours (quoted)" if cells.published_quoted.notna().any() else metric
    return grid(corner, rows, columns, [score(cell) for cell in cells.itertuples()])


def by_dataset(study: str, profile: str, column: str) -> str:
    """Show one column's scores on every data set."""
    cells = read_table(study, profile).query("column == @column")
    return scores_grid(cells, list(cells.method), list(map(title, cells.dataset)))


def by_column(study: str, profile: str, dataset: str, *columns: str) -> str:
    """Show these columns' scores on one data set, or by default every column's."""
    cells = read_table(study, profile).query("dataset == @dataset")
    cells = cells[cells.column.isin(columns)] if columns else cells
    return scores_grid(cells, list(cells.method), list(cells.column))


def differences(study: str, profile: str) -> str:
    """Show a study of one column: each row's accuracy, and its difference from the baseline."""

    def difference(cell: Any) -> str:
        gap, low, high = (number(each, signed=True) for each in (cell.diff, cell.ci_low, cell.ci_high))
        return "" if pd.isna(cell.diff) else f"{gap} [{low}, {high}]"

    header = ["", "Accuracy %", f"Difference from `{study_of(study).baseline}` [95% interval]"]
    cells = read_table(study, profile).itertuples()
    return markdown([header, *([str(cell.method), score(cell), difference(cell)] for cell in cells)])


def overview_output(study: str) -> str:
    """Show the first lines that `table --overview --metric accuracy` prints."""
    runs = [record for record in load_records(RESULTS / study)[0] if record.profile == study_of(study).profile]
    lines = compare(runs, overview=True, metric="accuracy").render("text").splitlines()
    return "\n".join(["```text", *(line.rstrip() for line in lines[:9]), "...", "```"])
