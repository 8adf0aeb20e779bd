"""A card is the TOML file that describes a public data set: where to download it, its layout, and its credit."""

import functools
import importlib
import tomllib
from pathlib import Path
from typing import Any, Literal

import pydantic

from sstc_bench.language import ENGLISH


class File(pydantic.BaseModel, extra="forbid"):
    path: str
    sha256: str | None = None


class Portion(pydantic.BaseModel, extra="forbid"):
    """One part of a data set, such as its training rows."""

    rows: int
    files: list[File] = []
    """Empty for a test portion that is drawn from the training files."""
    folder: str = ""
    """In an archive: the folder that holds a folder per class."""
    key: str = ""
    """In a JSON object: the key of the rows."""
    lines: tuple[int, int] | None = None
    """The first and last row, from 1, of a file that holds both portions."""
    format: dict[str, Any] = {}
    """Keys of the card, such as `address` and `layout`, that have another value for this portion's files."""


class Card(pydantic.BaseModel, extra="forbid"):
    name: str
    title: str
    credit: str
    terms: str
    citation: str
    caveat: str = ""
    task: str = "topic"
    language: str = pydantic.Field(ENGLISH, pattern="^[a-z]{2,3}$")
    """Its ISO 639 code."""
    classes: list[str]
    descriptions: dict[str, str] = {}
    """In plain words, for the classes whose names do not say enough once spelt out."""
    labels: str
    unlabeled: int | None = None
    prepare: Literal["nothing", "drop-headers", "drop-breaks"] = "nothing"
    replace: dict[str, str] = {}
    """Regular expressions for a corpus's own markup, and what takes their place."""

    layout: Literal["parquet", "class-folders", "delimited", "json", "json-lines", "parallel-lines", "lines"]
    address: str
    other_addresses: list[str] = []
    revision: str = ""
    files_of: str = ""
    """Another card with the same files, whose download it shares."""
    encoding: str = "utf-8-sig"
    member: str = ""
    """The file to read in a zip."""
    separator: str = ","
    quoted: bool = True
    header: list[str] = []
    """The columns' names, where rows are lists and the file has no header."""
    pattern: str = ""
    """A regular expression for one line, with the groups `text` and `label`."""
    text_columns: list[str] = ["text"]
    label_column: str = "label"
    paraphrase_columns: list[str] = []
    codes: list[str] = []
    """What the files call the classes, if not by their names."""
    single_label: bool = False
    """Leave out the texts that have several labels."""
    several_labels: bool = False
    """Each label is a list, or codes with commas. If `label_column` is empty, each class has a 0/1 column."""
    drop_tested: bool = False
    """Leave out the training texts that have the letters and digits of a test text. `rows` counts the rest."""
    train: Portion
    test: Portion
    labeled: Portion | None = None
    """The labelled set that its authors fixed. `train` is then the pool."""
    dev: Portion | None = None

    @property
    def portions(self) -> dict[str, Portion]:
        """The portions that it has, by their names in `Parts`."""
        return {name: each for name in ("train", "test", "labeled", "dev") if (each := getattr(self, name))}

    def of(self, portion: Portion) -> "Card":
        """Return the card as it applies to one portion's files."""
        return Card(**dict(self) | portion.format)


_parse = functools.cache(tomllib.loads)


def all_cards() -> dict[str, Card]:
    folder = Path(next(iter(importlib.import_module("sstc_datasets").__path__)))
    return {p.stem: Card(name=p.stem, **_parse(p.read_text("utf-8"))) for p in sorted(folder.glob("*.toml"))}
