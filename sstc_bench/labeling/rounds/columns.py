"""Find the columns that an earlier round added to a table, and the cells of them that have changed. Add new ones."""

import functools
import itertools
import logging
import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sstc_bench.data.files.cells import TRUTH_VALUES, cell_text, cells_of, class_names
from sstc_bench.data.files.label_forms import LabelForm
from sstc_bench.data.files.missing import MAYBE_CLASSES, NEVER_CLASSES
from sstc_bench.errors import InputError
from sstc_bench.labeling.per_label import KINDS, in_form
from sstc_bench.labeling.rounds import format1
from sstc_bench.labeling.rounds.stamps import (
    COLUMNS,
    FIELDS,
    FLAGS,
    GUESSES,
    NUMBERS,
    STAMP_COLUMN,
    class_digest,
    make_stamps,
    read_stamps,
)
from sstc_bench.labeling.rows import Pile
from sstc_bench.wording import counted

LOOKS_STAMPED = re.compile(r"sstc\w*-\w{10,}-", re.IGNORECASE)
CONFIDENCE = r"[01]|[\d.,]{3,}(e-?\d+)?|[\d.,]+\s?%"
BLANKS = {"", *NEVER_CLASSES, *MAYBE_CLASSES} - {"?", "."}
MOST_ZEROS = 8
logger = logging.getLogger(__name__)


def plain_name(column: object) -> str:
    return re.sub(r"[\s_]+", "_", str(column).strip().casefold())


def free_number(names: Collection[str], columns: Iterable[object]) -> int:
    """Return the first number with which none of these names is taken, in any case."""
    taken = set(map(plain_name, columns))
    return next(n for n in itertools.count(1) if not any(numbered(name, n) in taken for name in names))


def numbered(name: str, number: int) -> str:
    return f"{name}_{number}" if number > 1 else name


def as_text(column: pd.Series) -> pd.Series:
    """Return a column's cells as normalised text, as class names are read, with an index from 0."""
    plain = (cell if isinstance(cell, str) or pd.api.types.is_scalar(cell) else str(cell) for cell in cells_of(column))
    places, distinct = pd.factorize(np.array([cell_text(cell, "the table") for cell in plain], object))
    return pd.Series(np.array(class_names(distinct), object)[places], dtype=object)


@functools.lru_cache(maxsize=10_000)
def is_spelling(cell: str, written: str) -> bool:
    """Return whether a cell holds the class with this digest, perhaps without its leading zeros."""
    spellings = ("0" * zeros + cell for zeros in range(MOST_ZEROS if cell.isdecimal() else 1))
    return any(class_digest(each).startswith(written) for each in spellings)


def changed_cells(name: str, cells: pd.Series, written: pd.Series) -> np.ndarray:
    """Mark the cells of one of our columns that hold something other than what was written, or could have been."""
    if name in GUESSES:  # a missing value may be a class here, which the caller knows
        pairs = zip(cells, written, strict=True)
        return np.array([bool(cell) and isinstance(was, str) and not is_spelling(cell, was) for cell, was in pairs])
    lower, is_known = cells.str.lower(), written.notna()
    if name in NUMBERS:
        number = lower.str.replace(r"[.,]0{1,2}$|[.,\s](?=\d{3}$)", "", regex=True)
        fits = number.str.isdecimal() & (~is_known | (number == written) | ((number == "0") & (written == "")))
    elif name in FLAGS:
        fits = lower.isin(TRUTH_VALUES) & (~is_known | (lower.map(TRUTH_VALUES) == written))
    else:
        fits = lower.str.fullmatch(CONFIDENCE) if name == "confidence" else lower.str.startswith("sstc")
    return (~cells.isin(BLANKS) & ~fits.astype(bool)).to_numpy(bool)


@dataclass
class EarlierRound:
    """What is left, in a table, of the columns that `label` added to it."""

    stamps: pd.DataFrame
    """A row for each of the table's, with the FIELDS of its stamp."""
    places: dict[str, int] = field(default_factory=dict)
    cells: dict[str, pd.Series] = field(default_factory=dict)
    """The cells of each of those columns, as text."""
    taken_over: dict[str, int] = field(default_factory=dict)
    """The columns that hold a person's entries and none of ours. They are the user's from now on."""

    @property
    def number(self) -> int:
        """The number in the headers of `predicted` and of the columns for each label."""
        return max((int(names[0], 36) for names in self.stamps.names.dropna().unique()), default=1)

    def changed(self, name: str, cells: pd.Series | None = None) -> np.ndarray:
        written = self.stamps.get(name, pd.Series(np.nan, self.stamps.index))
        return changed_cells(name, self.cells[name] if cells is None else cells, written)


