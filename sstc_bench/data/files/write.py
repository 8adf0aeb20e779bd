"""Write a user's table back. Text stays text."""

import csv
import json
import logging
import re
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sstc_bench.data.files.formulas import spreadsheet_safe
from sstc_bench.errors import InputError
from sstc_bench.storage.writing import atomic

SUFFIXES = (".xlsx", ".csv", ".tsv", ".jsonl", ".parquet")
EXCEL_CHARACTERS, EXCEL_ROWS = 32_767, 1_048_575
EXCEL_DIGITS = 15
NOT_IN_EXCEL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
logger = logging.getLogger(__name__)


def _rows(table: pd.DataFrame) -> list[list[Any]]:
    """Return the header and the cells as Python values, with None for a blank."""

    def plain(cell: Any) -> Any:
        if isinstance(cell, str):
            return cell if cell.isascii() else cell.encode(errors="replace").decode()
        return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else cell

    columns = [[str(name), *map(plain, column.tolist())] for name, column in table.items()]
    return [list(row) for row in zip(*columns, strict=True)]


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


def check_targets(inputs: list[Any], outputs: list[str | Path | None]) -> None:
    taken = [Path(each).expanduser().resolve() for each in inputs if isinstance(each, str | Path)]
    for given in filter(None, outputs):
        path = Path(given).expanduser().resolve()
        is_linked = path.exists() and any(other.exists() and path.samefile(other) for other in taken)
        if is_linked or any(path.is_relative_to(other) for other in taken):
            raise InputError(f"Writing {given} would overwrite or change a file in use here. Choose another name.")
        if path.is_dir():
            raise InputError(f"{given} is a folder. Give the name of a file.")
        try:
            tempfile.TemporaryFile(dir=next(folder for folder in path.parents if folder.exists())).close()
        except OSError as error:
            raise InputError(f"Cannot write {given} ({error.strerror}). Choose another place.") from None
        taken.append(path)


def write_table(table: pd.DataFrame, path: Path) -> None:
    suffix = path.suffix.lower()
    with atomic(path) as partial:
        if suffix == ".parquet":
            _write_parquet(table, partial)
        elif suffix == ".xlsx":
            _write_excel(_rows(table), partial)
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


def _write_excel(rows: list[list[Any]], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        too_long = isinstance(value, int | Decimal) and abs(value) >= 10**EXCEL_DIGITS
        if not (isinstance(value, str | list | dict | bytes) or getattr(value, "tzinfo", None) or too_long):
            return value
        text = WriteOnlyCell(sheet, NOT_IN_EXCEL.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value)))
        text.data_type = "s"
        return text

    book = Workbook(write_only=True)
    sheet = book.create_sheet("labelled")
    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(path)


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    def typed(column: pd.Series) -> Any:
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError, UnicodeError):  # Parquet has one type per column; a sheet, per cell
            return pa.array([None if cell is None else str(cell) for (cell,) in _rows(column.to_frame())[1:]])

    pq.write_table(pa.table({str(name): typed(column) for name, column in table.items()}), path)
