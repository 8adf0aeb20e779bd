"""CSV and TSV files, read a row at a time."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sstc_bench.data.files.header import HEADER_WITHIN, IsKnown, filled, find_header
from sstc_bench.data.files.text import read_lines
from sstc_bench.errors import InputError

SEPARATORS = ",;\t|"


def _rows(path: Path, separator: str, **dialect: Any) -> Iterator[list[str]]:
    return csv.reader(read_lines(path), delimiter=separator, **dialect)


def read_delimited(path: Path, is_known: IsKnown) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)

    def fit(separator: str) -> tuple[int, float]:
        """Return the known names in the header, and the share of rows that have its width."""
        rows = _rows(path, separator, quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL)
        top = [row for row in itertools.islice(rows, HEADER_WITHIN) if filled(row)]
        known, position = find_header(top, is_known)
        widths = Counter(map(len, top[position:]))
        return known, widths[len(top[position])] / widths.total() if top and len(top[position]) > 1 else 0

    separator = max(("," if path.suffix.lower() == ".csv" else "\t") + SEPARATORS, key=fit)
    top = list(itertools.islice(_rows(path, separator), HEADER_WITHIN))
    header = top[find_header(top, is_known)[1]] if top else []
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
    """Return False if a TSV's quoting fails, or a quoted cell of several lines is whole rows between stray marks."""
    try:
        rows = _rows(path, "\t", strict=True, skipinitialspace=padded)
        spanning = [(cell.count("\t"), cell.count("\n")) for row in rows for cell in row if "\n" in cell]
    except csv.Error:
        return False
    if not spanning or not all(tabs for tabs, _ in spanning):
        return True
    widest = max(line.count("\t") + 1 for line in read_lines(path))
    return widest > width or any(tabs < (width - 1) * lines / 2 for tabs, lines in spanning)
