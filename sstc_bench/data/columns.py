"""Find the texts and the labels in a table."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sstc_bench.data import limits
from sstc_bench.data.corpus import Rows
from sstc_bench.errors import InputError

# The first name of each wins outright. Two of the others in one table are ambiguous.
USUAL = {
    "text": "text texts sentence content body message review comment description document abstract tweet utterance "
    "question query ticket tickettext reviewtext",
    "label": "label labels class category target topic intent sentiment tag y classname labeltext labelname",
}


def _plain(name: object) -> str:
    return re.sub(r"[\s_\-﻿]", "", str(name)).casefold()


@dataclass(frozen=True)
class Columns:
    """Column names that the user gave. None means: look for the usual names."""

    text: str | None = None
    label: str | None = None

    def is_known(self, name: str) -> bool:
        return any(_plain(name) in self._names(role) for role in USUAL)

    def _names(self, role: str) -> list[str]:
        given = getattr(self, role)
        return [_plain(given)] if given else USUAL[role].split()

    def find(self, table: pd.DataFrame, role: str, source: str) -> int:
        names, columns = self._names(role), list(map(str, table.columns))
        other = self.label if role == "text" else self.text
        free = [i for i, column in enumerate(columns) if not other or _plain(column) != _plain(other)]
        matches = (
            [i for i in free if columns[i] == getattr(self, role)]
            or [i for i in free if _plain(columns[i]) == names[0]]
            or [i for i in free if _plain(columns[i]) in names]
        )
        if len(matches) == 1:
            return matches[0]
        if matches:
            problem = f"{' and '.join(repr(columns[i]) for i in matches)} could each be the {role} column"
        else:
            problem = (
                f"there is no column {getattr(self, role)!r}" if getattr(self, role) else f"no {role} column was found"
            )
        listed = ", ".join(repr(column[:40]) for column in columns[:30])
        raise InputError(f"In {source}, {problem}. Its columns are {listed}. Choose one with --{role}-column.")

    def texts(self, table: pd.DataFrame, source: str) -> list[str]:
        texts = [_cell(cell, source) for cell in table.iloc[:, self.find(table, "text", source)].tolist()]
        limits.check_texts(texts, source)
        return texts

    def rows(self, table: pd.DataFrame, source: str) -> Rows:
        texts = self.texts(table, source)
        names = [_cell(cell, source).strip() for cell in table.iloc[:, self.find(table, "label", source)].tolist()]
        # pandas writes a column of integers and blanks as 1.0, 2.0, ...
        if all(re.fullmatch(r"(-?\d+\.0)?", name) for name in set(names)):
            names = [name.removesuffix(".0") for name in names]
        labels = [name or None for name in names]
        limits.check_labels(labels, source)
        return Rows(texts, labels)


def _cell(value: Any, source: str) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()  # JSON allows half an emoji
    if not pd.api.types.is_scalar(value):
        raise InputError(f"{source} has the cell {str(value)[:60]}. Each row needs one text and at most one label.")
    if pd.isna(value):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
