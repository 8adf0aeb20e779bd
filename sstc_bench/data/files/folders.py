"""A user's file, shards or class folders as a table."""

import re
from pathlib import Path

import pandas as pd

from sstc_bench.data.files import limits
from sstc_bench.data.files.columns import USUAL_COLUMNS, Columns
from sstc_bench.data.files.missing import with_listed_classes
from sstc_bench.data.files.read import SUFFIXES, read_table
from sstc_bench.data.files.text import read_text
from sstc_bench.errors import InputError

UNLABELED_FOLDERS = ("unlabeled", "unlabelled", "unsup")
NOT_TEXT = (".pdf", ".docx", ".xlsx", ".parquet", ".png", ".jpg")


def read_source(path: Path, columns: Columns = USUAL_COLUMNS) -> pd.DataFrame:
    """Read a file's table, or that of a folder with one subfolder of text files per class."""
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.is_dir() and (paths := shards(path, "train")):
        return read_shards(paths, columns)
    if path.is_dir():
        return _read_class_folders(path)
    return read_table(path, columns.is_known, not columns.no_header, columns.sheet)


def shards(folder: Path, split: str) -> list[Path]:
    """Return a split's files as the Hugging Face Hub names them, such as data/train-00000-of-00002.parquet."""
    pattern = f"{split}-[0-9]*-of-[0-9]*"
    found = sorted(path for place in ("", "*/") for path in folder.glob(place + pattern) if path.suffix in SUFFIXES)
    if len(places := sorted({path.parent for path in found})) > 1:
        raise InputError(f"{folder} holds several data sets, such as {places[0]} and {places[1]}. Name one of those.")
    if found and len(found) != (expected := int(re.findall(r"-of-(\d+)", found[0].name)[0])):
        raise InputError(f"{places[0]} has {len(found)} of the {expected} {split} files. Download it again.")
    return found


def read_shards(paths: list[Path], columns: Columns) -> pd.DataFrame:
    limits.check_size(sum(path.stat().st_size for path in paths), paths[0].parent)
    return pd.concat([read_source(path, columns) for path in paths], ignore_index=True)


def is_visible(path: Path) -> bool:
    return not path.name.startswith((".", "__MACOSX")) and path.name.lower() not in ("thumbs.db", "desktop.ini")


def subfolders(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.is_dir() and is_visible(path)]


def _read_class_folders(folder: Path) -> pd.DataFrame:
    files = [
        path for sub in subfolders(folder) for path in sorted(sub.iterdir()) if path.is_file() and is_visible(path)
    ]
    if not files:
        raise InputError(f"{folder} has no train.* file and no folder of text files per class. Give one or the other.")
    if other := next((path for path in files if path.suffix.lower() in NOT_TEXT), None):
        raise InputError(f"{other} is not a text file. A class's folder holds one plain text file per text.")
    limits.check_size(sum(path.stat().st_size for path in files), folder)
    labels = ["" if path.parent.name.lower() in UNLABELED_FOLDERS else path.parent.name for path in files]
    names = [path.relative_to(folder).as_posix() for path in files]
    table = pd.DataFrame({"file": names, "text": [read_text(path) for path in files], "label": labels})
    return with_listed_classes(table, "label", set(labels) - {""})
