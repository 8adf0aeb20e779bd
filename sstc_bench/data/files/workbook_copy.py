"""Write a user's workbook back as it was, with columns added to one of its sheets."""

import functools
import io
import itertools
import logging
import re
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import openpyxl
import pandas as pd
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.datetime import to_excel
from openpyxl.worksheet.table import TableColumn

from sstc_bench.data.files.workbooks import Placement
from sstc_bench.data.files.worksheet import Form, set_up, set_value, set_widths
from sstc_bench.data.files.write import plain_columns
from sstc_bench.storage.writing import atomic

NOT_KEPT = {
    "xl/charts/": "the exact look of charts",
    "xl/vbaProject": "macros",
    "xl/slicers/": "slicers",
    "xl/timelines/": "timelines",
    "xl/threadedComments/": "threads of comments, which become notes",
    "xl/ctrlProps/": "buttons and other controls",
    "xl/activeX/": "buttons and other controls",
    "xl/embeddings/": "embedded files",
    "xl/connections": "data connections",
    "xl/richData/": "pictures in cells",
    "xl/metadata": "the spilling of array formulas",
}
"""The parts of a workbook that openpyxl drops or redraws."""
EMPTY_FORMULA = re.compile(r'<c r="(\w+)"([^>]*)>(<f[^>]*/>|<f[^>]*>[^<]*</f>)<v ?(?:/>|></v>)')
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Changes:
    """How a table differs from the one that was read from the workbook."""

    places: dict[int, int]
    """For each of the table's columns that the sheet already had: its position there, from 0."""
    unchanged: int
    """How many columns, from the first, are left alone."""
    corrected: list[int]
    """The rows whose label was corrected, and so is written although its column is left alone."""


def write_copy(
    source: Path, placement: Placement, table: pd.DataFrame, changes: Changes, form: Form, out: Path
) -> None:
    with source.open("rb") as stream, warnings.catch_warnings(record=True, action="always") as caught:
        book = openpyxl.load_workbook(stream, rich_text=True)
    sheet, rows = book[placement.sheet], [placement.header, *placement.rows]
    # Asking the sheet for its size would count cells that hold only a format, however far out.
    width = max(column for (_, column), cell in sheet._cells.items() if cell.value is not None)
    free = itertools.count(max(width, max(changes.places.values()) + 1) + 1)
    numbers = [changes.places[at] + 1 if at in changes.places else next(free) for at in range(table.shape[1])]
    written = dict(zip(numbers[changes.unchanged :], plain_columns(table.iloc[:, changes.unchanged :]), strict=True))
    for number, values in written.items():
        _write(sheet, number, zip(rows, values, strict=True))
        if number > width:
            sheet.cell(placement.header, number)._style = copy(sheet.cell(placement.header, numbers[0])._style)
    for column in form.labels:
        labels = plain_columns(table.iloc[:, [column]])[0][1:]
        _write(sheet, numbers[column], ((placement.rows[row], labels[row]) for row in changes.corrected))
        for row in form.asked if form.needs_text_cells else ():
            sheet.cell(placement.rows[row], numbers[column]).number_format = "@"
    set_widths(sheet, written)
    _extend_filter(sheet, rows, max(numbers), set(written))
    for row in form.asked:
        if placement.rows[row] in sheet.row_dimensions:
            sheet.row_dimensions[placement.rows[row]].hidden = False
    set_up(sheet, form, numbers, placement.header, rows[-1])
    with atomic(out) as partial:
        _save_with_results(book, source, partial)
    dropped = (re.match(r"(.*) extension is not supported", str(each.message)) for each in caught or ())
    warn_of_losses(source, out, True, [f"newer kinds of {found[1].lower()}" for found in dropped if found])


def _write(sheet: Any, column: int, cells: Iterable[tuple[int, Any]]) -> None:
    merged = [each for each in sheet.merged_cells.ranges if each.min_col <= column <= each.max_col]
    for row, value in cells:
        for each in [each for each in merged if each.min_row <= row <= each.max_row]:
            sheet.unmerge_cells(each.coord)
            merged.remove(each)
        if value is not None or (row, column) in sheet._cells:
            set_value(sheet.cell(row, column), value)


