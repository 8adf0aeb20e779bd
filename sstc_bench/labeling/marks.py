"""The columns that `label` adds to a table, and what it reads back from them in the next round."""

import itertools
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from sstc_bench.data.files.columns import cell_text

PREDICTIONS = ("predicted", "confidence")
ALWAYS = (*PREDICTIONS, "unfamiliar", "suspect")


def _last(table: pd.DataFrame, name: str) -> int | None:
    found = [i for i, column in enumerate(table.columns) if re.fullmatch(rf"{name}(_\d+)?", str(column))]
    return found[-1] if found else None


def _cells(table: pd.DataFrame, column: int | None) -> list[str]:
    cells = [None] * len(table) if column is None else table.iloc[:, column].tolist()
    return [cell_text(cell, "the table").strip().lower() for cell in cells]


def earlier_round(table: pd.DataFrame, is_round: bool) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the table without the columns of an earlier round; and which rows that, or any before it, chose.

    An output that has no review numbers keeps its columns, unless this command `is_round`.
    """
    numbers = _cells(table, review := _last(table, "review"))
    if (all(numbers) and "suspect" not in table) or not all(re.fullmatch(r"(\d+(\.0)?)?", each) for each in numbers):
        review, numbers = None, _cells(table, None)  # a column of the user's own, such as texts or stars
    before = _cells(table, _last(table, "reviewed"))
    chosen = np.array([bool(number) or was == "true" for number, was in zip(numbers, before, strict=True)], bool)
    places = [place for name in ALWAYS if (place := _last(table, name)) is not None]
    if len(places) < len(ALWAYS) or (review is None and not is_round):
        return table, chosen
    optional = (review, _last(table, "accepted"), _last(table, "reviewed"))
    places += [place for place in optional if place is not None and place > min(places)]
    return table.iloc[:, [i for i in range(table.shape[1]) if i not in places]].copy(), chosen


def add_columns(table: pd.DataFrame, new: pd.DataFrame) -> None:
    """Add the columns. If the table has one of their names already, the new one is `predicted_2` or the like."""

    def free_suffix(names: Collection[str]) -> str:
        suffixes = (f"_{number}" if number > 1 else "" for number in itertools.count(1))
        return next(each for each in suffixes if not any(f"{name}{each}" in table.columns for name in names))

    shared = free_suffix(PREDICTIONS)
    for name, column in new.items():
        table[f"{name}{shared if name in PREDICTIONS else free_suffix([str(name)])}"] = column.array
