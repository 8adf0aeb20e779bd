"""Find the texts and the labels in a table."""

import logging
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sstc_bench.data.corpus import Rows
from sstc_bench.data.files import exports, limits
from sstc_bench.data.files.formulas import unguarded
from sstc_bench.errors import InputError

# The first name of each wins outright. Two of the others in one table are ambiguous.
USUAL = {
    "text": "text texts sentence content body message review comment description document abstract tweet utterance "
    "question query ticket tickettext reviewtext data.text",
    "label": "label labels class category target topic intent sentiment tag y classname labeltext labelname "
    "annotations.result.value.choices",
}
CHUNK = 50_000
logger = logging.getLogger(__name__)


class NoColumnError(InputError):
    """None of the usual names is there."""


def _plain(name: object) -> str:
    return re.sub(r"[\s_\-﻿]", "", str(name)).casefold()


@dataclass(frozen=True)
class Columns:
    """How the user said to read a table. A column is a name or a position from 1; None looks for the usual names."""

    text: str | None = None
    """Several, with commas, are joined."""
    label: str | None = None
    no_header: bool = False
    sheet: str | None = None
    no_label: str | None = None
    """A label that means that the row has none."""

    @classmethod
    def take(cls, flags: dict[str, Any]) -> "Columns":
        """Remove the keywords that describe a file from `flags`, and return them as one object."""
        names = ("text_column", "label_column", "no_header", "sheet", "no_label")
        return cls(**{name.removesuffix("_column"): flags.pop(name) for name in names if name in flags})

    @property
    def flags(self) -> dict[str, str]:
        """What was given, by its field."""
        return {name: str(value) for name, value in vars(self).items() if value}

    def is_known(self, name: str) -> bool:
        return any(_plain(name) in self._names(role) for role in USUAL)

    def _names(self, role: str) -> list[str]:
        given = str(getattr(self, role) or "")
        names = [_plain(each) for each in (given, *given.split(",")) if not re.fullmatch(r"[\d, ]*", each)]
        return names or USUAL[role].split()

    def find(self, table: pd.DataFrame, role: str, source: str) -> int:
        given, columns = str(getattr(self, role) or "").strip(), list(map(str, table.columns))
        if given.isdecimal() and given not in columns and 1 <= int(given) <= len(columns):
            return int(given) - 1
        names = [_plain(given)] if given else USUAL[role].split()
        other = str((self.label if role == "text" else self.text) or "")
        taken = {_plain(other), *map(_plain, other.split(","))} if other else set()
        free = [i for i, column in enumerate(columns) if _plain(column) not in taken]
        exact = [i for i in free if given and columns[i] == given]
        best = [i for i in free if _plain(columns[i]) == names[0]]
        matches = exact or best or [i for i in free if _plain(columns[i]) in names]
        if len(matches) > 1 and "suspect" in columns:  # an output of `label`, whose own column holds numbers
            matches = [i for i in matches if columns[i] != "review"]
        if len(matches) == 1:
            return matches[0]
        if not matches and not self.no_header and _lacks_header(table):
            raise InputError(
                f"The header of {source} seems to be missing: its first row reads like data. Add one, or give "
                "--no-header with the columns' positions, as in --text-column 2 --label-column 1."
            )
        if matches:
            alike = Counter(columns[i] for i in matches)
            named = (f"{name!r}{f' ({count} columns)' if count > 1 else ''}" for name, count in alike.items())
            problem = f"{' and '.join(named)} could each be the {role} column"
        else:
            problem = f"there is no column {given!r}" if given else f"no {role} column was found"
        others = list(dict.fromkeys(column for i, column in enumerate(columns) if i not in matches))
        listed = ", ".join(repr(column[:40]) for column in others[:30]) or "none"
        remedy = f"Choose one with --{role}-column, by its name or position."
        message = f"In {source}, {problem}. Its {'other ' if matches else ''}columns are {listed}. {remedy}"
        raise (InputError if matches or given else NoColumnError)(message)

    def _text_parts(self, table: pd.DataFrame) -> list["Columns"]:
        given = str(self.text or "")
        whole = "," not in given or _plain(given) in map(_plain, table.columns)
        return [self] if whole else [replace(self, text=each) for each in given.split(",")]

    def _column(self, table: pd.DataFrame, role: str, source: str) -> pd.Series:
        """Return a column of the table or, failing that, a field of the objects in its cells."""
        try:
            return table.iloc[:, self.find(table, role, source)]
        except InputError:
            if (wider := exports.with_nested(table)) is table:
                raise
            return wider.iloc[:, self.find(wider, role, source)]

    def lift_nested(self, table: pd.DataFrame, source: str) -> None:
        """Copy the nested fields that are read into columns of the table, where a person can see and change them."""
        for part, role in [*((each, "text") for each in self._text_parts(table)), (self, "label")]:
            with suppress(InputError):
                if (column := part._column(table, role, source)).name not in table.columns:
                    table[column.name] = column.array

    def texts(self, table: pd.DataFrame, source: str) -> list[str]:
        """Return a text for each row. That of a row which is a further header is empty."""
        cells = [_cells(part._column(table, "text", source)) for part in self._text_parts(table)]
        texts = [" ".join(filter(None, (cell_text(cell, source) for cell in row))) for row in zip(*cells, strict=True)]
        limits.check_texts(texts, source)
        headers = 0 if self.no_header else exports.extra_headers(table)
        texts[:headers] = [""] * headers
        return texts

    def rows(self, table: pd.DataFrame, source: str) -> Rows:
        texts, column = self.texts(table, source), self._column(table, "label", source)
        names = class_names(cell_text(_only(cell), source) for cell in _cells(column))
        if headers := 0 if self.no_header else exports.extra_headers(table):
            logger.warning("The first %d row(s) of %s are further headers, and are not trained on.", headers, source)
            names[:headers] = [""] * headers
        if str(self.label).isdecimal() and not self.no_header and str(column.name).strip() in names:
            raise InputError(f"The first row of {source} has a label, so it is no header. Add --no-header.")
        blank = ("", *class_names([str(self.no_label)] if self.no_label is not None else []))
        refused = exports.rejected(table, str(column.name), source)
        labels = [
            None if name in blank or is_refused else name for name, is_refused in zip(names, refused, strict=True)
        ]
        limits.check_labels(labels, source)
        return Rows(texts, labels)