def _extend_filter(sheet: Any, rows: Sequence[int], width: int, rewritten: set[int]) -> None:
    """Make the filter, or Excel's own table, span all columns. Sorting a part of them would tear the rows apart."""
    table = next((each for each in sheet.tables.values() if range_boundaries(each.ref)[1] == rows[0]), None)
    if len(sheet.tables) > (table is not None):  # a filter must not overlap a table
        return
    holder, filtered = (table, table.autoFilter) if table else (sheet.auto_filter, sheet.auto_filter)
    first, _, _, last = range_boundaries(holder.ref or "A1")
    last = last if table else rows[-1]
    holder.ref = f"{get_column_letter(first or 1)}{rows[0]}:{get_column_letter(width)}{last}"
    if table:
        for offset, number in enumerate(range(first, width + 1)):
            header = sheet.cell(rows[0], number)
            if offset >= len(table.tableColumns):
                header.value = str(header.value or f"Column{number}")
                table.tableColumns.append(
                    TableColumn(max(each.id for each in table.tableColumns) + 1, name=header.value)
                )
            elif number in rewritten:
                table.tableColumns[offset].name = header.value
        if filtered:
            filtered.ref = (
                f"{holder.ref.partition(':')[0]}:{get_column_letter(width)}{last - (table.totalsRowCount or 0)}"
            )
    if filtered and any((first or 1) + each.colId in rewritten for each in filtered.filterColumn):
        filtered.filterColumn = []  # it chose rows by values that are gone
        for row in set(rows) & set(sheet.row_dimensions):
            sheet.row_dimensions[row].hidden = False


def _save_with_results(book: Any, source: Path, path: Path) -> None:
    """Save, and put back each formula's last result. openpyxl drops them, and only a spreadsheet computes them anew."""
    book.calculation = book.calculation or openpyxl.workbook.properties.CalcProperties()
    book.calculation.fullCalcOnLoad = True
    if not any(cell.data_type == "f" for sheet in book.worksheets for cell in sheet._cells.values()):
        book.save(path)
        return
    book.save(saved := io.BytesIO())
    with source.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        results = openpyxl.load_workbook(stream, data_only=True)
    sheets = {sheet.path.lstrip("/"): results[sheet.title] for sheet in book.worksheets if sheet.title in results}

    def with_result(found: re.Match[str], sheet: Any) -> str:
        cell = sheet[found[1]]
        if (value := cell.value) is None:
            return found[0]
        kind = {"s": "str", "d": "n"}.get(cell.data_type, cell.data_type)
        value = to_excel(value, results.epoch) if cell.data_type == "d" else int(value) if kind == "b" else value
        return f'<c r="{found[1]}"{found[2]} t="{kind}">{found[3]}<v>{escape(str(value))}</v>'

    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            content = old.read(name)
            if name in sheets:
                content = EMPTY_FORMULA.sub(
                    functools.partial(with_result, sheet=sheets[name]), content.decode()
                ).encode()
            new.writestr(name, content)


def warn_of_losses(source: Path, out: Path, is_copied: bool, further: Sequence[str] = ()) -> None:
    """Say what the workbook holds and the output lacks."""
    with zipfile.ZipFile(source) as archive:
        names = archive.namelist()

        def count(folder: str, mark: bytes) -> int:
            parts = (name for name in names if name.startswith(folder) and name.endswith(".xml"))
            return sum(bool(re.search(mark, archive.read(name))) for name in parts)

        if is_copied:
            lost = [what for start, what in NOT_KEPT.items() if any(name.startswith(start) for name in names)]
            lost += ["shapes and text boxes"] * bool(count("xl/drawings/", rb"<(\w+:)?sp[ >]"))
        else:
            lost = ["other sheets"] * (count("xl/worksheets/", rb"<(\w+:)?row ") > 1)
            lost += ["formulas"] * bool(count("xl/worksheets/", rb"<(\w+:)?f[ >]"))
            lost += ["links"] * bool(count("xl/worksheets/", rb"<(\w+:)?hyperlink "))
            lost += ["comments"] * bool(count("xl/comments", rb"<(\w+:)?comment "))
    if lost := list(dict.fromkeys([*lost, *further])):
        remedy = (
            "Your own file still has them."
            if is_copied
            else "They are kept if it has a header and --out ends with .xlsx."
        )
        logger.warning(f"{out.name} lacks these parts of {source.name}: {'; '.join(lost)}. {remedy}")
