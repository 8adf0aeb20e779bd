"""A folder of results: `runs/ID.json` with `runs/ID.parquet` beside it. The JSON file marks a run as finished."""

import json
import logging
from pathlib import Path
from typing import Any

import pydantic
from filelock import FileLock

from sstc_bench.errors import InputError
from sstc_bench.runs.record import FORMAT_VERSION, Record
from sstc_bench.storage import atomic, write_text

logger = logging.getLogger(__name__)


class DamagedError(Exception):
    pass


def read_record(path: Path) -> Record:
    try:
        content = json.loads(path.read_bytes())
        if (version := content["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{path} has format {version}, from a newer sstc-bench. Upgrade to read it.")
        return Record.model_validate({"id": path.stem, **content})
    except InputError:
        raise
    except pydantic.ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise DamagedError(f"{path} is damaged ({field} is missing or wrong)") from None
    except (ValueError, LookupError, TypeError):
        raise DamagedError(f"{path} is damaged (it is not a whole record)") from None


class ResultStore:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self.runs = self.folder / "runs"
        self._named: set[str] = set()

    def get(self, run_id: str) -> Record | None:
        """The finished run, if any. A damaged one is named and counts as not done. Predictions may be absent."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        path, predictions = self.runs / f"{run_id}.json", self.runs / f"{run_id}.parquet"
        if not path.is_file():
            return None
        try:
            record = read_record(path)
            if not predictions.exists() or pq.read_metadata(predictions).num_rows == record.split.test:
                return record
            problem = f"{predictions} is damaged (rows are missing)"
        except DamagedError as error:
            problem = str(error)
        except (pa.ArrowException, OSError):
            problem = f"{predictions} is damaged (it is not a whole Parquet file)"
        if run_id not in self._named:
            self._named.add(run_id)
            logger.warning("%s, so that run counts as not done.", problem)
        return None

    def put(self, record: Record, predictions: dict[str, Any]) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        path = self.runs / f"{record.id}.json"
        if path.exists():  # damaged, or it would not have been run; keep it for whoever wants to look
            path.replace(path.with_suffix(".damaged"))
        with atomic(path.with_suffix(".parquet")) as partial:
            pq.write_table(pa.table(predictions), partial)
        fields = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.model_dump().items()]
        write_text(path, "{\n" + ",\n".join(fields) + "\n}\n")

    def claim(self, run_id: str) -> FileLock:
        """A lock that a command holds while it works on a run. The system releases it if the command dies."""
        return FileLock(self.folder / ".locks" / f"{run_id}.lock", blocking=False)

    def check_writable(self) -> None:
        try:
            (self.folder / ".locks").mkdir(parents=True, exist_ok=True)
            with atomic(self.folder / ".locks" / "probe") as partial:
                partial.write_bytes(b"probe")
        except OSError as error:
            raise InputError(f"Cannot write in {self.folder} ({error.strerror}). Choose another --out.") from None

    def all(self) -> tuple[list[Record], list[str]]:
        """Every readable record, and a sentence for each damaged one."""
        records, damaged = [], []
        for path in sorted(self.runs.glob("*.json")):
            try:
                records.append(read_record(path))
            except DamagedError as error:
                damaged.append(f"{error} and was left out. Repeat the command that made it.")
                logger.warning(damaged[-1])
        return records, damaged


def load_records(folder: str | Path) -> tuple[list[Record], list[str]]:
    """As `ResultStore.all`, for a folder that must hold results."""
    store = ResultStore(folder)
    records, damaged = store.all()
    if not records:
        raise InputError(f"There are no readable results in {store.runs}. Give the --out folder of an earlier run.")
    return records, damaged
