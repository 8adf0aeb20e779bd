"""From a user's file or DataFrame to the table that is written back, and the pile that is learned from."""

import logging
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from sstc_bench.data.audit import same_spelling
from sstc_bench.data.corpus import Rows
from sstc_bench.data.files.columns import Columns, NoColumnError
from sstc_bench.data.files.folders import read_source
from sstc_bench.data.files.formulas import unguarded
from sstc_bench.errors import InputError
from sstc_bench.labeling.pile import Pile
from sstc_bench.labeling.rounds import History, earlier_round

logger = logging.getLogger(__name__)


def read_round(source: str | Path | pd.DataFrame, columns: Columns, is_round: bool) -> tuple[pd.DataFrame, History]:
    """Return a copy of the table without what an earlier round added, and the history of its rows."""
    table = source if isinstance(source, pd.DataFrame) else read_source(Path(source).expanduser(), columns)
    table, history, is_ours = earlier_round(table, is_round)
    table = table.copy()
    if is_ours and not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() in (".csv", ".tsv"):
        table = table.astype(object).map(unguarded).astype(object).rename(columns=unguarded)
    return table, history


def pile_of(
    table: pd.DataFrame, history: History, columns: Columns, name: str, classes: Collection[str], label_column: str
) -> Pile:
    """Read the texts and labels. Where the table has none, `label_column` is "add", "ignore" or "require"."""
    columns.lift_nested(table, name)
    try:
        rows = columns.rows(table, name)
    except NoColumnError as error:
        rows = Rows(columns.texts(table, name), [None] * len(table))
        if label_column == "require" and not history.corrections:
            raise InputError(f"{error} To start with no labels, add --classes FILE or --review 30.") from None
        if label_column == "add" or history.corrections:
            table["label"] = None
    if not any(text.strip() for text in rows.texts):
        raise InputError(f"Every text of {name} is empty. Check --text-column.")
    if history.corrections:
        _take_corrections(table, columns.find(table, "label", name), rows, history, classes)
    return Pile(rows, history)


def _take_corrections(table: pd.DataFrame, column: int, rows: Rows, history: History, classes: Collection[str]) -> None:
    """Move a class that was typed over `predicted` into the label column, if that is blank."""
    spelling = same_spelling(history.corrections.values(), {*classes, *filter(None, rows.labels)})
    cells, taken, left = table.iloc[:, column].to_numpy(object, copy=True), 0, []
    for row, typed in history.corrections.items():
        if typed in spelling and rows.labels[row] is None:
            cells[row] = rows.labels[row] = spelling[typed]
            history.reviewed[row], taken = True, taken + 1
        elif spelling.get(typed, typed) != rows.labels[row]:
            left.append(f"{typed!r} in row {row + 1:,}")
    if taken:
        table.isetitem(column, cells)
        logger.warning(f"{taken:,} correction(s) that were typed into predicted are now labels.")
    if left:
        raise InputError(
            f"The column predicted was changed to a new class, or against a label: {', '.join(left[:5])}. "
            "Type the right class into the label column, and empty that cell of predicted."
        )
