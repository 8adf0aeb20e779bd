"""Interpret a person's edits to the columns that `label` added.

An edit is used as a label, or kept as a note, or the command stops; it is never dropped. A changed prediction becomes a
label only if it was changed by itself. If all the cells of a class changed alike, that is a rename.
"""

import logging
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from sstc_bench.data.audit import same_spelling
from sstc_bench.data.files.cells import TRUTH_VALUES
from sstc_bench.errors import InputError
from sstc_bench.labeling.rounds.columns import BLANKS, EarlierRound, is_spelling
from sstc_bench.labeling.rounds.stamps import GUESSES, STAMP_COLUMN
from sstc_bench.wording import counted, listed

FEWEST_FOR_RENAME = 5
"""The fewest changed cells that count as a rename. With fewer, a person may well have corrected each one."""
FEWEST_IN_BULK, FEWEST_PASTED = 10, 50
logger = logging.getLogger(__name__)


def respelling(names: Collection[str], classes: Collection[str]) -> dict[str, str]:
    """Map each name to the class that it matches, ignoring case, spacing and leading zeros."""
    padded = {name.lstrip("0"): name for name in sorted(classes, reverse=True) if name.isdecimal()}
    numbers = {name: padded[name.lstrip("0")] for name in names if name.isdecimal() and name.lstrip("0") in padded}
    return numbers | same_spelling(names, classes)


