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
UNCOMPUTED = re.compile(
    rb"""<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*>\s*<f(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v ?/>|<v></v>)?\s*</c>"""
)
"""A formula with no stored result, as libraries save them. One whose result is an empty text has the type `str`."""
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Placement:
    """Where a table lies in its workbook. Rows count from 1, and the table's first column is A."""

    sheet: str
    header: int
    """The header's row, or 0 if there is none."""
    rows: list[int]
    """The row of each of the table's rows."""


@dataclass(frozen=True)
class Sheet:
    cells: Cells
    uncomputed: list[tuple[str, int]]
    """The column's letters and the row of each formula that has no stored result."""


def read_workbook(
    path: Path, is_known: IsKnown, has_header: bool = True, sheet: str | None = None
) -> tuple[pd.DataFrame, Placement]:
    """Read the named sheet, or else the longest visible one of those that have a column name that we know."""
    from openpyxl.utils import column_index_from_string

    sheets = _read_sheets(path, sheet)
    title = _choose({title: each.cells for title, each in sheets.items()}, is_known, path)
    numbers, rows = list(sheets[title].cells), _as_rows(sheets[title].cells, path)
    position = find_header(rows, is_known) if has_header else -1
    if not (body := rows[position + 1 :]):
        raise no_rows(path)
    table = pd.DataFrame(body, dtype=object).set_axis(column_names(rows, position, len(body[0]), path), axis=1)
    placement = Placement(title, numbers[position] if has_header else 0, numbers[position + 1 :])
    for letters, row in sheets[title].uncomputed:
        if row > placement.header and (column := column_index_from_string(letters)) <= table.shape[1]:
            table.attrs.setdefault("uncomputed", {}).setdefault(table.columns[column - 1], f"{letters}{row}")
    return table, placement


def check_computed(table: pd.DataFrame, column: str, source: str) -> None:
    """Stop if a column that is about to be read has a formula with no stored result, which would pass for a blank."""
    if cell := table.attrs.get("uncomputed", {}).get(column):
        raise InputError(
            f"In {source}, the column {column!r} has formulas with no stored result, such as {cell}. "
            "Open the workbook in a spreadsheet program, and save it."
        )


def _read_sheets(path: Path, name: str | None) -> dict[str, Sheet]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_size(sum(member.file_size for member in archive.infolist()), path)
        with path.open("rb") as stream, closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            wanted = [each for each in book.worksheets if _is_wanted(each, name)]
            if name is not None and not wanted:
                raise unknown(f"sheet of {path}", name, book.sheetnames)
            return {sheet.title: _read_sheet(sheet, path) for sheet in wanted}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, LookupError, OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not a whole Excel workbook ({first_line(error)}). Save it again.") from None


def _is_wanted(sheet: Any, name: str | None) -> bool:
    if name is None:
        return sheet.sheet_state == "visible"
    return sheet.title.strip().casefold() == name.strip().casefold()


def _read_sheet(sheet: Any, path: Path) -> Sheet:
    cells = _cells(sheet, path)
    with sheet._get_source() as source:  # openpyxl lists merged cells only if it builds every one of them
        markup = source.read()
    _fill_merged(cells, MERGED.findall(markup))
    return Sheet(cells, [(letters.decode(), int(row)) for letters, row in UNCOMPUTED.findall(markup)])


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
    return cells


def _fill_merged(cells: Cells, ranges: list[tuple[bytes, bytes, bytes]]) -> None:
    """Give the value of a cell that is merged down a column to each of its rows that holds anything."""
    from openpyxl.utils import column_index_from_string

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