def find_earlier_round(table: pd.DataFrame) -> EarlierRound:
    found = EarlierRound(pd.DataFrame(index=range(len(table)), columns=list(FIELDS), dtype=object))
    is_header = np.zeros(len(table), bool)  # as files have that were joined end to end

    @functools.cache
    def cells_at(place: int) -> pd.Series:
        return as_text(table.iloc[:, place]).mask(is_header, "")

    def strangeness(name: str, header: str, place: int) -> tuple[bool, int, int]:
        """Return a sort key for columns that share a name. The one that `label` most likely wrote comes first."""
        changed = cells_at(place)[found.changed(name, cells_at(place))]
        return table.columns[place] != header, changed.nunique(), len(changed)

    stamped = [place for place in range(table.shape[1]) if _holds_stamps(table.iloc[:, place])]
    if stamped:
        found.places[STAMP_COLUMN] = stamped[-1]
        cells = as_text(table.iloc[:, stamped[-1]]).str.lower()
        is_header |= cells.str.fullmatch(rf"{STAMP_COLUMN}(_\d+)?").to_numpy(bool)
        if is_header[0] and str(table.columns[stamped[-1]]).isdecimal():
            raise InputError("This file is an output of label, so its first row is a header. Leave out --no-header.")
        parts = [read_stamps(cells).astype(object), format1.read_stamps(cells).astype(object)]
        found.stamps = pd.concat(parts).reindex(found.stamps.index)
        if damaged := int((cells.str.match(LOOKS_STAMPED) & found.stamps.names.isna()).sum()):
            logger.warning(f"The column {STAMP_COLUMN} was changed in {counted(damaged, 'row')}, which count as new.")
    if found.stamps.names.notna().any():
        for name, header in _written_names(found.stamps).items():
            if places := [place for place, column in enumerate(table.columns) if plain_name(column) == header]:
                found.places[name] = (
                    min(places, key=functools.partial(strangeness, name, header)) if places[1:] else places[0]
                )
            elif name in GUESSES[:2]:
                logger.warning(f"The column {header} is gone. If you renamed it, nothing in it is read as a label.")
    else:

        def could_be(name: str, place: int) -> bool:  # someone may have typed "done" over some numbers
            cells = cells_at(place)
            numbers = cells[cells.str.isdecimal()] if name in ("review", "audit") else cells[:0]
            is_our_kind = cells[found.changed(name, cells)].nunique() <= 2 * (name in NUMBERS) and numbers.is_unique
            return is_our_kind or bool(stamped)

        found.places |= format1.unstamped_columns(list(map(plain_name, table.columns)), could_be)
    found.cells = {name: cells_at(place) for name, place in found.places.items()}
    for name in [name for name in found.places if name not in GUESSES and _is_taken_over(found, name)]:
        found.taken_over[name] = found.places.pop(name)
    return found


def _holds_stamps(column: pd.Series) -> bool:
    texts = (cell for cell in cells_of(column) if isinstance(cell, str) and cell not in BLANKS)
    return not pd.api.types.is_numeric_dtype(column) and any(map(LOOKS_STAMPED.match, itertools.islice(texts, 50)))


def _written_names(stamps: pd.DataFrame) -> dict[str, str]:
    """Return the header that each of our columns was given. Joined files may each have had other columns."""
    numbers = np.max([[int(letter, 36) for letter in names] for names in stamps.names.dropna().unique()], axis=0)
    return {name: numbered(name, number) for name, number in zip(COLUMNS, numbers, strict=True) if number}


def _is_taken_over(found: EarlierRound, name: str) -> bool:
    changed = found.changed(name)
    if name in ("review", "audit") and not (changed & (found.stamps.review == "") & (found.stamps.audit == "")).any():
        return False  # someone ticked off the rows that they were asked about
    return bool(changed.any() and found.cells[name][~changed].isin(BLANKS).all())


def header_of(name: str, number: int) -> str:
    """Return the header of one of our columns. In that of one label, the number stands before the label."""
    kind, joint, label = name.partition("_")
    return numbered(kind, number) + joint + label


def add_columns(table: pd.DataFrame, new: pd.DataFrame, pile: Pile, form: LabelForm | None = None) -> dict[str, str]:
    """Add the columns and the stamps, and return their headers. A name that the user has taken gets a number."""
    written, taken = in_form(new, form) if form else new, set(map(plain_name, table.columns))
    per_label = sorted(written.columns.difference(COLUMNS), key=lambda name: KINDS.index(name.partition("_")[0]))
    family = ("predicted", "confidence", *per_label)
    shared = next(n for n in itertools.count(1) if taken.isdisjoint(plain_name(header_of(name, n)) for name in family))
    numbers = {
        name: shared if name in family else free_number([name], table.columns) for name in COLUMNS if name in new
    }
    stamps = make_stamps({name: as_text(new[name]).tolist() for name in numbers}, numbers, pile)
    headers = {name: header_of(name, number) for name, number in (numbers | dict.fromkeys(per_label, shared)).items()}
    headers[STAMP_COLUMN] = numbered(STAMP_COLUMN, free_number([STAMP_COLUMN], table.columns))
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):  # about many columns
        for name, header in headers.items():
            table[header] = stamps if name == STAMP_COLUMN else written[name].array
    return headers
