"""Find the texts and the labels in a table."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sstc_bench.data.corpus import Rows
from sstc_bench.data.files import exports, limits, missing
from sstc_bench.data.files.cells import cell_text, cells_of, class_names, label_names, parsed, single
from sstc_bench.data.files.choice import holds_texts, report_choice, short_name
from sstc_bench.data.files.header_rows import first_row_is_data, header_rows
from sstc_bench.data.files.label_forms import LabelForm, check_joined, check_none, form_of
from sstc_bench.data.files.paraphrases import is_paraphrase, read_paraphrases
from sstc_bench.data.files.workbooks import check_computed
from sstc_bench.errors import InputError
from sstc_bench.targets import NONE, all_codes
from sstc_bench.wording import counted

# The first name of each role is preferred to all others. If a table has two of the others, the user must choose.
USUAL = {
    "text": "text texts sentence content body message review comment description document abstract tweet utterance "
    "question query ticket tickettext reviewtext data.text ori",
    "label": "label labels class category target topic intent sentiment tag y classname labeltext labelname "
    "annotations.result.value.choices",
}
MOST_LISTED = 30
KEYWORDS = ("text_column", "label_column", "no_header", "sheet", "no_label", "keep_label", "separator")
logger = logging.getLogger(__name__)


class NoColumnError(InputError):
    """None of the usual names is there."""


def _plain(name: object) -> str:
    return re.sub(r"[\s_\-﻿]", "", str(name)).casefold()


@dataclass(frozen=True)
class Columns:
    """How the user said to read a table. A column is a name or a position from 1; None looks for the usual names."""

    text: str | None = None
    """The column of texts. If several are named, with commas, their texts are joined."""
    label: str | None = None
    """The column of labels. If several are named, with commas, each is one label and holds 0 or 1."""
    no_header: bool = False
    sheet: str | None = None
    no_label: str | None = None
    """The labels, with commas, that mean that a row has none."""
    keep_label: str | None = None
    """The labels, with commas, that are classes although they look like missing values."""
    separator: str | None = None
    """What joins several labels in a cell. "none" says that each cell is one class."""
    form: LabelForm | None = None
    """The form of a saved model's labels, for a table that shows none."""
    classes: tuple[str, ...] = ()
    """The classes, where a list or a model names them."""
    is_literal: bool = False
    """If True, every row is data, and no cell stands for a missing value."""

    @classmethod
    def take(cls, flags: dict[str, Any]) -> "Columns":
        """Remove the keywords that describe a file from `flags`, and return them as one object."""
        given = {name.removesuffix("_column"): flags.pop(name) for name in KEYWORDS if name in flags}
        for name in ("label", "no_label", "keep_label"):
            if (value := given.get(name)) is not None:
                given[name] = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        return cls(**given)

    @property
    def flags(self) -> dict[str, str]:
        """The options that the user gave, by their field's name."""
        fields = (name.removesuffix("_column") for name in KEYWORDS)
        return {name: str(value) for name in fields if (value := getattr(self, name))}

    def with_classes(self, classes: Iterable[str]) -> "Columns":
        """Return the same with a list of the classes, which settles whether a label such as NA is one."""
        return replace(self, classes=tuple(classes))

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
        if matches:
            alike = Counter(columns[i] for i in matches)
            named = (f"{name!r}{f' ({count} columns)' if count > 1 else ''}" for name, count in alike.items())
            problem = f"{' and '.join(named)} could each be the {role} column"
        else:
            problem = f"there is no column {given!r}" if given else f"no {role} column was found"
        others = list(dict.fromkeys(column for i, column in enumerate(columns) if i not in matches))
        listed = ", ".join(map(short_name, others[:MOST_LISTED])) or "none"
        listed += f" and {len(others) - MOST_LISTED} more" * (len(others) > MOST_LISTED)
        remedy = f"Choose one with --{role}-column, by its name or position."
        if role == "text" and not matches and not self.no_header and first_row_is_data(table):
            remedy = (
                f"The header of {source} seems to be missing. Add one, or give --no-header with the columns' "
                "positions, as in --text-column 2 --label-column 1."
            )
        elif role == "text" and len(columns) == 1 and _may_hold_texts(columns[0]) and not self.no_header:
            remedy = "Give --text-column 1, and also --no-header if the first line is a text."
        elif role == "text" and not matches and (places := [i for i in free if holds_texts(table.iloc[:, i])]):
            remedy += f" Texts are in column {' and '.join(str(i + 1) for i in places[:5])}."
        message = f"In {source}, {problem}. Its {'other ' if matches else ''}columns are {listed}. {remedy}"
        raise (InputError if matches or given else NoColumnError)(message)

    def _parts(self, table: pd.DataFrame, role: str) -> list["Columns"]:
        """Split a role that names several columns, with commas, into a `Columns` for each."""
        given = str(getattr(self, role) or "")
        if "," not in given or _plain(given) in map(_plain, table.columns):
            return [self]
        return [replace(self, text=each) if role == "text" else replace(self, label=each) for each in given.split(",")]

    def label_places(self, table: pd.DataFrame, source: str) -> list[int]:
        return [part.find(table, "label", source) for part in self._parts(table, "label")]

    def label_columns(self, table: pd.DataFrame, source: str) -> list[pd.Series]:
        return [part._column(table, "label", source) for part in self._parts(table, "label")]

    def label_form(self, columns: list[pd.Series], source: str) -> LabelForm | None:
        """Return the form in which these label columns hold several labels per text, or None for one class."""
        found = form_of(columns, self.separator, source)
        return found or (self.form and replace(self.form, separator=self.form.joiner, columns=()))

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
        for part, role in [*((each, "text") for each in self._parts(table, "text")), (self, "label")]:
            with suppress(InputError):
                if (column := part._column(table, role, source)).name not in table.columns:
                    table[column.name] = column.array

    def texts(self, table: pd.DataFrame, source: str) -> list[str]:
        """Return a text for each row. That of a row which is a further header is empty."""
        parts = [part._column(table, "text", source) for part in self._parts(table, "text")]
        return self._read_texts(table, parts, None, source)[0]

    def rows(self, table: pd.DataFrame, source: str) -> Rows:
        parts = [part._column(table, "text", source) for part in self._parts(table, "text")]
        columns = self.label_columns(table, source)
        texts, headers = self._read_texts(table, parts, columns[0], source)
        if form := self.label_form(columns, source):
            labels = self._several_labels(table, columns, form, headers, source)
        else:
            labels = self._classes(table, columns[0], headers, source)
        refused = exports.rejected(table, columns[0], source, may_ask=not (self.label or self.classes))
        labels = [None if is_refused else label for label, is_refused in zip(labels, refused, strict=True)]
        limits.check_labels(names := all_codes(labels), source)
        if not (self.is_literal or self.separator == NONE):
            kept = {
                *self.classes,
                *missing.listed_classes(table, str(columns[0].name)),
                *(form.columns if form else ()),
            }
            check_joined(names, {*kept, *_listed_labels(self.keep_label, names)}, bool(form), source)
        return Rows(texts, labels, source, read_paraphrases(table, texts))

    def _classes(self, table: pd.DataFrame, column: pd.Series, headers: list[int], source: str) -> list[str | None]:
        names = label_names(column, source)
        for row in headers:
            names[row] = ""
        if self._is_position(self.label) and class_names([str(column.name)])[0] in set(names) - {""}:
            raise InputError(f"The first row of {source} has a label, so it is no header. Add --no-header.")
        blank = self._blank_labels(table, column, Counter(names), source)
        return [None if name in blank else name for name in names]

    def _several_labels(
        self, table: pd.DataFrame, columns: list[pd.Series], form: LabelForm, headers: list[int], source: str
    ) -> list[str | None]:
        for column in columns:
            check_computed(table, str(column.name), source)
        parts = form.read(columns, set(headers), source)
        counts = Counter(part for own in parts for part in own or [""])
        blank = self.with_classes([*self.classes, *form.columns])._blank_labels(table, columns[0], counts, source)
        parts = [[part for part in own if part not in blank] for own in parts]
        check_none(parts, form, self.is_literal or form.empty in _listed_labels(self.keep_label, counts), source)
        return [form.codes(own) if own else None for own in parts]

    def _blank_labels(self, table: pd.DataFrame, column: pd.Series, counts: Counter[str], source: str) -> set[str]:
        if self.is_literal:
            return {""}
        classes = (*self.classes, *missing.listed_classes(table, str(column.name)))
        no_label, keep_label = (_listed_labels(given, counts) for given in (self.no_label, self.keep_label))
        return missing.missing_labels(counts, no_label, keep_label, classes, source)

    def unlabeled_rows(self, table: pd.DataFrame, source: str) -> Rows:
        """Return the rows without reading any label."""
        texts = self.texts(table, source)
        return Rows(texts, [None] * len(texts), source, read_paraphrases(table, texts))

    def has_labels(self, table: pd.DataFrame) -> bool:
        """Return whether the table has the label column, or several that could be it."""
        if str(self.label).isdecimal():
            return int(str(self.label)) <= table.shape[1]
        return any(_plain(name) in self._names("label") for name in exports.with_nested(table).columns)

    def label_values(self, table: pd.DataFrame, source: str, classes: Sequence[str]) -> list[str | int | float | bool]:
        """Return each class as the label column holds it: as a number or a truth value, or else as its name."""
        try:
            column = self._column(table, "label", source)
        except NoColumnError:
            return list(classes)
        held: dict[str, Any] = {}
        names = label_names(column, source)
        for name, cell in zip(names, map(single, cells_of(column)), strict=True):
            value = cell.item() if isinstance(cell, np.generic) else cell
            if isinstance(value, int | float):
                held.setdefault(name, value)
        kinds = {type(held.get(name, name)) for name in set(classes) & set(names)}
        return [held[name] if name in held else parsed(name, kinds) for name in classes]

    def _is_position(self, given: str | None) -> bool:
        """Return whether a column was given by its number, so that nothing shows that the first row names it."""
        return not self.no_header and all(each.strip().isdecimal() for each in str(given).split(","))

    def _read_texts(
        self, table: pd.DataFrame, parts: list[pd.Series], labels: pd.Series | None, source: str
    ) -> tuple[list[str], list[int]]:
        """Return the texts, and the rows that are headers."""

        def text(cell: Any) -> str:
            found = cell_text(cell, source)
            return "" if not self.is_literal and missing.is_missing_text(found) else found

        for column in parts if labels is None else (*parts, labels):
            check_computed(table, str(column.name), source)
        texts = [" ".join(filter(None, map(text, row))) for row in zip(*map(cells_of, parts), strict=True)]
        limits.check_texts(texts, source)
        if self.is_literal:
            return texts, []
        names = [str(part.name) for part in parts]
        if headers := [] if self.no_header else header_rows(table, texts, " ".join(names)):
            logger.warning(
                f"{source} has further headers in {counted(len(headers), 'row')}. They are not trained on. "
                f"The first has the text {texts[headers[0]][:40]!r}."
            )
        if labels is None and not headers and self._is_position(self.text):
            _check_first_row(table, names[0], source)
        if len(parts) == 1 and not is_paraphrase(names[0]):
            taken = (names[0], None if labels is None else str(labels.name))
            others = [
                i for i, name in enumerate(map(str, table.columns)) if name not in taken and _may_hold_texts(name)
            ]
            usual = [i for i in others if _plain(table.columns[i]) in USUAL["text"].split()]
            report_choice(table, others, usual, names[0], texts, bool(self.text), source)
        for row in headers:
            texts[row] = ""
        return texts, headers


USUAL_COLUMNS, LITERAL_COLUMNS = Columns(), Columns(is_literal=True)


def _listed_labels(given: str | None, present: Iterable[str]) -> list[str]:
    """Split a flag's value at its commas, unless the whole of it is a label."""
    if given is None:
        return []
    whole = class_names([str(given)])
    return whole if whole[0] in present else class_names(str(given).split(","))


def _may_hold_texts(name: str) -> bool:
    return _plain(name) not in USUAL["label"].split() and not is_paraphrase(name)


def _check_first_row(table: pd.DataFrame, text_name: str, source: str) -> None:
    """Make sure that a header was meant, where no name and no label column can tell."""
    if _plain(text_name) in USUAL["text"].split():
        return
    if first_row_is_data(table.loc[:, [not str(name).strip().isdecimal() for name in table.columns]]):
        raise InputError(f"The first row of {source} has a label, so it is no header. Add --no-header.")
    logger.warning(f"Taking {text_name[:60]!r} for a column's name in {source}. If it is a text, add --no-header.")
