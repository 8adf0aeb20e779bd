"""Many runs in one compressed Parquet file: a row each, with the record's JSON as it was and the predictions."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sstc_bench.runs.record import Predictions
from sstc_bench.storage.digests import digest
from sstc_bench.storage.writing import atomic

# Runs share most of their rows and labels. Compression can only use that within a page, so pages are large.
COMPRESSION = {"compression": "zstd", "compression_level": 12, "use_dictionary": False, "data_page_size": 16 << 20}


class DamagedError(Exception):
    """A file of results cannot be read."""


class PackedRun(NamedTuple):
    id: str
    text: bytes
    predictions: Predictions | None


def read_packed(path: Path) -> list[PackedRun]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            table = file.read()
        lists = [table[name].combine_chunks() for name in Predictions._fields]
        columns = [np.split(each.values.to_numpy(), each.offsets.to_numpy())[1:-1] for each in lists]
        plain = [each.to_pylist() for each in (table["id"], table["record"], lists[0].is_valid())]
        rows = zip(*plain, *columns, strict=True)
        return [PackedRun(run_id, text, _shaped(*parts) if kept else None) for run_id, text, kept, *parts in rows]
    except (pa.ArrowException, OSError, LookupError, AttributeError):
        raise DamagedError(f"{path} is damaged (it is not a whole file of packed runs)") from None


def _shaped(rows: np.ndarray, *labels: np.ndarray) -> Predictions:
    """Restore the shape [texts, classes] of several labels per text, which are stored flattened."""
    return Predictions(rows, *(each if len(each) == len(rows) else each.reshape(len(rows), -1) for each in labels))


def write_packed(folder: Path, dataset: str, runs: Sequence[PackedRun]) -> Path:
    """Write a packed file. Its name ends in a digest of its contents, so folders can be merged by copying."""
    columns = {"id": [run.id for run in runs], "record": pa.array([run.text for run in runs], pa.large_binary())}
    for name in Predictions._fields:
        values = [run.predictions and getattr(run.predictions, name).astype(np.int32).ravel() for run in runs]
        columns[name] = pa.array(values, pa.large_list(pa.int32()))
    contents = digest([(run.id, run.text.hex(), run.predictions is not None) for run in runs])
    path = folder / f"{re.sub(r'[^A-Za-z0-9_]+', '-', dataset).strip('-')[:60] or 'runs'}-{contents[:10]}.parquet"
    with atomic(path) as partial:
        pq.write_table(pa.table(columns), partial, write_page_checksum=True, **COMPRESSION)
        try:
            is_whole = all(map(_same, runs, read_packed(partial)))
        except DamagedError:
            is_whole = False
        if not is_whole:
            raise OSError(f"{path} did not read back as it was written. Nothing was deleted; check the disk.")
    return path


def _same(first: PackedRun, second: PackedRun) -> bool:
    pairs = zip(first.predictions or (), second.predictions or (), strict=True)
    return first[:2] == second[:2] and all(np.array_equal(*pair) for pair in pairs)
