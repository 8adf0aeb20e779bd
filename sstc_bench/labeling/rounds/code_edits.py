"""Interpret a person's edits to the columns that `label` added, where a cell holds several labels.

Renaming a label changes every cell that holds it, and those cells may hold other labels too. To tell a rename from a
correction, a changed cell is compared with its twin: in an unlabelled row, `predicted` and `final` were written with
the same value.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sstc_bench.data.files.cells import TRUTH_VALUES
from sstc_bench.data.files.label_forms import LabelForm
from sstc_bench.errors import InputError
from sstc_bench.labeling.rounds.columns import BLANKS, EarlierRound, is_spelling
from sstc_bench.labeling.rounds.edits import FEWEST_IN_BULK, Edits, respelling
from sstc_bench.labeling.rounds.stamps import GUESSES
from sstc_bench.targets import NONE, Codes, all_codes, codes_of
from sstc_bench.wording import listed

PROBABILITY = r"0?[.,]\d+|[\d.,]+\s?%"


class CodeEdits(Edits):
    def __init__(
        self,
        earlier: EarlierRound,
        labels: Sequence[str | None],
        classes: Collection[str],
        rows: Sequence[int],
        form: LabelForm,
    ) -> None:
        self.form, self.codes = form, {*classes, *all_codes(labels)}
        cells = {name: self._parsed(cells) if name in GUESSES else cells for name, cells in earlier.cells.items()}
        super().__init__(replace(earlier, cells=cells), labels, self.codes, rows)

    @property
    def known_codes(self) -> set[str]:
        """Every label that the file names, in any column."""
        return (
            self.codes | set(self.form.columns) | all_codes(cell for cells in self.guesses.values() for cell in cells)
        )

    def _parsed(self, cells: pd.Series) -> pd.Series:
        """Return each cell as `Codes`, spelt as the labels are, or "" for a blank."""
        parts = {cell: self.form.parts(cell, "the table") for cell in set(cells) - (BLANKS - {"None", *self.codes})}
        spelling = respelling({part for own in parts.values() for part in own}, self.codes)
        found = {cell: self.form.codes(spelling.get(part, part) for part in own) for cell, own in parts.items() if own}
        return pd.Series([cell if isinstance(cell, Codes) else found.get(cell, "") for cell in cells], cells.index, "O")

    def _classes_of(self, cells: pd.Series) -> pd.Series:
        known = [cell if self.codes.issuperset(codes_of(cell)) else "" for cell in self._parsed(cells)]
        return pd.Series(known, cells.index, object)

    def _renames(self, name: str) -> list[tuple[str, str]]:
        """Return the cells that changed only through a rename: the hash of what was written, and the new labels."""
        if not self.changed[name].any():
            return []
        cells, other = self.guesses[name], "final" if name == "predicted" else "predicted"
        twins = self.guesses.get(other, pd.Series("", cells.index, object))
        is_open, renamed = (self.labels == "").to_numpy(bool), self._renamed_codes()
        has_twin = (twins != "").to_numpy(bool) & ~self.changed.get(other, False)
        is_renamed = _holding(cells, renamed) & ~(is_open & (twins != "") & (twins != cells)).to_numpy(bool)
        if len(unclear := cells[self.changed[name] & is_open & ~has_twin & ~is_renamed]):
            raise self._stop(name, unclear, f"changes that may be labels or a merge of two, as {other} changed too")

        holders = defaultdict(list)
        for row in np.flatnonzero(is_open & has_twin):
            for code in codes_of(twins[row]) or [NONE]:
                holders[code].append(row)
        for code, rows in holders.items():
            count = self.changed[name][rows].sum()
            if count == len(rows) > 1 or count >= max(FEWEST_IN_BULK, len(rows) / 2):
                typed = cells[rows][self.changed[name][rows]]
                raise self._stop(
                    name, typed, f"changes in most cells that had {code!r}, which may be a rename or labels"
                )

        pairs = list(zip(self.earlier.stamps[name][is_renamed], cells[is_renamed], strict=True))
        if (suggested := self.guesses.get("suggested")) is not None:
            rows = _holding(suggested, renamed) & ~is_open
            pairs += zip(self.earlier.stamps.suggested[rows], suggested[rows], strict=True)
        return [(str(written)[:4], cell) for written, cell in pairs]

    def _renamed_codes(self) -> set[str]:
        """Return the new names of renamed labels.

        `label` never wrote them, and they are now in both the label column and `final`.
        """
        if "final" not in self.guesses:
            return set()
        written = all_codes(cell for name, cells in self.guesses.items() for cell in cells[~self.changed[name]])
        went_along = (
            self.changed["final"] & (self.guesses["final"] == self.labels) & self.earlier.stamps.was_open.eq(False)
        )
        return all_codes(self.labels[went_along]) - written

    def check_columns(self, columns: dict[tuple[str, str], pd.Series]) -> None:
        """Refuse an edit in a per-label column, such as `predicted_billing`.

        It would not say whether the other labels apply.
        """
        for (kind, _), cells in columns.items():
            if kind == "probability":
                self._refuse(cells, ~cells.str.fullmatch(PROBABILITY).to_numpy(bool))
        for kind in GUESSES[:2]:
            if not (own := {code: cells for (each, code), cells in columns.items() if each == kind}):
                continue
            ticks = {code: cells.str.lower().map(TRUTH_VALUES).to_numpy(object) for code, cells in own.items()}
            names, table = np.array(list(own), object), np.column_stack(list(ticks.values()))
            pairs = zip(table == "True", self.earlier.stamps[kind], strict=True)
            is_ours = np.array([isinstance(was, str) and is_spelling(Codes.of(names[row]), was) for row, was in pairs])
            joined = self.guesses.get(kind, pd.Series("", self.labels.index, object))
            for code, cells in own.items():
                fits = [
                    ticks[code] == np.where(_holding(each, {code}), "True", "False") for each in (joined, self.labels)
                ]
                is_label = fits[1] & (self.labels != "").to_numpy(bool)
                self._refuse(
                    cells, pd.isna(ticks[code]) | ~(is_ours | is_label | (fits[0] & (joined != "").to_numpy(bool)))
                )

    def _refuse(self, cells: pd.Series, is_strange: np.ndarray) -> None:
        if len(typed := cells[is_strange & ~cells.isin([*BLANKS, cells.name]).to_numpy(bool)]):
            shown = listed([f"{cell[:30]!r} in row {self.rows[row]:,}" for row, cell in typed.items()])
            raise InputError(
                f"The column {cells.name} was changed: {shown}. Give such a row all its labels where the other labels "
                f"are, and put anything else into a column of your own. Then empty those cells of {cells.name}."
            )


def _holding(cells: pd.Series, codes: set[str]) -> np.ndarray:
    return np.array([not codes.isdisjoint(codes_of(cell)) for cell in cells], bool)
