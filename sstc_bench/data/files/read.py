"""Read a table as people save it: CSV, TSV, fastText lines, JSON, Parquet or Excel."""

import re
from pathlib import Path

import pandas as pd

from sstc_bench.data.files import limits
from sstc_bench.data.files.delimited import read_delimited
from sstc_bench.data.files.formats import format_of
from sstc_bench.data.files.header import IsKnown, as_table
from sstc_bench.data.files.parquet import read_parquet
from sstc_bench.data.files.records import read_json
from sstc_bench.data.files.text import read_text
from sstc_bench.data.files.workbooks import read_workbook
from sstc_bench.errors import InputError

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".xlsm")
"""The suffixes by which tables are found in a folder. A file that the user names directly may have any suffix."""
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def read_table(path: Path, is_known: IsKnown, has_header: bool = True, sheet: str | None = None) -> pd.DataFrame:
    """Read every column, with cells as the file has them. `is_known` recognises the names that mark a header."""
    limits.check_size(path.stat().st_size, path)
    if (kind := format_of(path)) == "workbook":
        return read_workbook(path, is_known, has_header, sheet)[0]
    if sheet is not None:
        raise InputError(f"{path} is no workbook, so it has no sheets. Leave out --sheet.")
    if kind == "parquet":
        return read_parquet(path)
    if kind == "json":
        return read_json(path, is_known)
    if kind == "fasttext":
        return _read_fasttext(read_text(path))
    return as_table(read_delimited(path, is_known), is_known, path, has_header)


def _read_fasttext(text: str) -> pd.DataFrame:
    rows = []
    for line in filter(str.strip, text.split("\n")):
        names = FASTTEXT_LABEL.findall(line)
        rows.append((FASTTEXT_LABEL.sub("", line).strip(), names if len(names) > 1 else "".join(names)))
    return pd.DataFrame(rows, columns=["text", "label"], dtype=object)
