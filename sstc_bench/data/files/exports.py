"""What survey and annotation tools put into their exports besides texts and labels."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

IMPORT_ID = r"""\{\s*["']ImportId["']"""
VERDICTS = {"accept", "reject", "ignore"}
DEEPEST = 6
logger = logging.getLogger(__name__)


def extra_headers(table: pd.DataFrame) -> int:
    """Count the rows under the header that are headers too, as a survey's questions and import IDs are."""
    names, count = [str(name).strip() for name in table.columns], 0
    for number, row in enumerate(table.head(2).itertuples(index=False), 1):
        cells = [str(cell).strip() for cell in row]
        repeats = sum(cell == name != "" for cell, name in zip(cells, names, strict=True))
        if any(re.match(IMPORT_ID, cell) for cell in cells) or (repeats >= 2 and count == number - 1):
            count = number
    return count


def rejected(table: pd.DataFrame, label_column: str, source: str) -> np.ndarray:
    """Mark the rows whose label was a suggestion, which a column `answer` says that a person turned down."""
    for place, name in enumerate(table.columns):
        if str(name) != label_column and str(name).strip().lower() == "answer":
            answers = table.iloc[:, place].astype("string").fillna("").str.strip().str.lower()
            if (refused := answers.isin(VERDICTS - {"accept"})).any() and answers.isin({*VERDICTS, ""}).all():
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
