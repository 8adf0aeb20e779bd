"""A user's file or DataFrame: read its texts, labels and earlier round, and write it back with our columns."""

import ast
import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from sstc_bench.data.corpus import Rows
from sstc_bench.data.files.columns import Columns, NoColumnError
from sstc_bench.data.files.folders import read_source
from sstc_bench.data.files.formats import format_of
from sstc_bench.data.files.formulas import unguarded
from sstc_bench.data.files.workbook_copy import Changes, warn_of_losses, write_copy
from sstc_bench.data.files.workbooks import Placement, read_workbook
from sstc_bench.data.files.worksheet import Form
from sstc_bench.data.files.write import write_table
from sstc_bench.errors import InputError
from sstc_bench.labeling.rounds import format1
from sstc_bench.labeling.rounds.columns import (
    BLANKS,
    TRUTH_VALUES,
    add_columns,
    find_earlier_round,
    free_number,
    numbered,
    plain_name,
)
from sstc_bench.labeling.rounds.edits import Edits, respelling
from sstc_bench.labeling.rounds.stamps import GUESSES, STAMP_COLUMN, history_of
from sstc_bench.labeling.rows import History, Pile
from sstc_bench.labeling.wording import counted

logger = logging.getLogger(__name__)


class Sheet:
    """`table` holds the user's columns, and ours too once `add` has been called."""

    def __init__(self, source: str | Path | pd.DataFrame, columns: Columns) -> None:
        self.columns = columns
        self.placement: Placement | None = None
        self.path = None if isinstance(source, pd.DataFrame) else Path(source).expanduser()
        self.name = "the DataFrame" if self.path is None else str(source)
        self._whole = source if isinstance(source, pd.DataFrame) else self._read(Path(source).expanduser())
        self.earlier = find_earlier_round(self._whole)
        self._places = [place for place in range(self._whole.shape[1]) if place not in self.earlier.places.values()]
        self.table = self._whole.iloc[:, self._places].copy()
        if self.earlier.places and self.path and self.path.suffix.lower() in (".csv", ".tsv"):
            self.table = self.table.astype(object).map(unguarded).astype(object).rename(columns=unguarded)
        self.headers: dict[str, str] = {}
        """The header that each of our columns got."""
        self.label_column: int | None = None
        self._corrected: list[int] = []

    def _read(self, path: Path) -> pd.DataFrame:
        if not (path.is_file() and format_of(path) == "workbook"):
            return read_source(path, self.columns)
        columns = self.columns
        table, self.placement = read_workbook(path, columns.is_known, not columns.no_header, columns.sheet)
        return table

    def text_column(self) -> str | None:
        """Return the text column by its name, or several with commas, as --text-column takes them."""
        given = str(self.columns.text or "")
        if self.columns.no_header or ("," in given and not given.replace(",", "").strip().isdecimal()):
            return None if self.columns.no_header else given
        places = [replace(self.columns, text=part).find(self.table, "text", self.name) for part in given.split(",")]
        return ",".join(str(self.table.columns[place]) for place in places)

    def prefer_text_column(self, remembered: str | None) -> None:
        """Read the text column that a model was trained on, unless the user chose another or the file lacks it."""
        if not remembered or self.columns.text:
            return
        columns = replace(self.columns, text=remembered)
        columns.lift_nested(self.table, self.name)
        present = set(map(plain_name, self.table.columns))
        if plain_name(remembered) in present or present >= set(map(plain_name, remembered.split(","))):
            self.columns = columns
        elif plain_name(remembered) != "text":
            logger.warning(f"The model was trained on the column {remembered!r}, which {self.name} lacks.")

    def pile(self, classes: Collection[str], if_unlabelled: Literal["add", "ignore", "require"]) -> Pile:
        """Read the texts, the labels and what was typed into our columns. A missing label column may be added."""
        self.columns = self.columns.with_classes(classes)
        if (given := plain_name(self.columns.label)) in self.earlier.places and given in GUESSES:
            raise InputError(f"The column {given} holds the model's guesses, which are not labels. Choose another.")
        self.columns.lift_nested(self.table, self.name)
        rows = self._rows(if_unlabelled)
        if not any(text.strip() for text in rows.texts):
            raise InputError(f"Every text of {self.name} is empty. Check --text-column.")
        if not self.earlier.cells:
            return Pile(rows)
        history = self._history(rows.texts)
        # A spreadsheet turns 01 into 1, in all cells or only in those that were typed.
        numbers = {label for label in rows.labels if label and label.isdecimal()}
        padded = respelling(numbers, {*classes, *(label for label in numbers if label.startswith("0"))})
        rows = Rows(rows.texts, [label and padded.get(label, label) for label in rows.labels])
        self._take_edits(rows, history, classes)
        return Pile(rows, history)

    def _rows(self, if_unlabelled: str) -> Rows:
        try:
            rows = self.columns.rows(self.table, self.name)
        except NoColumnError as error:
            rows = Rows(self.columns.texts(self.table, self.name), [None] * len(self.table))
            stamps = self.earlier.stamps
            has_asked = stamps.picked.eq(True) | (stamps.audit.fillna("") != "")
            had_labels = stamps.was_open.eq(False) & stamps.text.notna() & Pile(rows).has_text
            if has_asked.any() or (if_unlabelled != "ignore" and had_labels.any()):
                raise InputError(f"{error} If you deleted it, add an empty column named label.") from None
            if if_unlabelled == "require" and not self.earlier.places:
                raise InputError(f"{error} To start with no labels, add --classes FILE or --review 30.") from None
            if if_unlabelled == "add":
                self._add_label_column()
        else:
            self.label_column = self.columns.find(self.table, "label", self.name)
        return rows

    def _add_label_column(self) -> int:
        self.label_column = self.table.shape[1]
        self.table[numbered("label", free_number(["label"], self.table.columns))] = None
        return self.label_column

    def _history(self, texts: Sequence[str]) -> History:
        stamps, cells = self.earlier.stamps, self.earlier.cells
        history = history_of(stamps, texts)
        format1.add_frame(history, stamps, texts)
        if stamps.names.isna().all():
            logger.warning("The column predicted is written anew. Without stamps, only the label column is read.")
            for name in cells.keys() & {"review", "reviewed"}:
                is_blank = cells[name].isin(BLANKS) | (cells[name].str.lower().map(TRUTH_VALUES) == "False")
                history.reviewed |= ~is_blank.to_numpy(bool)
            if "audit" in cells:
                history.problem = f"The column {STAMP_COLUMN}, which records the audit, is gone."
        return history

    def _take_edits(self, rows: Rows, history: History, classes: Collection[str]) -> None:
        """Move corrections into the label column, and other entries into columns of the user's."""
        first = 1 if self.path is None or format_of(self.path) in ("json", "parquet") else 2
        numbers = self.placement.rows if self.placement else range(first, first + len(self.table))
        edits = Edits(self.earlier, rows.labels, classes, numbers)
        if corrections := edits.corrections():
            column = self._add_label_column() if self.label_column is None else self.label_column
            cells = self.table.iloc[:, column].to_numpy(object, copy=True)
            values = self.values_of([*corrections.values(), *set(filter(None, rows.labels))])[: len(corrections)]
            for (row, name), value in zip(corrections.items(), values, strict=True):
                cells[row], rows.labels[row] = value, name
                history.reviewed[row] |= not history.audit[row]
            self.table.isetitem(column, cells)
            self._corrected = list(corrections)
            logger.warning(f"Moved {counted(len(corrections), 'correction')} into the column {self.label_header}.")
        for name, changed in edits.notes(rows.labels).items():
            header = numbered(f"{name}_notes", free_number([f"{name}_notes"], self.table.columns))
            self.table[header] = np.where(changed, self._whole.iloc[:, self.earlier.places[name]].astype(object), None)
            logger.warning(f"Moved what was typed into {counted(int(changed.sum()), 'cell')} of {name} to {header}.")

    @property
    def label_header(self) -> str:
        return "label" if self.label_column is None else str(self.table.columns[self.label_column])

    def values_of(self, classes: Sequence[str]) -> list[Any]:
        """Return each class as the label column holds it. If that holds numbers, so does a class that it lacks."""
        values = self.columns.label_values(self.table, self.name, classes)
        return values if all(isinstance(value, str) for value in values) else list(map(_as_number, values))

    def add(self, new: pd.DataFrame, pile: Pile, out: Path | None) -> None:
        """Add our columns. In a workbook, one that is no longer needed stays empty: formulas may point past it."""
        if out and self._is_copied(out):
            new = new.assign(**{name: None for name in self.earlier.places if name not in (*new, STAMP_COLUMN)})
        self.headers = add_columns(self.table, new, pile)

    def _is_copied(self, out: Path) -> bool:
        return bool(self.placement and self.placement.header and out.suffix.lower() == ".xlsx")

    def write(self, out: Path, classes: Sequence[Any], asked: np.ndarray) -> None:
        """Write the table. A workbook is set up for labelling the rows that are `asked`."""
        first = self.table.shape[1] - len(self.headers)
        ours = {name: first + offset for offset, name in enumerate(self.headers)}
        asking = [ours[name] for name in ("audit", "review") if name in ours]
        form = Form(self.label_column, list(classes), asking, np.flatnonzero(asked).tolist())
        if self.path and self.placement and self._is_copied(out):
            places = dict(enumerate(self._places)) | {ours[name]: at for name, at in self.earlier.places.items()}
            new = [column for column in range(self.table.shape[1]) if column not in places]
            if new and places.get(ours[STAMP_COLUMN]) == self._whole.shape[1] - 1:
                places[new[0]] = places.pop(ours[STAMP_COLUMN])  # so that the stamps stay last, out of the way
            changes = Changes(places, len(self._places), self._corrected)
            write_copy(self.path, self.placement, self.table, changes, form, out)
            return
        if self.path and self.placement:
            warn_of_losses(self.path, out, is_copied=False)
        write_table(self.table, out, form)


def _as_number(value: Any) -> Any:
    """Return the number or truth value that a name spells exactly, or else the name."""
    if not isinstance(value, str) or not re.fullmatch(r"True|False|-?(0|[1-9]\d{0,14})(\.\d*[1-9])?", value):
        return value
    return ast.literal_eval(value)
