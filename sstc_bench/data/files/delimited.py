"""CSV and TSV files, read a row at a time."""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sstc_bench.data.files.header import HEADER_WITHIN, IsKnown, count_known, filled, find_header
from sstc_bench.data.files.text import read_lines
from sstc_bench.errors import InputError

SEPARATORS = ",;\t|"
EVEN_ROWS = 0.8
"""The share of a plain text file's lines that a character must split into equally many cells to be a separator."""


def _rows(path: Path, separator: str, **dialect: Any) -> Iterator[list[str]]:
    return csv.reader(read_lines(path), delimiter=separator, **dialect)


def _separator(path: Path, is_known: IsKnown) -> str:
    """Choose the separator that gives the header the most known names, and then the most rows of its width."""
    suffix = path.suffix.lower()

    def fit(separator: str) -> tuple[int, float]:
        rows = _rows(path, separator, quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL)
        if not (top := [row for row in itertools.islice(rows, HEADER_WITHIN) if filled(row)]):
            return 0, 0
        header = top[find_header(top, is_known)]
        share = sum(len(row) == len(header) > 1 for row in top) / len(top)
        may_be_prose = suffix not in (".csv", ".tsv") and separator != "\t" and share < EVEN_ROWS
        return count_known(header, is_known), 0 if may_be_prose else share

    return max(("," if suffix == ".csv" else "\t") + SEPARATORS, key=fit)


def read_delimited(path: Path, is_known: IsKnown) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    separator = _separator(path, is_known)
    top = list(itertools.islice(_rows(path, separator), HEADER_WITHIN))
    header = top[find_header(top, is_known)] if top else []
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])  # as in `text, label`
    if separator == "\t" and not _is_quoted(path, len(header), padded):  # many TSV writers never quote
        yield from _rows(path, separator, quoting=csv.QUOTE_NONE)
        return
    done = 0
    try:
        for row in _rows(path, separator, strict=True, skipinitialspace=padded):
            done += 1
            yield row
    except csv.Error as error:
        raise InputError(
            f"Row {done + 1} of {path} has a quotation mark that is not closed or not doubled ({error}). "
            "Correct it, or export the file again."
        ) from None


def _is_quoted(path: Path, width: int, padded: bool) -> bool:
    """Return whether a TSV file uses quoting.

    It does not if its quotes fail to parse, or if a quoted cell of several lines is really whole rows between two stray
    quotation marks.
    """
    try:
        rows = _rows(path, "\t", strict=True, skipinitialspace=padded)
        spanning = [(cell.count("\t"), cell.count("\n")) for row in rows for cell in row if "\n" in cell]
    except csv.Error:
        return False
    if not spanning or not all(tabs for tabs, _ in spanning):
        return True
    widest = max(line.count("\t") + 1 for line in read_lines(path))
    return widest > width or any(tabs < (width - 1) * lines / 2 for tabs, lines in spanning)
