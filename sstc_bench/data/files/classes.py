"""A user's descriptions of the classes: a table with the column `label` and, optionally, `description`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from sstc_bench.data.audit import same_spelling
from sstc_bench.data.corpus import Corpus
from sstc_bench.data.files.columns import Columns
from sstc_bench.data.files.missing import is_missing_text
from sstc_bench.data.files.read import read_table
from sstc_bench.errors import InputError, unknown

ClassesLike: TypeAlias = str | Path | pd.DataFrame | Mapping[Any, str] | Collection[Any]


def _as_table(given: ClassesLike) -> pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given
    if isinstance(given, Mapping):
        return pd.DataFrame(list(given.items()), columns=["label", "description"])
    if not isinstance(given, str | Path):
        return pd.DataFrame({"label": list(given)})
    if not (path := Path(given).expanduser()).is_file():
        raise InputError(f"There is no file {path}. --classes takes a table with the columns label and description.")
    return read_table(path, lambda name: name.strip().lower() in ("label", "description"))


def read_classes(given: ClassesLike) -> dict[str, str]:
    """Return each label's description, which may be empty, from a file, a DataFrame, a dict or a list of labels."""
    table, path = _as_table(given), given if isinstance(given, str | Path) else "classes"
    names = [str(name).strip().lower() for name in table.columns]
    if names.count("label") != 1 or names.count("description") > 1:
        raise InputError(f"{path} needs one column named label, and may have one named description.")
    has_words = "description" in names
    columns = Columns("description", "label", is_literal=True)
    rows = columns.rows(table if has_words else table.assign(description=""), str(path))
    found: dict[str, str] = {}
    for label, text in zip(rows.labels, rows.texts, strict=True):
        if label is None:
            raise InputError(f"In {path}, the description {text[:40]!r} has no label. Give it one, or delete it.")
        if found.setdefault(label, words := "" if is_missing_text(text) else " ".join(text.split())) != words:
            raise InputError(f"{path} describes the class {label!r} twice. Keep one row for it.")
    return found


def with_classes(corpus: Corpus, found: dict[str, str], given: ClassesLike) -> Corpus:
    """Replace the corpus's descriptions of its classes with those that `read_classes` found in `given`."""
    file = str(given) if isinstance(given, str | Path) else ""
    spelling = same_spelling(found, corpus.classes)
    found = {spelling.get(label, label): words for label, words in found.items()}
    for label in sorted(set(found) - set(corpus.classes)):
        raise unknown(f"class of {corpus.name}", label, corpus.classes, f"Correct it in {file or 'classes'}.")
    described = corpus.described | {label: words for label, words in found.items() if words}
    return replace(corpus, described=described, classes_file=file)