def _cells(column: pd.Series) -> Iterator[Any]:
    """Yield a column's cells, without making Python objects of them all at once."""
    for start in range(0, len(column), CHUNK):
        yield from column.iloc[start : start + CHUNK].tolist()


USUAL_COLUMNS = Columns()


def class_names(cells: Iterable[str]) -> list[str]:
    """Normalise labels: one Unicode form, no guarding apostrophe, and 1 for the 1.0 that pandas writes among blanks."""
    names = [sys.intern(unguarded(unicodedata.normalize("NFC", cell).strip())) for cell in cells]
    distinct = set(names)
    has_fractions = any(re.fullmatch(r"-?\d*\.\d*[1-9]\d*", name) for name in distinct)
    integers = {name: whole[1] for name in distinct if (whole := re.fullmatch(r"(-?\d+)\.0+", name))}
    merged = {name: integer for name, integer in integers.items() if not has_fractions or integer in distinct}
    return [merged.get(name, name) for name in names]


def _lacks_header(table: pd.DataFrame) -> bool:
    """Return whether the header looks like data: a column's name is one of its cells, or is a sentence."""
    usual = " ".join(USUAL.values()).split()
    if exports.extra_headers(table) or any(_plain(name) in usual for name in table.columns):
        return False
    repeated = any(str(name).strip() and str(name) in map(str, column[:1000]) for name, column in table.items())
    return repeated or any(len(str(name).split()) > 5 and not str(name).endswith("?") for name in table.columns)


def _only(value: Any) -> Any:
    """Unwrap a list of at most one label, as annotation tools write them."""
    if isinstance(value, list | tuple | np.ndarray) and len(value) < 2:
        return value[0] if len(value) else None
    return value


def cell_text(value: Any, source: str) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()  # JSON allows half an emoji
    if not pd.api.types.is_scalar(value):
        raise InputError(f"{source} has the cell {str(value)[:60]}. Each row needs one text and at most one label.")
    if pd.isna(value):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
