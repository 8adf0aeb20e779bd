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
from sstc_bench.data.corpus import Corpus, Rows
from sstc_bench.data.files.split_files import read_folder
from sstc_bench.data.layouts import read_portion
from sstc_bench.data.parts import Parts
from sstc_bench.errors import InputError, UnavailableError, first_line
from sstc_bench.storage.digests import text_key
from sstc_bench.storage.download import fetch
from sstc_bench.targets import all_codes

OWN_TEST_EVERY = 5
"""In a data set with no published split, one text in this many of each class is a test text."""


def mirror(name: str) -> Path | None:
    """Return the data set's folder under SSTC_BENCH_DATA, if it has one."""
    if not (root := os.environ.get("SSTC_BENCH_DATA")):
        return None
    if not (folder := Path(root).expanduser()).is_dir():
        raise InputError(f"SSTC_BENCH_DATA names {root}, which is not a folder. Correct or unset it.")
    return folder / name if (folder / name).is_dir() else None


def load_card(card: Card) -> Corpus:
    parts = _from_mirror(card, folder) if (folder := mirror(card.name)) else _download(card)
    corpus, train, test = parts.to_corpus(card.name, card.classes), parts.train, parts.test
    assert test
    caveats = ([card.caveat] if card.caveat else []) + corpus.caveats
    if not card.test.files:
        caveats.append(f"{card.name} has no published split. Ours drops repeats and tests on a fifth of each class.")
    if (len(train.texts), len(test.texts)) != (card.train.rows, card.test.rows):
        caveats.append(
            f"This copy of {card.name} is a sample: {len(train.texts):,} of {card.train.rows:,} training texts "
            f"and {len(test.texts):,} of {card.test.rows:,} test texts."
        )
    corpus = replace(corpus, default_labels=card.labels, default_unlabeled=card.unlabeled, caveats=caveats)
    return replace(
        corpus, language=card.language, citation=card.citation, source=card.name, described=card.descriptions
    )


def _prepare(card: Card, read: dict[str, Rows]) -> Parts:
    """Remove the corpus's markup and, if the card says so, the training texts that are test texts too."""
    for name, rows in read.items():
        own = card.of(card.portions.get(name, card.train))
        texts = [_prepared(text, own) for text in rows.texts]
        others = {
            column: {_prepared(text, own): _prepared(other, own) for text, other in known.items()}
            for column, known in rows.paraphrases.items()
        }
        read[name] = replace(rows, texts=texts, paraphrases=others)
    if card.drop_tested:
        tested = set(map(_letters, read["test"].texts))
        read["train"] = read["train"].where(lambda text: _letters(text) not in tested)
    return Parts(**read)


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


def _from_mirror(card: Card, folder: Path) -> Parts:
    read = {name: rows for name, rows in read_folder(folder)._asdict().items() if rows}
    for name in card.portions:
        if name not in read:
            files = ", ".join(f"{each}.*" for each in card.portions)
            raise InputError(f"{folder} has no {name} file. A mirror of {card.name} holds {files}.")
    read = {name: read[name] for name in card.portions}
    labels = [label for rows in read.values() for label in rows.labels]
    if strangers := sorted(all_codes(labels) - {*card.classes}) or ["None"] * (None in labels):
        raise InputError(
            f"{folder} has the label {strangers[0]!r}, which is not a class of {card.name}. "
            f"A mirror's labels are class names, such as {card.classes[0]!r}."
        )
    return _prepare(card, read)


def _download(card: Card) -> Parts:
    paths = {name: _fetch(card.of(portion), portion) for name, portion in card.portions.items()}
    try:
        read = {name: read_portion(card, each, paths[name]) for name, each in card.portions.items() if each.files}
        if not card.test.files:
            read["train"], read["test"] = own_split(read["train"])
        parts = _prepare(card, read)
        for name, portion in card.portions.items():
            count = len(getattr(parts, name).texts)
            if count != portion.rows:  # the only check there is for a file with no published digest
                raise ValueError(f"it has {count:,} rows, not {portion.rows:,}")
    except (OSError, EOFError, LookupError, ValueError, csv.Error, tarfile.TarError, zipfile.BadZipFile) as error:
        for path in set().union(*paths.values()):  # set aside, or it would be taken from the cache every time
            path.replace(path.with_name(f"{path.name}.damaged"))
        raise UnavailableError(
            f"The download of {card.name} in {paths['train'][0].parent} is damaged: {first_line(error)}. "
            "Repeat the command to fetch it again."
        ) from error
    return parts


def _fetch(card: Card, portion: Portion) -> list[Path]:
    chosen = os.environ.get(f"SSTC_BENCH_URL_{card.name.upper()}")
    addresses = [chosen] if chosen else [card.address, *card.other_addresses]
    every_path = {file.path for each in card.portions.values() for file in each.files}
    names_differ = len({Path(path).name for path in every_path}) == len(every_path)
    paths = []
    for file in portion.files:
        first, *others = (each.replace("{revision}", card.revision).replace("{path}", file.path) for each in addresses)
        try:
            name = Path(file.path).name if names_differ else file.path
            paths.append(fetch(first, f"{card.files_of or card.name}/{name}", file.sha256, others))
        except UnavailableError as error:
            files = " and ".join(f"{each}.*" for each in card.portions)
            raise UnavailableError(f"{error}, or put {files} in $SSTC_BENCH_DATA/{card.name}.") from error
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
