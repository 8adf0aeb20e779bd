"""Write a user's table back. Text stays text."""

import csv
import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from sstc_bench.data.files.formulas import spreadsheet_safe
from sstc_bench.data.files.worksheet import Form, set_up, set_value, set_widths
from sstc_bench.errors import InputError
from sstc_bench.storage.writing import atomic

SUFFIXES = (".xlsx", ".csv", ".tsv", ".jsonl", ".parquet")
EXCEL_CHARACTERS, EXCEL_ROWS = 32_767, 1_048_575
logger = logging.getLogger(__name__)


def plain_columns(table: pd.DataFrame) -> list[list[Any]]:
    """Return each column's header and cells as Python values, with None for a blank."""

    def plain(cell: Any) -> Any:
        if isinstance(cell, str):
            return cell if cell.isascii() else cell.encode(errors="replace").decode()
        if isinstance(cell, np.ndarray):
            return cell.tolist()
        return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else cell

    return [[str(name), *map(plain, column.tolist())] for name, column in table.items()]


def _rows(table: pd.DataFrame) -> list[list[Any]]:
    return [list(row) for row in zip(*plain_columns(table), strict=True)]


def check_format(table: pd.DataFrame, path: Path) -> None:
    """Stop, before any training, if the file could not hold the table."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot write {path.name}. End its name with {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}.")
    if suffix in (".jsonl", ".parquet") and table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f"Two columns are named {name!r}, which {suffix} cannot hold. Write .xlsx or .csv.")
    if suffix == ".xlsx":
        longest = max(len(cell) for row in _rows(table) for cell in row if isinstance(cell, str))
        if longest > EXCEL_CHARACTERS or len(table) > EXCEL_ROWS:
            raise InputError(
                f"Excel holds {EXCEL_ROWS:,} rows and {EXCEL_CHARACTERS:,} characters in a cell, and this table "
                "has more. Write .csv or .parquet."
            )


def write_table(table: pd.DataFrame, path: Path, form: Form | None = None) -> None:
    """Write the table in the format that the name ends with. Only a workbook is set up as a `form`."""
    suffix = path.suffix.lower()
    with atomic(path) as partial:
        if suffix == ".parquet":
            _write_parquet(table, partial)
        elif suffix == ".xlsx":
            _write_excel(plain_columns(table), partial, form or Form())
        elif suffix == ".jsonl":
            header, *rows = _rows(table)
            lines = (json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False, default=str) for row in rows)
            partial.write_text("".join(f"{line}\n" for line in lines), "utf-8")
        else:
            _write_delimited(_rows(table), partial, "\t" if suffix == ".tsv" else ",")


def _write_delimited(rows: list[list[Any]], path: Path, separator: str) -> None:
    safe = [[spreadsheet_safe(cell) for cell in row] for row in rows]
    if changed := sum(a is not b for pair in zip(rows, safe, strict=True) for a, b in zip(*pair, strict=True)):
        logger.warning(
            f"{changed} cells got a leading apostrophe, so that a spreadsheet does not run them as formulas. "
            "An --out of .xlsx, .jsonl or .parquet needs none."
        )
    plain = all(str(cell).isascii() for row in rows for cell in row)
    with path.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as stream:  # Excel needs the mark
        csv.writer(stream, delimiter=separator).writerows(safe)


def _write_excel(columns: list[list[Any]], path: Path, form: Form) -> None:
    book = Workbook(write_only=True)
    sheet, last, asked = book.create_sheet("labelled"), len(columns[0]), set(form.asked)
    set_widths(sheet, dict(enumerate(columns, 1)))
    set_up(sheet, form, range(1, len(columns) + 1), 1, last)
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{last}"
    for row, values in enumerate(zip(*columns, strict=True), -1):
        cells = [set_value(WriteOnlyCell(sheet), value) for value in values]
        for cell in cells if row < 0 else ():
            cell.font = Font(name="Calibri", size=11, bold=True)
        if row in asked and form.labels and form.needs_text_cells:
            cells[form.labels[0]].number_format = "@"
        sheet.append(cells)
    book.save(path)


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    def typed(column: pd.Series) -> Any:
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError, UnicodeError):  # Parquet has one type per column; a sheet, per cell
            return pa.array([None if cell is None else str(cell) for (cell,) in _rows(column.to_frame())[1:]])

    pq.write_table(pa.table({str(name): typed(column) for name, column in table.items()}), path)
