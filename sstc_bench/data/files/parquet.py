"""Parquet files, with their index and the class names that Hugging Face stores in them."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sstc_bench.data.files import limits
from sstc_bench.data.files.missing import with_listed_classes
from sstc_bench.errors import InputError, first_line

BATCH_ROWS, CELL_BYTES = 128, 8


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            _check_unpacked_size(file, path)
            metadata = file.metadata.metadata or {}
        table = pd.read_parquet(path, dtype_backend="pyarrow")
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({first_line(error)}). Export it again.") from None
    merely_counts = table.index.names == [None] and table.index.equals(pd.RangeIndex(len(table)))
    repeats_columns = set(table.index.names) <= set(table.columns)
    table = table.reset_index(drop=merely_counts or repeats_columns, allow_duplicates=True)
    for name, classes in _class_names(metadata).items():
        if name in table and pd.api.types.is_integer_dtype(table[name]):
            table[name] = table[name].astype(object).map(dict(enumerate(classes)))  # -1, for no label, becomes blank
            with_listed_classes(table, name, classes)
    return table


def _check_unpacked_size(file: pq.ParquetFile, path: Path) -> None:
    """Unpack a few rows at a time, up to the limit. The file's own sizes count a repeated value only once."""
    groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
    limits.check_size(sum(group.total_byte_size for group in groups), path)
    cells = sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
    limits.check_size(CELL_BYTES * cells, path)
    size = 0
    for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
        size += sum(map(_held_bytes, batch.columns))
        limits.check_size(size, path)


def _held_bytes(cells: pa.Array) -> int:
    """Return the size of the cells' values. A categorical column carries all its categories in every batch."""
    return (cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells).nbytes


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Return the names behind each column of class numbers, as Hugging Face's library stores them."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        return {name: list(each["names"]) for name, each in features.items() if "names" in each}
    except (LookupError, ValueError, TypeError, AttributeError):
        return {}