class Edits:
    """The changes to an earlier round's columns. `rows` are the numbers by which the user knows the rows."""

    def __init__(
        self, earlier: EarlierRound, labels: Sequence[str | None], classes: Collection[str], rows: Sequence[int]
    ) -> None:
        self.earlier, self.rows = earlier, rows
        self.labels = pd.Series([label or "" for label in labels], dtype=object)
        self.classes = {*classes, *filter(None, labels)}
        absent = BLANKS - self.classes
        self.guesses = {
            name: cells.mask(cells.isin(absent), "") for name, cells in earlier.cells.items() if name in GUESSES
        }
        self.changed = {name: earlier.changed(name, cells) for name, cells in self.guesses.items()}

    def corrections(self) -> dict[int, str]:
        """Return the class that was typed into each unlabelled row's predicted, final or suggested."""
        self._refuse_pasted_guesses()
        self._refuse_unstamped_entries()
        renames = {pair for name in GUESSES[:2] if name in self.guesses for pair in self._renames(name)}
        found: dict[int, str] = {}
        for name, cells in self.guesses.items():
            pairs = zip(self.earlier.stamps[name], cells, strict=True)
            is_renamed = np.array([(str(written)[:4], cell) in renames for written, cell in pairs])
            typed = cells[(self.changed[name] & ~is_renamed) | self._typed_suggestions(name)]
            if not len(typed):
                continue
            classes = self._classes_of(typed)
            if len(new := typed[classes == ""]):
                raise self._stop(name, new, "a class that no row is labelled with")
            known = pd.Series([self.labels[row] or found.get(row, "") for row in typed.index], typed.index, object)
            if len(against := typed[(known != "") & (known != classes)]):
                raise self._stop(name, against, "another class than the same row has elsewhere")
            if name != "suggested" and (known == "").sum() > max(FEWEST_PASTED, 0.6 * (self.labels == "").sum()):
                raise self._stop(name, typed, "changes to most rows, as after sorting it alone")
            found |= classes[known == ""].to_dict()
        return found

    def notes(self, labels: Sequence[str | None]) -> dict[str, np.ndarray]:
        """Mark the entries in our other columns. Stop at one that may be meant as a label."""
        given, notes = pd.Series([label or "" for label in labels], dtype=object), {}
        for name in [name for name in self.earlier.cells if name not in GUESSES]:
            if not len(typed := self.earlier.cells[name][changed := self.earlier.changed(name)]):
                continue
            classes, own = self._classes_of(typed), given[changed]
            is_answer = name in ("review", "audit") and (own == "") & (self.earlier.stamps[name][changed] != "")
            if len(meant := typed[((classes != "") & (classes != own)) | is_answer]):
                raise self._stop(name, meant, "entries that may be meant as labels")
            if name in self.earlier.places:
                notes[name] = changed
        return notes

    def _classes_of(self, cells: pd.Series) -> pd.Series:
        """Return the class that each cell names, or "" for none."""
        spelling = respelling(set(cells), self.classes)
        return pd.Series([spelling.get(cell, "") for cell in cells], cells.index, object)

    def _stop(self, column: str, cells: pd.Series, what: str) -> InputError:
        shown = listed([f"{cell[:30]!r} in row {self.rows[row]:,}" for row, cell in cells.items()])
        return InputError(
            f"The column {column} has {what}: {shown}. Put each label into the label column, and anything else into a "
            f"column of your own. Then empty those cells of {column}."
        )

    def _renames(self, name: str) -> list[tuple[str, str]]:
        """Return each class whose cells all changed alike: the hash of its old name, and its new name."""
        if not self.changed[name].any():
            return []
        cells, renames = self.guesses[name], []
        filled = pd.DataFrame({"cell": cells, "changed": self.changed[name], "label": self.labels})[cells != ""]
        written = self.earlier.stamps[name]
        for digest, group in filled[written[filled.index].isin(written[self.changed[name]])].groupby(written):
            if is_spelling("", digest := str(digest)):
                continue
            new, unlabelled = group.cell[group.changed].mode()[0], group[group.label == ""]
            count, alike = (
                int((group.cell == new).sum()),
                unlabelled.cell[unlabelled.changed & (unlabelled.cell == new)],
            )
            runs_through = group.changed.all() and 2 * count > len(group)
            is_labelled = any(is_spelling(label, digest) for label in set(self.labels))
            is_guessed = any(is_spelling(cell, digest) for other in self.guesses.values() for cell in set(other))
            went_along = (group.label == new).any() or not (is_guessed or new in self.classes)
            if runs_through and (count >= FEWEST_FOR_RENAME or (went_along and not is_labelled)):
                renames.append((digest[:4], new))
                if is_labelled or new not in self.classes:
                    logger.warning(
                        f"A whole class now reads {new!r} in the column {name}, so those cells are not labels. "
                        "To rename or merge a class, change it in the label column and in --classes."
                    )
            elif (runs_through and len(alike) and (len(alike) > 1 or not (is_labelled or is_guessed))) or (
                len(alike) > len(unlabelled) / 2 and len(alike) >= min(FEWEST_IN_BULK, max(3, len(unlabelled)))
            ):
                raise self._stop(name, alike, "one change in most cells of a class, which may be a rename or labels")
        return renames

    def _typed_suggestions(self, name: str) -> np.ndarray:
        """Mark what a person typed in `suggested`, in rows with no stamp.

        `label` writes there only beside a suspect label.
        """
        if name != "suggested":
            return np.zeros(len(self.labels), bool)
        suspect = self.earlier.cells.get("suspect")
        is_ours = self.labels != "" if suspect is None else suspect.str.lower().map(TRUTH_VALUES) == "True"
        return (self.earlier.stamps[name].isna() & (self.guesses[name] != "") & ~is_ours).to_numpy(bool)

    def _refuse_unstamped_entries(self) -> None:
        """Stop if a row with no stamp and no label holds a class, and it is unclear whether a person typed it."""
        blank = pd.Series("", self.labels.index, object)
        predicted, final = (self.guesses.get(name, blank) for name in GUESSES[:2])
        has_no_confidence = self.earlier.cells.get("confidence", blank).isin(BLANKS)
        is_unclear = has_no_confidence | ((predicted != final) & (predicted != "") & (final != ""))
        for name, cells in (("final", final), ("predicted", predicted)):
            if len(typed := cells[self.earlier.stamps.names.isna() & (self.labels == "") & (cells != "") & is_unclear]):
                raise self._stop(name, typed, f"classes in rows that lack their {STAMP_COLUMN}")

    def _refuse_pasted_guesses(self) -> None:
        """Stop if the guesses of all rows that nobody asked about, or of all accepted rows, are now their labels."""
        stamps = self.earlier.stamps
        unasked = stamps.was_open.eq(True) & ~stamps.picked.eq(True) & (stamps.audit == "")
        for rows in (unasked, unasked & (stamps.accepted == "True")):
            pairs = zip(self.labels[rows], stamps.predicted[rows], strict=True)
            if rows.sum() >= FEWEST_PASTED and all(label and is_spelling(label, written) for label, written in pairs):
                raise InputError(
                    f"In {counted(int(rows.sum()), 'row')} that had no label, the label now equals the prediction, as "
                    "if the predictions were pasted in. Empty those labels; the column final already joins the two. "
                    f"If a person checked every one, delete the column {STAMP_COLUMN} instead."
                )
