"""Excel workbooks: which sheet to read, and its cells as a person sees them."""

import itertools
import logging
import re
import zipfile
import zlib
from bisect import bisect_right
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from sstc_bench.data.files import limits
from sstc_bench.data.files.header import HEADER_WITHIN, IsKnown, column_names, count_known, filled, find_header, no_rows
from sstc_bench.errors import InputError, first_line, unknown

Cells: TypeAlias = dict[int, dict[int, Any]]
"""The values of a sheet, by row number and then by column number. Empty cells and rows are left out."""
MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]+)(\d+):\1(\d+)["']""")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Placement:
    """Where a table lies in its workbook. Rows count from 1, and the table's first column is A."""

    sheet: str
    header: int
    """The header's row, or 0 if there is none."""
    rows: list[int]
    """The row of each of the table's rows."""


def read_workbook(
    path: Path, is_known: IsKnown, has_header: bool = True, sheet: str | None = None
) -> tuple[pd.DataFrame, Placement]:
    """Read the named sheet, or else the longest of those that have a column name that we know."""
    sheets = _read_sheets(path, sheet)
    title = _choose(sheets, is_known, path)
    numbers, rows = list(sheets[title]), _as_rows(sheets[title], path)
    position = find_header(rows, is_known) if has_header else -1
    if not (body := rows[position + 1 :]):
        raise no_rows(path)
    table = pd.DataFrame(body, dtype=object).set_axis(column_names(rows, position, len(body[0]), path), axis=1)
    return table, Placement(title, numbers[position] if has_header else 0, numbers[position + 1 :])


def _read_sheets(path: Path, name: str | None) -> dict[str, Cells]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_size(sum(member.file_size for member in archive.infolist()), path)
        with path.open("rb") as stream, closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            wanted = [each for each in book.worksheets if name is None or _is_named(each.title, name)]
            if name is not None and not wanted:
                raise unknown(f"sheet of {path}", name, book.sheetnames)
            return {sheet.title: _cells(sheet, path) for sheet in wanted}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, LookupError, OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not a whole Excel workbook ({first_line(error)}). Save it again.") from None


def _is_named(title: str, name: str) -> bool:
    return title.strip().casefold() == name.strip().casefold()


def _choose(sheets: dict[str, Cells], is_known: IsKnown, path: Path) -> str:
    tops = {
        title: _as_rows(dict(itertools.islice(cells.items(), HEADER_WITHIN)), path) for title, cells in sheets.items()
    }
    if not (headers := {title: top[find_header(top, is_known)] for title, top in tops.items() if top}):
        raise no_rows(path)
    best = max(headers, key=lambda title: (count_known(headers[title], is_known) > 0, len(sheets[title])))
    if len(alike := [title for title in headers if filled(headers[title]) == filled(headers[best])]) > 1:
        raise InputError(f"{path} has texts on several sheets ({', '.join(alike)}). Choose one with --sheet.")
    if others := ", ".join(repr(title) for title in headers if title != best):
        logger.warning("Reading the sheet %r of %s, not %s. --sheet chooses another.", best, path, others)
    return best


def _cells(sheet: Any, path: Path) -> Cells:
    """Return the values that a sheet holds. The size that it declares may be far too large, or too small."""
    from openpyxl.utils.escape import unescape

    def seen(value: Any) -> Any:
        return unescape(value).replace("\r\n", "\n").replace("\r", "\n") if isinstance(value, str) else value

    sheet.reset_dimensions()
    cells: Cells = {}
    size = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if not (count := len(row) - row.count(None)):
            continue
        held = itertools.islice(((column, value) for column, value in enumerate(row, 1) if value is not None), count)
        if filled(list((values := {column: seen(value) for column, value in held}).values())):
            cells[number] = values
            size += sum(len(value) for value in values.values() if isinstance(value, str))
            limits.check_size(size, path)  # a repeated text is stored only once
    _fill_merged(sheet, cells)
    return cells


def _fill_merged(sheet: Any, cells: Cells) -> None:
    """Give the value of a cell that is merged down a column to each of its rows that holds anything."""
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:  # openpyxl lists merged cells only if it builds every one of them
        ranges = MERGED.findall(source.read())
    numbers = list(cells)
    for letters, first, last in ranges:
        column = column_index_from_string(letters.decode())
        if (value := cells.get(int(first), {}).get(column)) is not None:
            for number in numbers[bisect_right(numbers, int(first)) : bisect_right(numbers, int(last))]:
                cells[number][column] = value


def _as_rows(cells: Cells, path: Path) -> list[list[Any]]:
    from openpyxl.utils import get_column_letter

    width, widest = max(((max(values), number) for number, values in cells.items()), default=(0, 0))
    if width * len(cells) > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"{path} has {len(cells):,} rows and a value as far out as {get_column_letter(width)}{widest}; "
            f"the limit is {limits.MAX_SHEET_CELLS:,} cells. Delete the columns that you do not need."
        )
    return [[values.get(column) for column in range(1, width + 1)] for values in cells.values()]
