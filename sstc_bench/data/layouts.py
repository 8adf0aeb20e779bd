"""Read a card's downloaded files, by its layout."""

import csv
import hashlib
import io
import json
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow.parquet as pq

from sstc_bench.data.cards import Card, Portion
from sstc_bench.data.corpus import Rows
from sstc_bench.targets import Codes


def read_portion(card: Card, portion: Portion, paths: list[Path]) -> Rows:
    card = card.of(portion)
    names = dict(zip(card.codes or card.classes, card.classes, strict=True))
    if card.layout == "parquet":
        return _read_parquet(paths, card.text_columns, card.label_column, card.classes)
    if card.layout == "class-folders":
        return _read_class_folders(paths[0], portion.folder, names, card.single_label, card.encoding)
    records = list(_records(card, portion, [_text(path, card) for path in paths]))
    if portion.lines:
        records = records[portion.lines[0] - 1 : portion.lines[1]]
    if card.single_label:
        records = [record for record in records if "," not in record[card.label_column]]
    texts = [" ".join(record[column].strip() for column in card.text_columns) for record in records]
    others = {name: dict(zip(texts, (row[name] for row in records), strict=True)) for name in card.paraphrase_columns}
    return Rows(texts, [_label(card, record, names) for record in records], str(paths[0]), others)


def _label(card: Card, record: Mapping[str, Any], names: Mapping[str, str]) -> str:
    if not card.several_labels:
        return names[record[card.label_column].strip()]
    if not card.label_column:
        return Codes.of(name for code, name in names.items() if int(record[code]))
    cell = record.get(card.label_column, [])
    return Codes.of(names[code] for code in (cell.split(",") if isinstance(cell, str) else cell))


def _text(path: Path, card: Card) -> str:
    if not card.member:
        return path.read_bytes().decode(card.encoding)
    with zipfile.ZipFile(path) as archive:
        return archive.read(card.member).decode(card.encoding)


def _lines(text: str) -> list[str]:
    """Split at line feeds only. `splitlines` would also break at the Unicode line ends that texts hold."""
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]


def _records(card: Card, portion: Portion, texts: list[str]) -> Iterable[Mapping[str, Any]]:
    if card.layout == "parallel-lines":
        return ({"text": text, "label": label} for text, label in zip(*map(_lines, texts), strict=True))
    return (record for text in texts for record in _records_of_file(card, portion, text))


def _records_of_file(card: Card, portion: Portion, text: str) -> Iterable[Mapping[str, Any]]:
    if card.layout == "delimited":
        quoting: Any = csv.QUOTE_MINIMAL if card.quoted else csv.QUOTE_NONE
        return csv.DictReader(io.StringIO(text, "\n"), card.header or None, delimiter=card.separator, quoting=quoting)
    if card.layout == "json-lines":
        return map(json.loads, _lines(text))
    if card.layout == "json":
        rows = json.loads(text)[portion.key] if portion.key else json.loads(text)
        return (dict(zip(card.header, row, strict=True)) for row in rows) if card.header else rows
    return (match.groupdict() for line in _lines(text) if (match := re.fullmatch(card.pattern, line)))


def _read_parquet(paths: list[Path], text_columns: list[str], label_column: str, classes: list[str]) -> Rows:
    """Read Hub shards, whose labels count from 0. Several text columns are joined with a space."""
    texts: list[str] = []
    labels: list[str | None] = []
    for path in paths:
        for batch in pq.ParquetFile(path).iter_batches(columns=[*text_columns, label_column]):
            fields = zip(*(batch[column].to_pylist() for column in text_columns), strict=True)
            texts += [" ".join(part for part in parts if part) for parts in fields]
            labels += [classes[label] for label in batch[label_column].to_pylist()]
    return Rows(texts, labels)


def _members(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            members = (each for each in zipped.infolist() if not each.is_dir())
            yield from ((PurePosixPath(each.filename), zipped.read(each)) for each in members)
        return
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and (stream := archive.extractfile(member)):
                yield PurePosixPath(member.name), stream.read()


def _read_class_folders(path: Path, folder: str, names: dict[str, str], single_label: bool, encoding: str) -> Rows:
    """Read a tar or zip archive of `<folder>/<class>/<id>` files. Nothing is unpacked to disk.

    With `single_label`, a document that is filed under several classes is left out. Rows are in the order of the
    SHA-256 of `<class>/<id>`, which is a mirror's order too, so a seed picks the same labels from either.
    """
    members = (each for each in _members(path) if each[0].parent.parent.name == folder and each[0].parent.name in names)
    documents = [(place.parent.name, place.name, data.decode(encoding, errors="replace")) for place, data in members]
    copies = Counter(identifier for _, identifier, _ in documents)
    kept = [document for document in documents if not single_label or copies[document[1]] == 1]
    kept.sort(key=lambda document: hashlib.sha256(f"{document[0]}/{document[1]}".encode()).hexdigest())
    return Rows([text for _, _, text in kept], [names[code] for code, _, _ in kept])
