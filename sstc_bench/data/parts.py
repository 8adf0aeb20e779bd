"""Make one corpus of the parts that a data set comes in: training, test, labelled, unlabelled and dev rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sstc_bench.data.corpus import Corpus, Part, Rows, encode
from sstc_bench.data.paraphrases import Paraphrases
from sstc_bench.errors import InputError
from sstc_bench.targets import all_codes
from sstc_bench.wording import counted


class Parts(NamedTuple):
    train: Rows
    test: Rows | None = None
    labeled: Rows | None = None
    """The labelled set that the data's authors fixed, for `--labels given`."""
    unlabeled: Rows | None = None
    dev: Rows | None = None

    @property
    def training(self) -> Rows:
        """All the rows that may be trained on, the given labelled set first."""
        parts = self._training_parts
        return Rows([text for part in parts for text in part.texts], [label for part in parts for label in part.labels])

    @property
    def _training_parts(self) -> list[Rows]:
        return [part for part in (self.labeled, self.train, self.unlabeled) if part]

    def to_corpus(self, name: str, order: list[str] | None = None) -> Corpus:
        """Number the classes, in `order` or else by name. The corpus's caveats say which rows were left out."""
        parts, said = self._without_repeats()
        corpus = encode(parts.training, parts.test, name, order)
        classes = corpus.classes
        if parts.labeled and (lacking := sorted(set(classes) - all_codes(parts.labeled.labels))):
            said.append(f"The given labelled set has no text of the class {', '.join(map(repr, lacking[:5]))}.")
        if parts.labeled and parts.test and (untested := sorted(set(classes) - all_codes(parts.test.labels))):
            said.append(f"No test text has the class {', '.join(map(repr, untested[:5]))}, which is trained on.")
        return replace(
            corpus,
            caveats=said,
            given=len(parts.labeled.texts) if parts.labeled else 0,
            dev=_dev_part(parts.dev, classes) if parts.dev and not corpus.target.several else None,
            paraphrases=Paraphrases(parts._training_parts),
        )

    def _without_repeats(self) -> tuple["Parts", list[str]]:
        """Drop pool texts that are in the given labelled set, and dev texts that may be test texts. Say how many."""
        train, dev, said = self.train, self.dev, []
        if self.labeled:
            _check_labeled(self.labeled, self.test)
            train = _without(train, self.labeled)
            if count := len(self.train.texts) - len(train.texts):
                said.append(f"{count:,} texts of the pool are in the given labelled set, and count only there.")
        if self.dev:
            dev = _without(self.dev, self.test or train, labelled_only=not self.test)
            if count := len(self.dev.texts) - len(dev.texts):
                said.append(
                    f"{count:,} dev texts are {'' if self.test else 'possible '}test texts too, and are left out."
                )
        return self._replace(train=train, dev=dev), said


def _key(text: str) -> str:
    return " ".join(text.casefold().split())


def _is_among(rows: Rows, labelled_only: bool = False) -> Callable[[str], bool]:
    pairs = zip(rows.texts, rows.labels, strict=True)
    keys = {_key(text) for text, label in pairs if label is not None or not labelled_only} - {""}
    return lambda text: _key(text) in keys


def _without(rows: Rows, others: Rows, labelled_only: bool = False) -> Rows:
    is_other = _is_among(others, labelled_only)
    return rows.where(lambda text: not is_other(text))


def _check_labeled(labeled: Rows, test: Rows | None) -> None:
    if not labeled.texts:
        raise InputError(
            f"{labeled.source} is the labelled set, but has no rows. Fill it, or take it out of the folder."
        )
    pairs = zip(labeled.texts, labeled.labels, strict=True)
    if blank := [text for text, label in pairs if label is None and text.strip()]:
        raise InputError(
            f"{labeled.source} is the labelled set, but {len(blank):,} of its texts have no label, such as "
            f"{blank[0][:60]!r}. Label them, or move them to unlabeled.csv."
        )
    if test and (tested := labeled.where(_is_among(test)).texts):
        raise InputError(
            f"{test.source} also has {counted(len(tested), 'labelled text')} of {labeled.source}, such as "
            f"{tested[0][:60]!r}. That would inflate every score, so delete them from one of the two."
        )


def _dev_part(dev: Rows, classes: list[str]) -> Part:
    if strangers := sorted(map(str, set(dev.labels) - {None, *classes})):
        raise InputError(
            f"{dev.source} has dev rows of a class with no training row: {', '.join(map(repr, strangers[:5]))}. "
            "Correct the spelling, delete those rows, or label training rows for it."
        )
    number = {label: c for c, label in enumerate(classes)}
    rows = [(text, number[label]) for text, label in zip(dev.texts, dev.labels, strict=True) if label is not None]
    return Part([text for text, _ in rows], np.array([c for _, c in rows], int))
