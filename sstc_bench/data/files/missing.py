"""Missing values as programs write them, such as R's `NA` and pandas' `nan`."""

import logging
import shlex
from collections import Counter
from collections.abc import Collection, Iterable

import pandas as pd

from sstc_bench.data.audit import MAYBE_CLASSES, same_spelling
from sstc_bench.errors import InputError

NEVER_CLASSES = frozenset(
    ("<NA>", "NaT", "\\N", "#N/A", "#NULL!", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "NA_character_")
)
"""Missing values from pandas, databases, spreadsheets and R. None of them is ever a class."""
NO_TEXT = NEVER_CLASSES | {"NA", "nan", "NaN", "NULL", "null"}
"""The cells that mean an empty text. `None` and `N/A` are not among them, since people give those as answers."""
logger = logging.getLogger(__name__)


def is_missing_text(text: str) -> bool:
    return len(text) < 20 and text.strip() in NO_TEXT


def with_listed_classes(table: pd.DataFrame, column: str, classes: Iterable[str]) -> pd.DataFrame:
    """Note on a table that its source lists the classes of a column, so that none is taken for a missing value."""
    table.attrs.setdefault("classes", {})[column] = sorted(classes)
    return table


def listed_classes(table: pd.DataFrame, column: str) -> list[str]:
    return table.attrs.get("classes", {}).get(column, [])


def _minus_one_is_unclear(counts: Counter[str]) -> bool:
    """Return whether -1 could be either a class or scikit-learn's mark for an unlabelled row.

    It is a class in a file that has blanks for unlabelled rows. It is also one on the scale -1, 0, 1, unless most rows
    have it.
    """
    others = set(counts) - {"-1"}
    if "-1" not in counts or len(others) < 2 or not all(label.isdecimal() for label in others):
        return False
    return others != {"0", "1"} or 2 * counts["-1"] > counts.total()


def missing_labels(
    counts: Counter[str], no_label: Collection[str], keep_label: Collection[str], classes: Collection[str], source: str
) -> set[str]:
    """Return the labels that mean "unlabelled". Raise `InputError` for one, such as NA, that could also be a class.

    Such a label is a class if it is among `classes`. If it is not, and `classes` lists every other label, it means
    unlabelled.
    """
    if both := set(no_label) & set(keep_label):
        raise InputError(f"{min(both)!r} is given to both --no-label and --keep-label. Leave one out.")
    listed = same_spelling(counts, classes)
    undecided = set(counts) - {"", *no_label, *keep_label, *listed}
    missing, unclear = undecided & NEVER_CLASSES, undecided & MAYBE_CLASSES
    if classes and undecided <= {*missing, *unclear, "-1"}:
        missing, unclear = undecided, set()
    elif "-1" in undecided and _minus_one_is_unclear(counts):
        unclear.add("-1")
    if unclear:
        raise InputError(
            f"In {source}, {_rows_with(unclear, counts)}, which could be a missing value or a class. "
            f"If those rows are unlabelled, add {_flag('--no-label', [*no_label, *sorted(unclear)])}. "
            f"If it is a class, add {_flag('--keep-label', [*keep_label, *sorted(unclear)])}."
        )
    if missing:
        logger.warning(f"In {source}, {_rows_with(missing, counts)}, which counts as no label.")
    return {"", *no_label, *missing}


def _rows_with(labels: Collection[str], counts: Counter[str]) -> str:
    names = " or ".join(map(repr, sorted(labels)))
    return f"{sum(counts[label] for label in labels):,} of {counts.total():,} rows have the label {names}"


def _flag(flag: str, values: list[str]) -> str:
    joined = ",".join(values)
    return f"{flag}{'=' if joined.startswith('-') else ' '}{shlex.quote(joined)}"
