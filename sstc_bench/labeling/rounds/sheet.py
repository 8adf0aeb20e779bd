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
from sstc_bench.data.files.cells import TRUTH_VALUES
from sstc_bench.data.files.columns import Columns, NoColumnError
from sstc_bench.data.files.folders import read_source
from sstc_bench.data.files.formats import format_of
from sstc_bench.data.files.formulas import unguarded
from sstc_bench.data.files.label_forms import LabelForm, form_of
from sstc_bench.data.files.workbook_copy import Changes, warn_of_losses, write_copy
from sstc_bench.data.files.workbooks import Placement, read_workbook
from sstc_bench.data.files.worksheet import Form
from sstc_bench.data.files.write import write_table
from sstc_bench.errors import InputError
from sstc_bench.labeling.per_label import KINDS
from sstc_bench.labeling.rounds import format1
from sstc_bench.labeling.rounds.code_edits import CodeEdits
from sstc_bench.labeling.rounds.columns import (
    BLANKS,
    add_columns,
    as_text,
    find_earlier_round,
    free_number,
    header_of,
    numbered,
    plain_name,
)
from sstc_bench.labeling.rounds.edits import Edits, respelling
from sstc_bench.labeling.rounds.stamps import GUESSES, STAMP_COLUMN, history_of
from sstc_bench.labeling.rows import History, Pile
from sstc_bench.targets import NONE, Codes, all_codes, codes_of, renamed
from sstc_bench.wording import counted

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
        self.label_columns: list[int] = []
        self.form: LabelForm | None = None
        """How the label columns hold several labels per text, if they do."""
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

    def prefer_form(self, form: LabelForm | None) -> None:
        """Read the labels as a model's training file held them, unless the user said otherwise."""
        self.columns = replace(self.columns, form=form)
        if form and not self.columns.label and set(form.columns) & set(map(str, self.table.columns)):
            places = [str(at) for at, name in enumerate(self.table.columns, 1) if str(name) in form.columns]
            names = [name for name in form.columns if name in self.table.columns]
            self.columns = replace(self.columns, label=",".join(places if "," in "".join(names) else names))

    def pile(self, classes: Collection[str], if_unlabelled: Literal["add", "ignore", "require"]) -> Pile:
        """Read the texts, the labels and what was typed into our columns. A missing label column may be added."""
        self.columns = self.columns.with_classes(classes)
        for given in map(plain_name, str(self.columns.label).split(",")):
            if (
                kind := given.partition("_")[0] if "," in str(self.columns.label) else given
            ) in GUESSES and kind in self.earlier.places:
                raise InputError(f"The column {given} holds the model's guesses, which are not labels. Choose another.")
        self.columns.lift_nested(self.table, self.name)
        rows = self._rows(if_unlabelled)
        if not any(text.strip() for text in rows.texts):
            raise InputError(f"Every text of {self.name} is empty. Check --text-column.")
        if not self.earlier.cells:
            return Pile(rows)
        history = self._history(rows.texts)
        # A spreadsheet turns 01 into 1, in all cells or only in those that were typed.
        numbers = {label for label in all_codes(rows.labels) if label.isdecimal()}
        padded = respelling(numbers, {*classes, *(label for label in numbers if label.startswith("0"))})
        rows = Rows(rows.texts, [renamed(label, padded) for label in rows.labels])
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
            self.form = form_of([pd.Series(dtype=object)], self.columns.separator, self.name) or self.columns.form
            if if_unlabelled == "add":
                self._add_label_columns()
        else:
            self.label_columns = self.columns.label_places(self.table, self.name)
            self.form = self.columns.label_form(self.columns.label_columns(self.table, self.name), self.name)
        return rows

    def _add_label_columns(self) -> None:
        names = (self.form and self.form.columns) or [numbered("label", free_number(["label"], self.table.columns))]
        self.label_columns = list(range(self.table.shape[1], self.table.shape[1] + len(names)))
        self.table[list(names)] = None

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
        if self.form:
            edits = self._take_per_label_columns(CodeEdits(self.earlier, rows.labels, classes, numbers, self.form))
        else:
            edits = Edits(self.earlier, rows.labels, classes, numbers)
        if corrections := edits.corrections():
            self._write_labels(corrections, set(filter(None, rows.labels)))
            for row, name in corrections.items():
                rows.labels[row] = name
                history.reviewed[row] |= not history.audit[row]
            logger.warning(f"Moved {counted(len(corrections), 'correction')} into {self.label_place}.")
        for name, changed in edits.notes(rows.labels).items():
            header = numbered(f"{name}_notes", free_number([f"{name}_notes"], self.table.columns))
            self.table[header] = np.where(changed, self._whole.iloc[:, self.earlier.places[name]].astype(object), None)
            logger.warning(f"Moved what was typed into {counted(int(changed.sum()), 'cell')} of {name} to {header}.")

    def _take_per_label_columns(self, edits: CodeEdits) -> Edits:
        """Take the columns that were written for each label out of the user's table, unless one was changed."""
        place_of = {str(name): at for at, name in enumerate(self.table.columns[: len(self._places)])}
        names = {
            (kind, code): header_of(f"{kind}_{code}", self.earlier.number)
            for kind in KINDS
            for code in edits.known_codes
        }
        ours = {
            key: place_of[header]
            for key, header in sorted(names.items())
            if header in place_of and (key[0] == KINDS[-1] or edits.form.columns)
        }
        edits.check_columns({key: as_text(self.table.iloc[:, at]).rename(names[key]) for key, at in ours.items()})
        self.earlier.places |= {"_".join(key): self._places[at] for key, at in ours.items()}
        kept = [at for at in range(self.table.shape[1]) if at not in ours.values()]
        self._places = [self._places[at] for at in kept if at < len(self._places)]
        self.table, self.label_columns = self.table.iloc[:, kept].copy(), list(map(kept.index, self.label_columns))
        return edits

    def _write_labels(self, corrections: dict[int, str], others: set[str]) -> None:
        if not self.label_columns:
            self._add_label_columns()
        if self.form:
            values = [self.form.label_cells(Codes.of(codes_of(label))) for label in corrections.values()]
        else:
            values = [[value] for value in self.values_of([*corrections.values(), *others])[: len(corrections)]]
        for at, column in enumerate(self.label_columns):
            cells = self.table.iloc[:, column].to_numpy(object, copy=True)
            for row, own in zip(corrections, values, strict=True):
                cells[row] = own[at]
            self.table.isetitem(column, cells)
        self._corrected = list(corrections)

    @property
    def label_place(self) -> str:
        """Where the labels are, in words."""
        first, *others = [str(self.table.columns[at]) for at in self.label_columns] or ["label"]
        return f"the columns {first} to {others[-1]}" if others else f"the column {first}"

    def values_of(self, classes: Sequence[str]) -> list[Any]:
        """Return each class as the label column holds it. If that holds numbers, so does a class that it lacks."""
        if self.form:
            return list(classes)
        values = self.columns.label_values(self.table, self.name, classes)
        return values if all(isinstance(value, str) for value in values) else list(map(_as_number, values))

    def add(self, new: pd.DataFrame, pile: Pile, out: Path | None) -> None:
        """Add our columns. In a workbook, one that is no longer needed stays empty: formulas may point past it."""
        if out and self._is_copied(out):
            new = new.assign(**{name: None for name in self.earlier.places if name not in (*new, STAMP_COLUMN)})
        self.headers = add_columns(self.table, new, pile, self.form)

    def _is_copied(self, out: Path) -> bool:
        return bool(self.placement and self.placement.header and out.suffix.lower() == ".xlsx")

    def write(self, out: Path, classes: Sequence[Any], asked: np.ndarray) -> None:
        """Write the table. A workbook is set up for labelling the rows that are `asked`."""
        first = self.table.shape[1] - len(self.headers)
        ours = {name: first + offset for offset, name in enumerate(self.headers)}
        asking = [ours[name] for name in ("audit", "review") if name in ours]
        offered = list(classes) if not self.form else [] if self.form.columns else [*classes, NONE]
        form = Form(self.label_columns, offered, asking, np.flatnonzero(asked).tolist())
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
