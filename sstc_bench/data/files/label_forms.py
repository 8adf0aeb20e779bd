"""The forms in which a table holds several labels per text: lists, joined cells, or a column for each label."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sstc_bench.data.files.cells import TRUTH_VALUES, cell_text, cells_of, class_names
from sstc_bench.data.files.missing import MAYBE_CLASSES, NEVER_CLASSES
from sstc_bench.errors import InputError
from sstc_bench.targets import NONE, Codes

SEPARATORS = ";|,+/&#\n "
EMPTY_LIST, ALL_ZEROS = "[]", "0"
"""What --no-label and --keep-label call a row that has a list, or columns, with no label in it."""
ITEM = r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|(-?\d+)"""
LIST = re.compile(rf"\[\s*(?:(?:{ITEM})(?:[,\s]+|(?=\])))*\]")
"""A list as Python, NumPy or JSON writes it into a text cell."""
TICKS = {word: value == "True" for word, value in TRUTH_VALUES.items()} | {"x": True, "y": True, "✓": True, "n": False}


@dataclass(frozen=True)
class LabelForm:
    """How a table holds several labels per text. With neither `separator` nor `columns`, each cell is a list."""

    separator: str = ""
    """What joins the labels in a cell, with the space after it if the cells have one."""
    columns: Sequence[str] = ()
    has_numbers: bool = False
    """The lists hold integers."""

    @property
    def joiner(self) -> str:
        """What stands between the labels in one cell. Predictions have such a cell beside their columns."""
        return self.separator or ("; " if self.columns else "")

    def parts(self, cell: Any, source: str) -> list[str]:
        """Return the labels in one cell, as they are written. A blank has none, and an empty list has EMPTY_LIST."""
        if (items := _items(cell)) is not None:
            found = [cell_text(item, source) for item in items] or [EMPTY_LIST]
        elif self.joiner:
            found = cell_text(cell, source).split(self.joiner.strip(" ") or None)
        else:
            found = [cell_text(cell, source)]
        return list(filter(None, class_names(found)))

    def read(self, columns: Sequence[pd.Series], skipped: Collection[int], source: str) -> list[list[str]]:
        """Return each row's `parts`. The `skipped` rows, which are further headers, have none."""
        if not self.columns:
            return [[] if row in skipped else self.parts(cell, source) for row, cell in enumerate(cells_of(columns[0]))]
        ticks = np.column_stack([_ticks(column, skipped, source) for column in columns])
        names = np.array(self.columns, object)
        return [(names[row == 1].tolist() or [self.empty]) if row.max() >= 0 else [] for row in ticks]

    def codes(self, parts: Iterable[str]) -> Codes:
        """Return the labels among a row's parts, without those that say that none applies."""
        return Codes.of(part for part in parts if part.casefold() not in (NONE, self.empty))

    @property
    def empty(self) -> str:
        return ALL_ZEROS if self.columns and ALL_ZEROS not in self.columns else EMPTY_LIST

    def cell(self, codes: Codes) -> Any:
        """Return labels as one cell."""
        if self.joiner:
            return self.joiner.join(codes.names) or NONE
        return [int(name) if self.has_numbers and name.isdecimal() else name for name in codes.names]

    def label_cells(self, codes: Codes) -> list[Any]:
        """Return a person's labels as a cell for each label column."""
        ticked = codes.names or [name for name in self.columns if name.casefold() == NONE]
        return [int(name in ticked) for name in self.columns] or [self.cell(codes) or [NONE]]


