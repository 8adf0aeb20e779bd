"""From rows of cells to a table: find the header, and fit the other rows to it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.errors import InputError

HEADER_WITHIN = 30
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


def as_table(rows: list[list[Any]], is_known: IsKnown, path: Path, has_header: bool = True) -> pd.DataFrame:
    """Make a table of the rows under the header. Without a header, the columns are named 1, 2 and so on."""
    position = find_header(rows, is_known)[1] if has_header else -1
    body = [(number, row) for number, row in enumerate(rows[position + 1 :], position + 2) if filled(row)]
    if not body:
        raise InputError(f"{path} has no rows of data. It needs a header row, then one text per row.")
    if has_header:
        header = ["" if cell is None else str(cell) for cell in rows[position]]
    else:
        width = Counter(len(row) for _, row in body).most_common(1)[0][0]
        header = [str(number) for number in range(1, max(width, len(body[0][1])) + 1)]
    for number, row in body:
        if filled(row[len(header) :]):
            raise InputError(
                f"Row {number} of {path} has {len(row)} cells, but the table has {len(header)} columns. "
                "Put quotation marks around a text that holds the separator, or name the extra column."
            )
    cells = [row[: len(header)] + [None] * (len(header) - len(row)) for _, row in body]
    return pd.DataFrame(cells, columns=header, dtype=object)
