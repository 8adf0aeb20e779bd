"""Read a folder that holds a data set's parts, under our names or as SAT, JointMatch, USB and the Hub publish them."""

import logging
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from sstc_bench.data.corpus import Rows
from sstc_bench.data.files import folders
from sstc_bench.data.files.columns import LITERAL_COLUMNS, Columns
from sstc_bench.data.files.paraphrases import is_paraphrase, read_paraphrases
from sstc_bench.data.files.read import SUFFIXES, read_table
from sstc_bench.data.parts import Parts
from sstc_bench.errors import InputError

LABELED, UNLABELED = ("labeled", "labelled"), ("unlabeled", "unlabelled")
DEV = ("dev", "validation", "valid", "val")
SAT_POOL = "unlabeled_data"
ABOUT = ("readme", "license", "licence")
"""Files that hold no data, so nobody expects them to be read."""
MOST_NAMED = 10
logger = logging.getLogger(__name__)


def read_folder(folder: Path, columns: Columns = LITERAL_COLUMNS) -> Parts:
    """Read a folder's parts, and name the files that are left over.

    By default cells are read literally, so that a mirror of a built-in data set gives the same rows as its download.
    """
    reader = _Reader(folder, columns)
    parts = reader.sharded() or reader.named() or reader.class_folders()
    unused = [
        path.name + "/" * path.is_dir()
        for path in sorted(folder.iterdir())
        if folders.is_visible(path) and path not in reader.used and path.stem.lower() not in ABOUT
    ]
    if unused:
        listed = ", ".join(unused[:MOST_NAMED]) + f" and {len(unused) - MOST_NAMED:,} more" * (len(unused) > MOST_NAMED)
        logger.warning(f"Not used in {folder}: {listed}. Parts are named train, labeled, unlabeled, dev and test.")
    return parts


class _Reader:
    """Reads a folder in one of its layouts, and remembers which of its entries that took."""

    def __init__(self, folder: Path, columns: Columns) -> None:
        self.folder, self.columns = folder, columns
        self.used: set[Path] = set()

    def sharded(self) -> Parts | None:
        if not (train := self._shards("train")):
            return None
        return Parts(train, self._shards("test"), dev=self._shards("validation") or self._shards("dev"))

    def named(self) -> Parts | None:
        train = self._find("train") or self._find(SAT_POOL)
        if train and train.is_dir() and not folders.subfolders(train):  # then "train" is a class
            return None
        labeled = self._rows(self._find(*LABELED, files_only=True)) or self._numbered(is_needed=self._is_sat(train))
        if not (train or labeled):
            return None
        rows = Rows([], []) if train is None else self._read(train, needs_labels=not labeled)
        unlabeled = self._find(*UNLABELED, files_only=True)
        test, dev = self._rows(self._find("test")), self._rows(self._find(*DEV))
        return Parts(rows, test, labeled, self._texts(unlabeled) if unlabeled else None, dev)

    def class_folders(self) -> Parts:
        self.used = set(folders.subfolders(self.folder))
        return Parts(self._read(self.folder))

    def _shards(self, split: str) -> Rows | None:
        if not (paths := folders.shards(self.folder, split)):
            return None
        self.used |= {self.folder / path.relative_to(self.folder).parts[0] for path in paths}
        return self.columns.rows(folders.read_shards(paths, self.columns), str(paths[0].parent / f"{split}-*"))

    def _find(self, *stems: str, files_only: bool = False) -> Path | None:
        found = [
            p for p in sorted(self.folder.iterdir()) if p.stem.lower() in stems and not (files_only and p.is_dir())
        ]
        readable = [p for p in found if p.is_dir() or p.suffix.lower() in SUFFIXES] or found
        if len(readable) > 1:
            raise InputError(
                f"{self.folder} has both {readable[0].name} and {readable[1].name}. Keep one of them there."
            )
        return readable[0] if readable else None

    @staticmethod
    def _is_sat(train: Path | None) -> bool:
        return train is not None and train.stem.lower() == SAT_POOL

    def _numbered(self, is_needed: bool) -> Rows | None:
        """Return SAT's labelled set: the only file `train_N`, if it has N texts of each class."""
        found = [path for path in sorted(self.folder.glob("train_*.csv")) if re.fullmatch(r"train_\d+", path.stem)]
        if len(found) > 1 and is_needed:
            names = " and ".join(path.name for path in found)
            raise InputError(f"{self.folder} has the labelled sets {names}. Copy the one to use to labeled.csv.")
        if len(found) != 1:
            return None
        before, rows = set(self.used), self._read(found[0], needs_labels=False)
        if set(Counter(rows.labels).values()) == {int(found[0].stem.removeprefix("train_"))} and all(rows.labels):
            return rows
        self.used = before
        return None

    def _rows(self, path: Path | None) -> Rows | None:
        return self._read(path) if path else None

    def _read(self, path: Path, needs_labels: bool = True) -> Rows:
        self.used.add(path)
        columns, table = LITERAL_COLUMNS if path.is_dir() else self.columns, folders.read_source(path, self.columns)
        if needs_labels or columns.has_labels(table):
            return self._with_back_translations(columns.rows(table, str(path)), path)
        return self._with_back_translations(columns.unlabeled_rows(table, str(path)), path)

    def _texts(self, path: Path) -> Rows:
        self.used.add(path)
        return self.columns.unlabeled_rows(folders.read_source(path, self.columns), str(path))

    def _with_back_translations(self, rows: Rows, path: Path) -> Rows:
        """Add those that SAT and JointMatch keep, row for row, in a second file: bt_20.csv for train_20.csv."""
        beside = path.with_name(f"bt_{path.stem.removeprefix('train_').removesuffix('_data')}.csv")
        if path == self.folder or not beside.is_file():
            return rows
        self.used.add(beside)
        if len(table := read_table(beside, is_paraphrase)) != len(rows.texts):
            raise InputError(
                f"{beside} has {len(table):,} rows, and {path.name} has {len(rows.texts):,}. "
                "It must hold a back-translation for each, in the same order. Download both again."
            )
        return replace(rows, paraphrases={**rows.paraphrases, **read_paraphrases(table, rows.texts)})
