"""Read a table as people save it: CSV, TSV, fastText lines, JSON, Parquet or Excel."""

import csv
import io
import itertools
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sstc_bench.data.files import limits
from sstc_bench.data.files.header import HEADER_WITHIN, IsKnown, as_table, filled, find_header
from sstc_bench.data.files.text import read_text
from sstc_bench.data.files.workbooks import read_sheet
from sstc_bench.errors import InputError, first_line

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".xlsm")
SEPARATORS = ",;\t|"
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def read_table(path: Path, is_known: IsKnown, has_header: bool = True, sheet: str | None = None) -> pd.DataFrame:
    """Read every column, with cells as the file has them. `is_known` recognises the names that mark a header."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot read {path.name}. Save it as .csv, .tsv, .jsonl, .parquet or .xlsx.")
    limits.check_size(path.stat().st_size, path)
    if suffix in (".xlsx", ".xlsm"):
        return as_table(read_sheet(path, is_known, sheet), is_known, path, has_header)
    if sheet is not None:
        raise InputError(f"{path} is no workbook, so it has no sheets. Leave out --sheet.")
    if suffix == ".parquet":
        return _read_parquet(path)
    text = read_text(path)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _read_json(text, path)
    if suffix == ".txt" and re.search(r"^__label__", text[:10_000], re.MULTILINE):
        return _read_fasttext(text)
    return as_table(_read_delimited(text, path, is_known), is_known, path, has_header)


def _read_fasttext(text: str) -> pd.DataFrame:
    rows = []
    for line in filter(str.strip, text.split("\n")):
        names = FASTTEXT_LABEL.findall(line)
        rows.append((FASTTEXT_LABEL.sub("", line).strip(), names if len(names) > 1 else "".join(names)))
    return pd.DataFrame(rows, columns=["text", "label"], dtype=object)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        groups = pq.read_metadata(path)
        limits.check_size(sum(groups.row_group(i).total_byte_size for i in range(groups.num_row_groups)), path)
        table = pd.read_parquet(path, dtype_backend="pyarrow")
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({first_line(error)}). Export it again.") from None
    merely_counts = table.index.names == [None] and table.index.equals(pd.RangeIndex(len(table)))
    repeats_columns = set(table.index.names) <= set(table.columns)
    return table.reset_index(drop=merely_counts or repeats_columns, allow_duplicates=True)


def _read_json(text: str, path: Path) -> pd.DataFrame:
    """Read JSON values that follow one another, on a line each or not. A single one may hold the whole table."""
    values: list[Any] = []
    decoder, start, end = json.JSONDecoder(), re.compile(r"\S"), 0
    while found := start.search(text, end):
        try:
            value, end = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            line = min(error.lineno, text.rstrip().count("\n") + 1)
            raise InputError(f"Line {line} of {path} is not JSON ({error.msg}). Correct it.") from None
        values += value if isinstance(value, list) else [value]
    if len(values) == 1 and isinstance(whole := values[0], dict):
        inner = [each for each in whole.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
        if len(inner) == 1:  # {"data": [...]}
            values = inner[0]
        elif {type(each) for each in whole.values()} in ({dict}, {list}) and len(set(map(len, whole.values()))) == 1:
            return pd.DataFrame(whole, dtype=object).reset_index(drop=True)  # by columns, as pandas writes it
    if not values or not all(isinstance(record, dict) for record in values):
        raise InputError(f'{path} must hold one object per row, such as {{"text": "...", "label": "..."}}.')
    return pd.DataFrame(values, dtype=object)


def _read_delimited(text: str, path: Path, is_known: IsKnown) -> list[list[str]]:
    csv.field_size_limit(2**31 - 1)

    def rows(separator: str, **dialect: Any) -> Any:
        return csv.reader(io.StringIO(text), delimiter=separator, **dialect)

    def fit(separator: str) -> tuple[int, float]:
        """Return the known names in the header, and the share of rows that have its width."""
        quoting = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        top = [row for row in itertools.islice(rows(separator, quoting=quoting), HEADER_WITHIN) if filled(row)]
        known, position = find_header(top, is_known)
        widths = Counter(map(len, top[position:]))
        return known, widths[len(top[position])] / widths.total() if top and len(top[position]) > 1 else 0

    separator = max(("," if path.suffix.lower() == ".csv" else "\t") + SEPARATORS, key=fit)
    top = list(itertools.islice(rows(separator), HEADER_WITHIN))
    header = top[find_header(top, is_known)[1]] if top else []
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])  # as in `text, label`
    parsed = []
    try:
        for row in rows(separator, strict=True, skipinitialspace=padded):
            parsed.append(row)  # the rows before a fault locate it
    except csv.Error as error:
        if separator != "\t":
            raise InputError(
                f"Row {len(parsed) + 1} of {path} has a quotation mark that is not closed or not doubled ({error}). "
                "Correct it, or export the file again."
            ) from None
        parsed = []
    if separator == "\t" and not (parsed and _is_quoted(parsed, text, len(header))):  # many TSV writers never quote
        return list(rows(separator, quoting=csv.QUOTE_NONE))
    return parsed


def _is_quoted(parsed: list[list[str]], text: str, width: int) -> bool:
    """Return False if what looks like a quoted cell of several lines is whole rows between two stray marks."""
    spanning = [cell for row in parsed for cell in row if "\n" in cell]
    if not spanning or not all("\t" in cell for cell in spanning):
        return True
    widths = [line.count("\t") + 1 for line in text.split("\n") if line.strip()]
    return max(widths) > width or any(cell.count("\t") < (width - 1) * cell.count("\n") / 2 for cell in spanning)
