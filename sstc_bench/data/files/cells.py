"""A table's cells as texts and as class names."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from sstc_bench.data.files.formulas import unguarded
from sstc_bench.errors import InputError

CHUNK = 50_000
TRUTH_VALUES = dict.fromkeys(("true", "1", "yes", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), "True")
TRUTH_VALUES |= dict.fromkeys(("false", "0", "no", "falsch", "faux", "falso", "onwaar"), "False")
"""The words for true and false that spreadsheets save, in several languages."""


def cells_of(column: pd.Series) -> Iterator[Any]:
    """Yield a column's cells, without making Python objects of them all at once."""
    for start in range(0, len(column), CHUNK):
        yield from column.iloc[start : start + CHUNK].tolist()


def class_names(cells: Iterable[str]) -> list[str]:
    """Normalise labels.

    They get one Unicode form, lose the apostrophe that `spreadsheet_safe` adds, and 1.0 becomes 1, since pandas writes
    it so in a column with blanks.
    """
    names = [sys.intern(unguarded(unicodedata.normalize("NFC", cell).strip())) for cell in cells]
    distinct = set(names)
    has_fractions = any(re.fullmatch(r"-?\d*\.\d*[1-9]\d*", name) for name in distinct)
    integers = {name: whole[1] for name in distinct if (whole := re.fullmatch(r"(-?\d+)\.0+", name))}
    merged = {name: integer for name, integer in integers.items() if not has_fractions or integer in distinct}
    return [merged.get(name, name) for name in names]


def label_names(column: pd.Series, source: str) -> list[str]:
    return class_names(cell_text(single(cell), source) for cell in cells_of(column))


def parsed(name: str, kinds: set[type]) -> str | int | float | bool:
    """Convert the name of a class with no labelled row to the type of the other labels, if it can be read as one."""
    if kinds == {bool} and name in ("True", "False"):
        return name == "True"
    if kinds in ({int}, {float}) and re.fullmatch(r"-?(0|[1-9]\d*)", name):
        return int(name) if int in kinds else float(name)
    return float(name) if kinds == {float} and re.fullmatch(r"-?\d+\.\d+", name) else name


def single(value: Any) -> Any:
    """Unwrap a list of at most one label, as annotation tools write them."""
    if isinstance(value, list | tuple | np.ndarray) and len(value) < 2:
        return value[0] if len(value) else None
    return value


def cell_text(value: Any, source: str) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()  # JSON allows half an emoji
    if not pd.api.types.is_scalar(value):
        raise InputError(f"{source} has the cell {str(value)[:60]}. A text or a label must be one plain value.")
    if pd.isna(value):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
