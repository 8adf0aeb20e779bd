"""Compress a folder's runs into one Parquet file per data set."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from sstc_bench.errors import InputError
from sstc_bench.runs.folder import RESTORE, ResultsFolder, parse_record, read_predictions, read_record
from sstc_bench.runs.parquet import DamagedError, PackedRun, read_packed, write_packed
from sstc_bench.wording import counted

logger = logging.getLogger(__name__)


@dataclass
class Packing:
    moved: int
    files: list[Path]
    damaged: list[Path]
    """Files that could not be read, and were left as they are."""

    def __str__(self) -> str:
        size = sum(path.stat().st_size for path in self.files)
        files = counted(len(self.files), "file")
        return f"Packed {counted(self.moved, 'run')}. All packed runs take {size / 1000:,.0f} kB, in {files}."


def _runs_in(path: Path) -> list[tuple[str, PackedRun]]:
    """Return the runs of a loose record or of a packed file, each with its data set."""
    if path.suffix != ".json":
        return [(parse_record(run.text, run.id, str(path)).dataset, run) for run in read_packed(path)]
    record = read_record(path)
    return [(record.dataset, PackedRun(path.stem, path.read_bytes(), read_predictions(path, record)))]


def pack(folder: str | Path) -> Packing:
    """Compress a folder's runs into one file per data set, small enough to commit. They can be read as before.

    A run's own files are deleted only once the packed file has been written and read back.

    Args:
        folder: The `out` folder of earlier runs.

    Returns:
        An object with the number of runs `moved`, the packed `files`, and any `damaged` files that were left alone.

    Examples:
        >>> import sstc_bench
        >>> _ = sstc_bench.run("tfidf+svm", seeds=2, baseline=None, out="results")
        >>> len(sstc_bench.pack("results").files)
        1
    """
    results = ResultsFolder(folder)
    if not (results.runs.is_dir() or results.packed.is_dir()):
        raise InputError(f"There are no results in {results.folder}. Name the folder that an earlier run wrote.")
    results.check_writable("Free some space, or pack a copy of it.")
    with FileLock(results.folder / ".locks" / "pack.lock"):
        by_dataset: dict[str, dict[str, PackedRun]] = defaultdict(dict)
        taken, damaged = [], []
        for path in [*sorted(results.packed.glob("*.parquet")), *sorted(results.runs.glob("*.json"))]:
            try:
                for dataset, run in _runs_in(path):
                    if run.predictions or run.id not in by_dataset[dataset]:
                        by_dataset[dataset][run.id] = run
                taken.append(path)
            except DamagedError as error:
                damaged.append(path)
                logger.error("%s, so it stays where it is. %s", error, RESTORE)
        ordered = {name: [runs[key] for key in sorted(runs)] for name, runs in by_dataset.items()}
        files = [write_packed(results.packed, name, runs) for name, runs in ordered.items()]

        # Records go before their predictions, so that a kill leaves none without them.
        for path in {*taken, *results.packed.glob(".*.partial")} - set(files):
            path.unlink()
        whole = {run.id for runs in by_dataset.values() for run in runs.values() if run.predictions}
        for path in results.runs.glob("*.parquet"):
            if path.stem in whole and not path.with_suffix(".json").exists():
                path.unlink()
    return Packing(sum(path.suffix == ".json" for path in taken), files, damaged)