def form_of(columns: Sequence[pd.Series], separator: str | None, source: str) -> LabelForm | None:
    """Return the form of the label columns, or None if each row has one class."""
    if len(columns) > 1:
        names = class_names(str(column.name) for column in columns)
        if "" in names or len(set(names)) < len(names):
            raise InputError(f"In {source}, each label's column needs a name of its own. Correct the header.")
        return LabelForm(columns=tuple(names))
    if separator == NONE:
        return None
    separator, cells = {r"\n": "\n", r"\t": "\t"}.get(separator or "", separator), columns[0].dropna()
    lists = [items for cell in cells_of(cells) if (items := _items(cell)) is not None]
    sizes, has_numbers = (
        set(map(len, lists)),
        all(isinstance(item, int | np.integer) for items in lists for item in items),
    )
    are_ranges = sizes == {2} and has_numbers and isinstance(cells.iloc[0], str)  # such as the class [18, 25]
    if lists and (separator or (max(sizes) > 1 and not are_ranges)):
        return LabelForm(has_numbers=has_numbers and any(lists))
    if not separator:
        return None
    is_spaced = any(isinstance(cell, str) and f"{separator} " in cell for cell in cells_of(cells))
    return LabelForm(separator + " " * (is_spaced and not separator.endswith(" ")))


def _items(cell: Any) -> list[Any] | None:
    """Return the items of a list, or None for any other cell."""
    if not isinstance(cell, str):
        return np.asarray(cell, object).tolist() if isinstance(cell, list | tuple | np.ndarray) else _of_set(cell)
    if not cell.startswith("[") or not LIST.fullmatch(cell.strip()):
        return None
    return [int(number) if number else _unescaped(one or two) for one, two, number in re.findall(ITEM, cell)]


def _of_set(cell: Any) -> list[Any] | None:
    return list(cell) if isinstance(cell, set | frozenset) else None


def _unescaped(text: str) -> str:
    return text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def _ticks(column: pd.Series, skipped: Collection[int], source: str) -> np.ndarray:
    """Return 1, 0, or -1 for a blank. A survey's tick box holds its column's name."""
    cells = class_names("" if row in skipped else cell_text(cell, source) for row, cell in enumerate(cells_of(column)))
    known = {**TICKS, str(column.name).strip().lower(): True} | TICKS
    values = {cell: -1 if cell in {"", *NEVER_CLASSES, *MAYBE_CLASSES} else known.get(cell.lower()) for cell in cells}
    if strangers := [cell for cell, value in values.items() if value is None]:
        raise InputError(
            f"In {source}, the column {column.name!r} has the cell {strangers[0][:40]!r}. With several label columns, "
            "each is one label and holds 1, 0 or a blank. Labels by name go into one column, with --separator."
        )
    return np.array([values[cell] for cell in cells], np.int8)


def check_none(parts: Sequence[Sequence[str]], form: LabelForm, is_declared: bool, source: str) -> None:
    """Stop where `none` stands beside a label, or where rows with no label may be rows that nobody has labelled."""
    for own in parts:
        if len(own) > 1 and NONE in map(str.casefold, own) and form.codes(own).names:
            raise InputError(f"A row of {source} has the labels {', '.join(own)}, but none means no label. Keep one.")
    empty = sum(list(own) == [form.empty] for own in parts)
    if not is_declared and all(parts) and 2 * empty > len(parts):
        flag, what = shlex.quote(form.empty), "0 in every label column" if form.columns else "an empty list"
        raise InputError(
            f"In {source}, {empty:,} of {len(parts):,} rows have {what}, and no row is blank. If they are not labelled "
            f"yet, add --no-label {flag}. If no label applies to them, add --keep-label {flag}."
        )


def check_joined(names: Collection[str], kept: Collection[str], is_split: bool, source: str) -> None:
    """Stop at a label that is made of other labels, unless it is one of those that are `kept`."""
    known = {name.casefold() for name in names}
    for separator in SEPARATORS:
        for name in sorted(name for name in names if separator in name and name not in kept):
            parts = {part.strip().casefold() for part in name.split(separator)} - {""}
            if len(parts) > 1 and parts <= known:
                flag = "--separator " + shlex.quote(separator.replace("\n", r"\n"))
                remedy = (
                    f"Join it as in the other rows or, if it is one label, add --keep-label {shlex.quote(name)}."
                    if is_split
                    else f"If a text can have several, add {flag}. If each is one class, add --separator none."
                )
                raise InputError(f"In {source}, the label {name!r} looks like several labels joined. {remedy}")
