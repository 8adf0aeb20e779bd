"""What annotation tools put into their exports besides texts and labels."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sstc_bench.errors import InputError

VERDICTS = {"accept", "reject", "ignore"}
DEEPEST = 6
logger = logging.getLogger(__name__)


def _verdicts(cells: pd.Series) -> pd.Series | None:
    """Return the cells of a column `answer` in which a person accepted or rejected suggestions, as in Prodigy."""
    if str(cells.name).strip().lower() != "answer":
        return None
    answers = cells.astype("string").fillna("").str.strip().str.lower()
    return answers if answers.isin({*VERDICTS, ""}).all() else None


def rejected(table: pd.DataFrame, labels: pd.Series, source: str, may_ask: bool) -> np.ndarray:
    """Mark the rows whose label was a suggestion that a person turned down or skipped.

    With `may_ask`, stop if one class was suggested for every row, since the verdicts are then the labels.
    """
    if (answers := _verdicts(labels)) is not None:
        return (answers == "ignore").to_numpy(bool)
    for _, cells in table.items():
        if (answers := _verdicts(cells)) is None or not (refused := answers.isin(VERDICTS - {"accept"})).any():
            continue
        suggested = {str(label) for label in labels.dropna()} - {""}
        if may_ask and len(suggested) == 1 and (answers == "reject").any():
            raise InputError(
                f"In {source}, {suggested.pop()!r} is the only label, and the column answer says whether it fits. "
                "To learn accept against reject, give --label-column answer."
            )
        logger.warning(f"In {source}, {refused.sum():,} labels do not count, since their answer is not accept.")
        return refused.to_numpy(bool)
    return np.zeros(len(table), bool)


def with_nested(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with a column, such as `data.text`, for each field of the objects in its cells."""
    plain = table.reset_index(drop=True)
    fields = [field for name, cells in plain.items() for field in _fields(str(name), cells.dropna(), DEEPEST)]
    new = [field.groupby(level=0).agg(_distinct) for field in fields if field.name not in table.columns]
    return pd.concat([plain, *(field.reindex(plain.index) for field in new)], axis=1) if new else table


def _fields(name: str, cells: pd.Series, depth: int) -> Iterator[pd.Series]:
    """Yield each field under a column, indexed by row. A list of objects gives a row several values."""
    if not depth or not any(isinstance(cell, dict | list | np.ndarray) for cell in cells):
        return
    objects = cells.astype(object).map(lambda cell: cell if isinstance(cell, list | np.ndarray) else [cell]).explode()
    objects = objects[[isinstance(each, dict) for each in objects]]
    for key, values in pd.json_normalize(objects.tolist(), max_level=0).set_axis(objects.index).items():
        inner = list(_fields(f"{name}.{key}", values.dropna(), depth - 1))
        yield from inner or [values.explode().dropna().astype(object).rename(f"{name}.{key}")]


def _distinct(values: pd.Series) -> Any:
    found = list({str(value): value for value in values}.values())
    return found[0] if len(found) == 1 else found
