"""Read a table as people save it: CSV, TSV, fastText lines, JSON, Parquet or Excel."""

import itertools
import json
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sstc_bench.data.files import limits
from sstc_bench.data.files.delimited import read_delimited
from sstc_bench.data.files.header import IsKnown, as_table
from sstc_bench.data.files.text import read_lines, read_text
from sstc_bench.data.files.workbooks import read_sheet
from sstc_bench.errors import InputError, first_line

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".xlsm")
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
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _read_json(read_text(path), path)
    if suffix == ".txt" and any(line.startswith("__label__") for line in itertools.islice(read_lines(path), 100)):
        return _read_fasttext(read_text(path))
    return as_table(read_delimited(path, is_known), is_known, path, has_header)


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
    for name, classes in _class_names(groups.metadata or {}).items():
        if name in table and pd.api.types.is_integer_dtype(table[name]):
            table[name] = table[name].astype(object).map(dict(enumerate(classes)))  # -1, for no label, becomes blank
    merely_counts = table.index.names == [None] and table.index.equals(pd.RangeIndex(len(table)))
    repeats_columns = set(table.index.names) <= set(table.columns)
    return table.reset_index(drop=merely_counts or repeats_columns, allow_duplicates=True)


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Return the names behind each column of class numbers, as Hugging Face's library stores them."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        return {name: list(each["names"]) for name, each in features.items() if "names" in each}
    except (LookupError, ValueError, TypeError, AttributeError):
        return {}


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
