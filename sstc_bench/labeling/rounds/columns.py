"""The columns that `label` adds to a table, and what it reads back from them in the next round.

The last column holds a stamp in each row, such as `sstc-1111110100-a17f-3f9c`. Its parts are: for each of COLUMNS, 0
if it was not written and else the number in its name; the row's history; and a digest of what was predicted.
"""

import itertools
import logging
import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sstc_bench.data.files.columns import cell_text, class_names
from sstc_bench.storage.digests import digest

PREDICTIONS = ("predicted", "confidence")
COLUMNS = (*PREDICTIONS, "unfamiliar", "suspect", "suggested", "group", "accepted", "review", "reviewed", "audit")
STAMP_COLUMN = "sstc_bench"
STAMP = rf"^sstc-(?P<names>\w{{{len(COLUMNS)}}})-(?:a(?P<audit>\d{{1,9}}))?(?P<flags>[dfr]*)-(?P<predicted>\w{{4}})$"
BOOLEAN = {"true", "false", ""}
logger = logging.getLogger(__name__)


@dataclass
class History:
    """How each row came to be asked about."""

    audit: np.ndarray
    """Its number in the audit, or 0."""
    declared: np.ndarray
    """Its label was declared to be part of a random sample."""
    frame: np.ndarray
    """It could have been drawn for the audit, or for that sample."""
    reviewed: np.ndarray
    """It was picked as hard."""
    corrections: dict[int, str] = field(default_factory=dict)
    """What someone typed over `predicted`, by row."""

    @classmethod
    def blank(cls, rows: int) -> "History":
        return cls(np.zeros(rows, int), *np.zeros((3, rows), bool))


def _cells(table: pd.DataFrame, place: int) -> list[str]:
    return [
        cell_text(cell, "the table").strip() if pd.api.types.is_scalar(cell) else "?" for cell in table.iloc[:, place]
    ]


def _digests(names: list[str]) -> list[str]:
    """Digest classes' names so that what a spreadsheet does to them changes nothing."""
    known = {name: digest(class_names([name])[0].casefold())[:4] for name in set(names)}
    return [known[name] for name in names]


def _name(column: object) -> str:
    return re.sub(r"[\s_]+", "_", str(column).strip().casefold())


def _suffix(number: int) -> str:
    return f"_{number}" if number > 1 else ""


def earlier_round(table: pd.DataFrame, is_round: bool) -> tuple[pd.DataFrame, History, bool]:
    """Return the table without the columns of an earlier round, its rows' history, and whether there was one.

    An output that asked for no labels keeps its columns, unless this command `is_round`.
    """
    for place in reversed(range(table.shape[1])):
        if any(isinstance(cell, str) and re.match(STAMP, cell.lower()) for cell in table.iloc[:, place].dropna()[:50]):
            ours, history = _read_stamps(table, place)
            dropped = {place}
            break
    else:
        ours, dropped = _unstamped_columns(table), set()
        history = _read_unstamped(table, ours)
    if is_round or {"review", "audit"} & set(ours):
        if ours and not dropped:
            logger.warning("The column predicted is written anew. A correction counts only in the label column.")
        dropped |= set(ours.values())
    return table.iloc[:, [i for i in range(table.shape[1]) if i not in dropped]], history, bool(ours)


def _read_stamps(table: pd.DataFrame, place: int) -> tuple[dict[str, int], History]:
    stamps = pd.Series(_cells(table, place)).str.lower().str.extract(STAMP)
    places = {_name(column): i for i, column in enumerate(table.columns[:place])}
    numbers = (int(letter, 36) for letter in stamps.names.mode()[0])
    names = {name: name + _suffix(number) for name, number in zip(COLUMNS, numbers, strict=True) if number}
    places = {_name(column): i for i, column in enumerate(table.columns)} | places  # a namesake added later is not ours
    ours = {name: places[written] for name, written in names.items() if written in places}
    declared, frame, reviewed = (np.array([flag in each for each in stamps["flags"].fillna("")]) for flag in "dfr")
    history = History(stamps.audit.fillna("0").to_numpy().astype(int), declared, frame, reviewed)
    if "predicted" in ours:
        typed = class_names(_cells(table, ours["predicted"]))
        changed = stamps.predicted.notna() & (stamps.predicted != _digests(typed))
        history.corrections = {int(row): typed[row] for row in np.flatnonzero(changed) if typed[row]}
    return ours, history


def _unstamped_columns(table: pd.DataFrame) -> dict[str, int]:
    """Find a round that has no stamps, as version 0.2 wrote it: a run of our names, each over our kind of cells."""
    names = [re.sub(r"_\d+$", "", _name(column)) for column in table.columns]
    for start in reversed([i for i, name in enumerate(names) if name == "predicted"]):
        ours: dict[str, int] = {}
        for place, name in enumerate(names[start:], start):
            if name not in COLUMNS or name in ours or not _holds_our_cells(name, _cells(table, place)):
                break
            ours[name] = place
        if set(COLUMNS[:4]) <= set(ours):
            return ours
    return {}


def _holds_our_cells(name: str, cells: list[str]) -> bool:
    filled = [cell.lower() for cell in cells if cell]
    if name == "confidence":
        return all(re.fullmatch(r"[01]([.,]\d*)?|[\d.,]+%", cell) for cell in filled)
    if name in ("unfamiliar", "suspect", "accepted", "reviewed"):
        return bool(filled) and set(filled) <= BOOLEAN
    if name in ("review", "audit"):  # each number once; someone may have typed "done" over some
        numbers = [cell for cell in filled if re.fullmatch(r"\d+(\.0)?", cell)]
        return len(set(numbers)) == len(numbers) and len(set(filled) - set(numbers)) <= 2
    return True


def _read_unstamped(table: pd.DataFrame, ours: dict[str, int]) -> History:
    history = History.blank(len(table))
    for name in {"review", "reviewed"} & set(ours):
        history.reviewed |= [cell.lower() not in ("", "false") for cell in _cells(table, ours[name])]
    if "audit" in ours:
        cells = pd.Series(_cells(table, ours["audit"]))
        history.audit = pd.to_numeric(cells, errors="coerce").fillna(1).where(cells != "", 0).to_numpy().astype(int)
        history.frame[:] = True
    return history


def add_columns(table: pd.DataFrame, new: pd.DataFrame, history: History) -> None:
    """Add the columns and the stamps. If a name is taken, in any case, the new column is `predicted_2` or the like."""
    taken = set(map(_name, table.columns))

    def free_number(names: Collection[str]) -> int:
        return next(n for n in itertools.count(1) if not any(name + _suffix(n) in taken for name in names))

    numbers = {name: free_number(PREDICTIONS if name in PREDICTIONS else [name]) for name in COLUMNS if name in new}
    for name, number in numbers.items():
        table[name + _suffix(number)] = new[name].array
    written = "".join(np.base_repr(min(35, numbers.get(name, 0)), 36).lower() for name in COLUMNS)
    predicted = _digests([cell_text(cell, "the table") for cell in new.predicted])
    rows = zip(history.audit, history.declared, history.frame, history.reviewed, predicted, strict=True)
    table[STAMP_COLUMN + _suffix(free_number([STAMP_COLUMN]))] = [
        f"sstc-{written}-{f'a{audit}' if audit else ''}{'d' if d else ''}{'f' if f else ''}{'r' if r else ''}-{check}"
        for audit, d, f, r, check in rows
    ]
