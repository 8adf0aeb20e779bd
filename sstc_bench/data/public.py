"""Load the public data set that a card describes, from a local mirror or by downloading it."""

import csv
import os
import re
import tarfile
import zipfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from sstc_bench.data.cards import Card, Portion
from sstc_bench.data.corpus import Corpus, Rows, encode
from sstc_bench.data.files.folders import read_folder
from sstc_bench.data.layouts import read_portion
from sstc_bench.errors import InputError, UnavailableError, first_line
from sstc_bench.storage.digests import text_key
from sstc_bench.storage.download import fetch

OWN_TEST_EVERY = 5


def mirror(name: str) -> Path | None:
    """Return the data set's folder under SSTC_BENCH_DATA, if it has one."""
    if not (root := os.environ.get("SSTC_BENCH_DATA")):
        return None
    if not (folder := Path(root).expanduser()).is_dir():
        raise InputError(f"SSTC_BENCH_DATA names {root}, which is not a folder. Correct or unset it.")
    return folder / name if (folder / name).is_dir() else None


def load_card(card: Card) -> Corpus:
    train, test = _from_mirror(card, folder) if (folder := mirror(card.name)) else _download(card)
    caveats = [card.caveat] if card.caveat else []
    if not card.test.files:
        caveats.append(f"{card.name} has no published split. Ours drops repeats and tests on a fifth of each class.")
    if card.language != "English":
        caveats.append(f"{card.name} is in {card.language}, which an English encoder reads badly.")
    if (len(train.texts), len(test.texts)) != (card.train.rows, card.test.rows):
        caveats.append(
            f"This copy of {card.name} is a sample: {len(train.texts):,} of {card.train.rows:,} training texts "
            f"and {len(test.texts):,} of {card.test.rows:,} test texts."
        )
    corpus = Corpus(card.name, *encode(train, test, card.name, card.classes), card.labels, card.unlabeled, caveats)
    return replace(corpus, citation=card.citation, source=card.name, described=card.descriptions, given=card.given)


def _prepare(card: Card, train: Rows, test: Rows) -> tuple[Rows, Rows]:
    """Remove the corpus's markup and, if the card says so, the training texts that are test texts too."""
    parts = ((train, card.of(card.train)), (test, card.of(card.test)))
    train, test = (Rows([_prepared(text, own) for text in rows.texts], rows.labels) for rows, own in parts)
    if not card.drop_tested:
        return train, test
    tested = set(map(_letters, test.texts))
    kept = [row for row, text in enumerate(train.texts) if _letters(text) not in tested]
    return Rows([train.texts[row] for row in kept], [train.labels[row] for row in kept]), test


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def _prepared(text: str, card: Card) -> str:
    if card.prepare == "drop-headers":
        return text.partition("\n\n")[2]
    if card.prepare == "drop-breaks":
        return re.sub(r"(?:<br\s*/?>\s*)+", " ", text).strip()
    for markup, replacement in card.replace.items():
        text = re.sub(markup, replacement, text)
    return text


def _from_mirror(card: Card, folder: Path) -> tuple[Rows, Rows]:
    train, test = read_folder(folder)
    if test is None:
        raise InputError(f"{folder} has no test file. A mirror holds both train.* and test.*.")
    if strangers := sorted(map(str, {*train.labels, *test.labels} - {*card.classes})):
        raise InputError(
            f"{folder} has the label {strangers[0]!r}, which is not a class of {card.name}. "
            f"A mirror's labels are class names, such as {card.classes[0]!r}."
        )
    return _prepare(card, train, test)


def _download(card: Card) -> tuple[Rows, Rows]:
    paths = [_fetch(card.of(portion), portion) for portion in (card.train, card.test)]
    try:
        train = read_portion(card, card.train, paths[0])
        train, test = (train, read_portion(card, card.test, paths[1])) if card.test.files else own_split(train)
        train, test = _prepare(card, train, test)
        for rows, portion in ((train, card.train), (test, card.test)):
            if len(rows.texts) != portion.rows:  # the only check there is for a file with no published digest
                raise ValueError(f"it has {len(rows.texts):,} rows, not {portion.rows:,}")
    except (OSError, EOFError, LookupError, ValueError, csv.Error, tarfile.TarError, zipfile.BadZipFile) as error:
        for path in {*paths[0], *paths[1]}:  # set aside, or it would be taken from the cache every time
            path.replace(path.with_name(f"{path.name}.damaged"))
        raise UnavailableError(
            f"The download of {card.name} in {paths[0][0].parent} is damaged: {first_line(error)}. "
            "Repeat the command to fetch it again."
        ) from error
    return train, test


def _fetch(card: Card, portion: Portion) -> list[Path]:
    chosen = os.environ.get(f"SSTC_BENCH_URL_{card.name.upper()}")
    addresses = [chosen] if chosen else [card.address, *card.other_addresses]
    every_path = {file.path for file in (*card.train.files, *card.test.files)}
    names_differ = len({Path(path).name for path in every_path}) == len(every_path)
    paths = []
    for file in portion.files:
        first, *others = (each.replace("{revision}", card.revision).replace("{path}", file.path) for each in addresses)
        try:
            name = Path(file.path).name if names_differ else file.path
            paths.append(fetch(first, f"{card.name}/{name}", file.sha256, others))
        except UnavailableError as error:
            raise UnavailableError(f"{error}, or put train.* and test.* in $SSTC_BENCH_DATA/{card.name}.") from error
    return paths


def own_split(rows: Rows) -> tuple[Rows, Rows]:
    """Drop repeated texts, order the rest by their digests, and make every fifth of each class a test text."""
    label_of: dict[str, str | None] = {}
    for text, label in zip(rows.texts, rows.labels, strict=True):
        label_of.setdefault(text, label)
    train, test = Rows([], []), Rows([], [])
    seen: Counter[str | None] = Counter()
    for text in sorted(label_of, key=text_key):
        seen[label_of[text]] += 1
        part = train if seen[label_of[text]] % OWN_TEST_EVERY else test
        part.texts.append(text)
        part.labels.append(label_of[text])
    return train, test
