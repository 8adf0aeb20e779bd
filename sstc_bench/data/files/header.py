"""From rows of cells to a table: find the header, and fit the other rows to it."""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median_low
from typing import Any

import pandas as pd
import pyarrow as pa

from sstc_bench.errors import InputError
from sstc_bench.wording import counted

HEADER_WITHIN, CHUNK_ROWS = 30, 20_000
MOST_TITLE_ROWS = 10
IsKnown = Callable[[str], bool]
logger = logging.getLogger(__name__)


def filled(row: list[Any]) -> list[str]:
    return [str(cell) for cell in row if cell is not None and str(cell).strip()]


def _places(row: list[Any]) -> list[int]:
    return [place for place, cell in enumerate(row, 1) if filled([cell])]


def count_known(row: list[Any], is_known: IsKnown) -> int:
    return len(set(filter(is_known, filled(row))))


def find_header(rows: list[list[Any]], is_known: IsKnown) -> int:
    """Return the position of the header, which is usually the first full row.

    A row is full if it has several cells and reaches past the table's middle, or if it has a known column name. A note
    such as `Exported,3 March` can look full too. So a later row wins if it has no gap and more known names, and either
    is wider than all above it or holds nothing but known names.
    """
    top = {i: places for i, row in enumerate(rows[:HEADER_WITHIN]) if (places := _places(row))}
    if not top:
        return 0
    margin, width = min(each[0] for each in top.values()) - 1, median_low(each[-1] for each in top.values())
    known = {i: count_known(rows[i], is_known) for i in top}
    named = [i for i in top if known[i] and len("".join(filled(rows[i]))) > 1]  # a lone Y is an answer
    full = [i for i in top if i in named or (len(top[i]) > 1 and 2 * top[i][-1] > margin + width)]
    first = full[0] if full and list(top).index(full[0]) <= MOST_TITLE_ROWS else min(top)

    def is_better(i: int) -> bool:
        is_wider = all(top[above][-1] < top[i][-1] for above in top if above < i)
        has_gap = len(top[i]) < top[i][-1] - margin
        if has_gap or known[i] <= known[first] or not (is_wider or known[i] == len(top[i]) > 1):
            return False
        # A class may have a usual name, such as `question` or `Y`, but other rows have it too.
        others = (rows[j] for j in top if j > first and rows[j] != rows[i])
        return not any(a == b and is_known(str(a)) for row in others for a, b in zip(rows[i], row, strict=False))

    return next(filter(is_better, top), first)


def as_table(rows: Iterable[list[Any]], is_known: IsKnown, path: Path, has_header: bool = True) -> pd.DataFrame:
    """Make a table of a text file's rows. Without a header, the columns are named 1, 2 and so on."""
    top = list(itertools.islice(rows := iter(rows), HEADER_WITHIN))
    position = find_header(top, is_known) if has_header else -1
    numbered = enumerate(itertools.chain(top[position + 1 :], rows), position + 2)
    body = ((number, row) for number, row in numbered if filled(row))
    chunks = iter(lambda: list(itertools.islice(body, CHUNK_ROWS)), [])
    if not (first := next(chunks, [])):
        raise no_rows(path)
    usual = Counter(len(row) for _, row in first).most_common(1)[0][0]
    names = column_names(top, position, len(top[position]) if has_header else max(usual, len(first[0][1])), path)
    # A Python string for each cell of a long file would take several times the file's size.
    dtype = pd.ArrowDtype(pa.string()) if len(first) == CHUNK_ROWS else object
    parts = [
        pd.DataFrame([_fitted(number, row, len(names), path) for number, row in chunk], dtype=object).astype(dtype)
        for chunk in itertools.chain([first], chunks)
    ]
    return pd.concat(parts, ignore_index=True).set_axis(names, axis=1)


def no_rows(path: Path) -> InputError:
    return InputError(f"{path} has no rows of data. It needs a header row, then one text per row.")


def column_names(rows: list[list[Any]], position: int, width: int, path: Path) -> list[str]:
    """Return the names in the row at `position`, or numbers if that is -1. Say what is skipped above the header."""
    if position < 0:
        return [str(number) for number in range(1, width + 1)]
    if titles := [" ".join(cells) for row in rows[:position] if (cells := filled(row))]:
        logger.warning(
            f"Skipping {counted(len(titles), 'row')} above the header of {path}, starting with {titles[0][:60]!r}. "
            "If they are data, add a header row or give --no-header."
        )
    names = ["" if cell is None else str(cell) for cell in rows[position]]
    return names + [""] * (width - len(names))


def _fitted(number: int, row: list[Any], width: int, path: Path) -> list[Any]:
    if len(row) > width and filled(row[width:]):
        raise InputError(
            f"Row {number} of {path} has {len(row)} cells, but the table has {width} columns. "
            "Put quotation marks around a text that holds the separator, or name the extra column."
        )
    return row[:width] + [None] * (width - len(row))
