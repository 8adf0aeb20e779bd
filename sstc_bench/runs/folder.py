"""A folder of results. A new run is `runs/ID.json`, which marks it as finished, with `runs/ID.parquet` beside it.

`packed/` holds runs that were moved into a file per data set, and `failed/` says which runs failed and why.
"""

import functools
import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pydantic
from filelock import FileLock

from sstc_bench.errors import InputError
from sstc_bench.runs.parquet import DamagedError, PackedRun, read_packed
from sstc_bench.runs.record import FORMAT_VERSION, FailedRun, Predictions, Record
from sstc_bench.storage.writing import atomic, write_text

RESTORE = "Restore it from a copy; or delete it, and repeat the command that made its runs."
logger = logging.getLogger(__name__)


def read_record(path: Path) -> Record:
    record = parse_record(path.read_bytes(), path.stem, str(path))
    record.attach(functools.partial(_predictions_or_none, path, record))
    return record


def parse_record(text: bytes, run_id: str, place: str) -> Record:
    try:
        content = json.loads(text)
        if (version := content["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{place} has format {version}, from a newer sstc-bench. Upgrade to read it.")
        return Record.model_validate({"id": run_id, **content})
    except InputError:
        raise
    except pydantic.ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise DamagedError(f"{place} is damaged ({field} is missing or wrong)") from None
    except (ValueError, LookupError, TypeError):
        raise DamagedError(f"{place} is damaged (it is not a whole record)") from None


def read_predictions(path: Path, record: Record) -> Predictions | None:
    """Read the predictions that lie beside a record's file. Return None if there are none."""
    path = path.with_suffix(".parquet")
    try:
        with pq.ParquetFile(path) as file:
            table = file.read()
        if table.num_rows != record.split.test:
            raise DamagedError(f"{path} is damaged (rows are missing)")
        named = (table[column].to_numpy() for column in ("label", "predicted"))
        numbered = (record.data.target.numbered(each, record.data.classes) for each in named)
        return Predictions(table["row"].to_numpy(), *numbered)
    except FileNotFoundError:
        return None
    except (pa.ArrowException, OSError, LookupError, AttributeError):
        raise DamagedError(f"{path} is damaged (it is not a whole Parquet file of predictions)") from None


def _predictions_or_none(path: Path, record: Record) -> Predictions | None:
    try:
        return read_predictions(path, record)
    except DamagedError as error:
        logger.warning("%s. Repeat the command that made it.", error)
        return None


class ResultsFolder:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self.runs, self.packed, self.failed = (self.folder / name for name in ("runs", "packed", "failed"))
        self._named: set[str] = set()
        self._opened: set[Path] = set()
        self._packed: dict[str, tuple[Path, PackedRun]] = {}
        self._unreadable: list[str] = []

    def _open_packed(self) -> None:
        """Read the files that are new since the last call. Another command may be packing."""
        while fresh := sorted(set(self.packed.glob("*.parquet")) - self._opened):
            for path in fresh:
                self._opened.add(path)
                try:
                    self._packed |= {run.id: (path, run) for run in read_packed(path)}
                except DamagedError as error:
                    if path.exists():
                        self._unreadable.append(str(error))
                        self._warn_once(f"{error}, so its runs count as not done.")

    def _unpacked(self, run_id: str) -> Record:
        path, run = self._packed[run_id]
        record = parse_record(run.text, run_id, f"The run {run_id} in {path}")
        record.attach(functools.partial(getattr, run, "predictions"))
        return record

    def _warn_once(self, message: str) -> None:
        if message not in self._named:
            self._named.add(message)
            logger.warning(message)

    def get(self, run_id: str) -> Record | None:
        """Return the finished run, if any. A damaged one is named and counts as not done. Predictions may be absent."""
        path = self.runs / f"{run_id}.json"
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                record = read_record(path)
                if read_predictions(path, record) or path.exists():
                    return record
            self._open_packed()
            return self._unpacked(run_id) if run_id in self._packed else None
        except DamagedError as error:
            self._warn_once(f"{error}, so that run counts as not done.")
            return None

    def put(self, record: Record, predictions: dict[str, Any]) -> None:
        path = self.runs / f"{record.id}.json"
        if path.exists():  # damaged, or it would not have been run; keep it for whoever wants to look
            path.replace(path.with_suffix(".damaged"))
        with atomic(path.with_suffix(".parquet")) as partial:
            pq.write_table(pa.table(predictions), partial)
        fields = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.model_dump().items()]
        write_text(path, "{\n" + ",\n".join(fields) + "\n}\n")
        (self.failed / path.name).unlink(missing_ok=True)

    def put_failure(self, failure: FailedRun) -> None:
        with suppress(OSError):  # the disk may be why it failed
            write_text(self.failed / f"{failure.id}.json", failure.model_dump_json())

    def failures(self) -> list[FailedRun]:
        found = []
        for path in sorted(self.failed.glob("*.json")):
            with suppress(OSError, pydantic.ValidationError):
                found.append(FailedRun.model_validate_json(path.read_bytes()))
        return found

    def claim(self, run_id: str) -> FileLock:
        """Return the lock that a command holds while it works on a run. It is released if the command dies."""
        return FileLock(self.folder / ".locks" / f"{run_id}.lock", blocking=False)

    def check_writable(self, remedy: str = "Choose another --out.") -> None:
        try:
            (self.folder / ".locks").mkdir(parents=True, exist_ok=True)
            with atomic(self.folder / ".locks" / "probe") as partial:
                partial.write_bytes(b"probe")
        except OSError as error:
            raise InputError(f"Cannot write in {self.folder} ({error.strerror}). {remedy}") from None

    def all(self) -> tuple[list[Record], list[str]]:
        """Return every readable run, packed or not, and a sentence about each damaged one."""
        records, problems = {}, []
        for path in sorted(self.runs.glob("*.json")):
            try:
                records[path.stem] = read_record(path)
            except FileNotFoundError:  # packed meanwhile
                continue
            except DamagedError as error:
                problems.append(str(error))
        self._open_packed()
        for run_id, (_, run) in self._packed.items():
            try:
                if run.predictions or run_id not in records:
                    records[run_id] = self._unpacked(run_id)
            except DamagedError as error:
                if run_id not in records:
                    problems.append(str(error))
        for problem in problems:
            logger.warning("%s and was left out.", problem)
        remedy = "and was left out. Repeat the command that made it."
        said = [f"{each} {remedy}" for each in problems] + [
            f"{each} and was left out. {RESTORE}" for each in self._unreadable
        ]
        return [records[key] for key in sorted(records)], said


def load_records(folder: str | Path) -> tuple[list[Record], list[str]]:
    """Return the same as `ResultsFolder.all`, but raise `InputError` if the folder has no readable run."""
    results = ResultsFolder(folder)
    records, damaged = results.all()
    if not records:
        failed = results.failures()
        remedy = f"Every run failed: {failed[0].error}" if failed else "Give the --out folder of an earlier run."
        raise InputError(f"There are no readable results in {results.runs}. {remedy}")
    return records, damaged
