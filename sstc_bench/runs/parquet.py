"""Many runs in one compressed Parquet file: a row each, with the record's JSON as it was and the predictions."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sstc_bench.runs.record import Predictions
from sstc_bench.storage.digests import digest
from sstc_bench.storage.writing import atomic


class PackedRun(NamedTuple):
    id: str
    text: bytes
    predictions: Predictions | None


def read_packed(path: Path) -> Iterator[PackedRun]:
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        table = file.read()
    lists = [table[name].combine_chunks() for name in Predictions._fields]
    columns = [(each.values.to_numpy(), each.offsets.to_numpy()) for each in lists]
    kept = lists[0].is_valid().to_pylist()
    for i, (run_id, text) in enumerate(zip(table["id"].to_pylist(), table["record"].to_pylist(), strict=True)):
        parts = [values[offsets[i] : offsets[i + 1]] for values, offsets in columns]
        yield PackedRun(run_id, text, Predictions(*parts) if kept[i] else None)


def write_packed(folder: Path, dataset: str, runs: Sequence[PackedRun]) -> Path:
    """The name ends in a digest of the contents, so that folders can be merged by copying files."""
    columns = {
        "id": pa.array([run.id for run in runs]),
        "record": pa.array([run.text for run in runs], pa.large_binary()),
    }
    for name in Predictions._fields:
        values = [run.predictions and getattr(run.predictions, name).astype(np.int32) for run in runs]
        columns[name] = pa.array(values, pa.large_list(pa.int32()))
    contents = digest([(run.id, run.text.hex(), run.predictions is not None) for run in runs])
    path = folder / f"{re.sub(r'[^A-Za-z0-9_]+', '-', dataset).strip('-')[:60] or 'runs'}-{contents[:10]}.parquet"
    with atomic(path) as partial:
        pq.write_table(
            pa.table(columns),
            partial,
            compression="zstd",
            compression_level=12,
            use_dictionary=False,
            data_page_size=16 << 20,  # runs repeat each other's rows and labels, which only one page can exploit
            write_page_checksum=True,
        )
        if not all(map(_same, runs, read_packed(partial))):
            raise OSError(f"{path} did not read back as it was written. Nothing was deleted; check the disk.")
    return path


def _same(first: PackedRun, second: PackedRun) -> bool:
    pairs = zip(first.predictions or (), second.predictions or (), strict=True)
    return first[:2] == second[:2] and all(np.array_equal(*pair) for pair in pairs)
