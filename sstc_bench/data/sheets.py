"""Read a table as people save it: CSV, TSV, JSON Lines, Parquet or Excel."""

import csv
import io
import itertools
import json
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.data import limits
from sstc_bench.data.text import read_text
from sstc_bench.errors import InputError, first_line

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".xlsm")
SEPARATORS = ",;\t|"
HEADER_WITHIN = 30
IsKnown = Callable[[str], bool]


def read_table(path: Path, is_known: IsKnown) -> pd.DataFrame:
    """Every column, with cells as the file has them. `is_known` recognises the names that mark a header row."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot read {path.name}. Save it as .csv, .tsv, .jsonl, .parquet or .xlsx.")
    limits.check_size(path.stat().st_size, path)
    if suffix == ".parquet":
        return _read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return _read_excel(path, is_known)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _read_json(path)
    return _read_delimited(path, is_known)


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        groups = pq.read_metadata(path)
        limits.check_size(sum(groups.row_group(i).total_byte_size for i in range(groups.num_row_groups)), path)
        return pd.read_parquet(path, dtype_backend="pyarrow")
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({first_line(error)}). Export it again.") from None


def _read_excel(path: Path, is_known: IsKnown) -> pd.DataFrame:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_size(sum(member.file_size for member in archive.infolist()), path)
        with path.open("rb") as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state a wrong size
                sheets[sheet.title] = [list(row) for row in sheet.iter_rows(values_only=True)]
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise InputError(f"{path} is not a whole Excel workbook ({first_line(error)}). Save it again.") from None
    known = {title: _find_header(rows, is_known)[0] for title, rows in sheets.items()}
    best = [title for title in sheets if known[title] == max(known.values())]
    if len(best) > 1 and known[best[0]][0]:
        raise InputError(f"{path} has texts on several sheets ({', '.join(best)}). Save the one to use by itself.")
    return _frame(sheets[best[0]], is_known, path)


def _read_json(path: Path) -> pd.DataFrame:
    text = read_text(path).strip()
    records: list[Any] = []
    for number, line in enumerate([text] if text.startswith("[") else text.split("\n"), 1):
        try:
            value = json.loads(line) if line.strip() else []
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {number + error.lineno - 1} of {path} is not JSON ({error.msg}). Correct it."
            ) from None
        records += value if isinstance(value, list) else [value]
    if not records or not all(isinstance(record, dict) for record in records):
        raise InputError(f'{path} must hold one object per line, such as {{"text": "...", "label": "..."}}.')
    return pd.DataFrame(records, dtype=object)


def _read_delimited(path: Path, is_known: IsKnown) -> pd.DataFrame:
    text = read_text(path)
    csv.field_size_limit(2**31 - 1)

    def rows(separator: str, **dialect: Any) -> Any:
        return csv.reader(io.StringIO(text), delimiter=separator, **dialect)

    first = "\t" if path.suffix.lower() == ".tsv" else ","
    separator = max(first + SEPARATORS, key=lambda each: _find_header(rows(each), is_known)[0])
    reader, parsed = rows(separator, strict=True, skipinitialspace=True), []
    try:
        for row in reader:
            parsed.append(row)  # the rows before a fault locate it
    except csv.Error as error:
        if separator != "\t":
            raise InputError(
                f"Row {len(parsed) + 1} of {path} has a quotation mark that is not closed or not doubled ({error}). "
                "Correct it, or export the file again."
            ) from None
        parsed = list(rows(separator, quoting=csv.QUOTE_NONE))  # many TSV writers never quote
    return _frame(parsed, is_known, path)


def _filled(row: list[Any]) -> list[str]:
    return [str(cell) for cell in row if cell is not None and str(cell).strip()]


def _find_header(rows: Iterable[list[Any]], is_known: IsKnown) -> tuple[tuple[int, int], int]:
    """How much like a header the likeliest row is, and its position.

    A title above the table is narrower than the table, and a header has column names that we know.
    """
    top = [_filled(row) for row in itertools.islice(rows, HEADER_WITHIN)]
    usual = max(Counter(len(row) for row in top if row).items(), key=lambda item: item[::-1], default=(0, 0))[0]
    scores = [(len({cell for cell in row if is_known(cell)}), len(row)) for row in top]
    wide = [i for i, row in enumerate(top) if len(row) >= min(usual, 2) and row]
    named = [i for i in wide if scores[i][0]]
    if named:
        position = max(named, key=lambda i: (min(scores[i][0], 2), -i))
    else:
        position = next((i for i in wide if len(top[i]) > 1), wide[0] if wide else 0)
    return scores[position] if top else (0, 0), position


def _frame(rows: list[list[Any]], is_known: IsKnown, path: Path) -> pd.DataFrame:
    _, position = _find_header(rows, is_known)
    body = [(number, row) for number, row in enumerate(rows[position + 1 :], position + 2) if _filled(row)]
    if not body:
        raise InputError(f"{path} has no rows of data. It needs a header row, then one text per row.")
    header = ["" if cell is None else str(cell) for cell in rows[position]]
    for number, row in body:
        if _filled(row[len(header) :]):
            raise InputError(
                f"Row {number} of {path} has {len(row)} cells, but the header has {len(header)}. "
                "Put quotation marks around a text that holds the separator, or name the extra column."
            )
    cells = [row[: len(header)] + [None] * (len(header) - len(row)) for _, row in body]
    return pd.DataFrame(cells, columns=header, dtype=object)
