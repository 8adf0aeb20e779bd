"""From rows of cells to a table: find the header, and fit the other rows to it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from sstc_bench.errors import InputError

HEADER_WITHIN, CHUNK_ROWS = 30, 20_000
IsKnown = Callable[[str], bool]


def filled(row: list[Any]) -> list[str]:
    return [str(cell) for cell in row if cell is not None and str(cell).strip()]


def find_header(rows: Iterable[list[Any]], is_known: IsKnown) -> tuple[int, int]:
    """Return how many names that we know the likeliest header has, and its position.

    A title above the table is narrower than the table.
    """
    top = [filled(row) for row in itertools.islice(rows, HEADER_WITHIN)]
    usual = max(Counter(len(row) for row in top if row).items(), key=lambda item: item[::-1], default=(0, 0))[0]
    known = [len({cell for cell in row if is_known(cell)}) for row in top]
    wide = [i for i, row in enumerate(top) if len(row) >= min(usual, 2) and row]
    if named := [i for i in wide if known[i]]:
        position = max(named, key=lambda i: (min(known[i], 2), -i))
    else:
        position = next((i for i in wide if len(top[i]) > 1), wide[0] if wide else 0)
    return known[position] if top else 0, position


def as_table(rows: Iterable[list[Any]], is_known: IsKnown, path: Path, has_header: bool = True) -> pd.DataFrame:
    """Make a table of the rows under the header. Without a header, the columns are named 1, 2 and so on."""
    top = list(itertools.islice(rows := iter(rows), HEADER_WITHIN))
    position = find_header(top, is_known)[1] if has_header else -1
    numbered = enumerate(itertools.chain(top[position + 1 :], rows), position + 2)
    body = ((number, row) for number, row in numbered if filled(row))
    chunks = iter(lambda: list(itertools.islice(body, CHUNK_ROWS)), [])
    if not (first := next(chunks, [])):
        raise InputError(f"{path} has no rows of data. It needs a header row, then one text per row.")
    if has_header:
        header = ["" if cell is None else str(cell) for cell in top[position]]
    else:
        width = Counter(len(row) for _, row in first).most_common(1)[0][0]
        header = [str(number) for number in range(1, max(width, len(first[0][1])) + 1)]
    # A Python string for each cell of a long text file would take several times the file's size.
    is_long = len(first) == CHUNK_ROWS and not path.suffix.lower().startswith(".xls")
    dtype = pd.ArrowDtype(pa.string()) if is_long else object
    parts = [
        pd.DataFrame([_fitted(number, row, len(header), path) for number, row in chunk], dtype=object).astype(dtype)
        for chunk in itertools.chain([first], chunks)
    ]
    return pd.concat(parts, ignore_index=True).set_axis(header, axis=1)


def _fitted(number: int, row: list[Any], width: int, path: Path) -> list[Any]:
    if len(row) > width and filled(row[width:]):
        raise InputError(
            f"Row {number} of {path} has {len(row)} cells, but the table has {width} columns. "
            "Put quotation marks around a text that holds the separator, or name the extra column."
        )
    return row[:width] + [None] * (width - len(row))
