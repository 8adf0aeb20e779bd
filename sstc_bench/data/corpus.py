"""A data set in memory."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from sstc_bench.data.paraphrases import Paraphrases
from sstc_bench.errors import InputError
from sstc_bench.method import spelt_out
from sstc_bench.storage.digests import digest, texts_digest
from sstc_bench.targets import NO_LABEL as NO_LABEL
from sstc_bench.targets import ONE_CLASS, Codes, SeveralLabels, Target, all_codes, codes_of

FEWEST_SAMPLED = 20
"""The fewest texts that a class keeps when a total of training texts is sampled."""


@dataclass(frozen=True)
class Rows:
    """Texts and class names as a file has them. None is a blank label, and several labels are `Codes`."""

    texts: list[str]
    labels: list[str | None]
    source: str = field(default="", compare=False)
    """The file, for messages."""
    paraphrases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each of the file's columns of paraphrases: each text's, unless its cell is blank."""

    def where(self, keeps: Callable[[str], bool]) -> "Rows":
        """Return the rows whose texts pass a test."""
        kept = [row for row, text in enumerate(self.texts) if keeps(text)]
        return replace(self, texts=[self.texts[row] for row in kept], labels=[self.labels[row] for row in kept])


@dataclass(frozen=True, eq=False)
class Part:
    texts: list[str]
    labels: np.ndarray
    """Positions in the corpus's classes, or NO_LABEL. With several labels, `corpus.target.truth` gives the matrix."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """A data set: its classes, its training and test texts, and the defaults for splitting it."""

    name: str
    classes: list[str]
    train: Part
    test: Part | None
    """None when test rows must be drawn from `train` for each seed."""
    default_labels: str = "10%"
    default_unlabeled: int | None = None
    caveats: list[str] = field(default_factory=list)
    """Sentences that every table of this data must carry."""
    citation: str = ""
    source: str = ""
    """What to pass as --dataset to get this data again."""
    columns: dict[str, str] = field(default_factory=dict)
    """The text and label columns, where the user chose them."""
    described: dict[str, str] = field(default_factory=dict)
    """Plain words for some of the classes."""
    classes_file: str = ""
    """Where those came from, if not from a card."""
    given: int = 0
    """How many training rows, from the first, are the labelled set that the data's authors fixed (`--labels given`)."""
    dev: Part | None = None
    """The data's own dev rows. Without them, `--dev` takes rows of `train`."""
    paraphrases: Paraphrases = field(default_factory=Paraphrases)
    language: str = ""
    """The code of its language. If empty, it is detected when runs are planned."""
    target: Target = ONE_CLASS

    @property
    def descriptions(self) -> list[str]:
        """For each class: its description, or else its name spelt out."""
        return [self.described.get(name) or spelt_out(name) for name in self.classes]

    @property
    def dev_source(self) -> Part:
        """The rows that a split's dev rows point into."""
        return self.dev or self.train

    @functools.cached_property
    def digest(self) -> str:
        parts = [part for part in (self.train, self.test) if part]
        rows = [(texts_digest(part.texts), part.labels.tolist()) for part in parts]
        return digest(self.classes, rows, *self.target.identity())

    def sampled(self, train: int | None = None, test: int | None = None, total: int | None = None) -> "Corpus":
        """Return a smaller corpus, the same for every seed, to save the time of encoding the rest.

        It keeps at most `train` training rows of each class, and `test` test rows in all. `total` limits the training
        rows in all, at the classes' own shares but with at least FEWEST_SAMPLED of each. Test rows keep their
        positions, and a larger sample contains a smaller one.
        """
        self.target.check(self.name, {"--train-sample": train})
        corpus, said = self, []
        order, labels = np.random.default_rng(0).permutation(len(self.train.texts)), self.train.labels
        kept, groups = [], self.target.groups(labels)
        for c in np.unique(groups):
            share = max(FEWEST_SAMPLED, int((groups[order[:total]] == c).sum()))
            kept.append(order[groups[order] == c][: min(share, train or share)])
        rows = np.union1d(np.concatenate(kept), np.arange(self.given))
        if len(rows) < len(order):
            corpus = replace(corpus, train=Part([self.train.texts[row] for row in rows], labels[rows]))
            said.append(f"Of {self.name}, a fixed sample of {len(rows):,} training texts was used.")
        if test and self.test and test < (size := len(self.test.texts)):
            labels = np.where(np.random.default_rng(0).permutation(size) < test, self.test.labels, NO_LABEL)
            corpus = replace(corpus, test=Part(self.test.texts, labels))
            said.append(f"{self.name} is scored on a fixed random {test:,} of its {size:,} test texts.")
        return replace(corpus, caveats=[*self.caveats, *said])


def encode(train: Rows, test: Rows | None, name: str, order: list[str] | None = None) -> Corpus:
    """Number the classes, in `order` or else by name. The test rows have no say in it."""
    present = all_codes(train.labels)
    classes = [label for label in order if label in present] if order else sorted(present)
    if len(classes) < 2:
        found = f"only the class {classes[0]!r}" if classes else "no labelled rows"
        raise InputError(f"{name} has {found}. Label some texts of at least two classes.")
    if test and (strangers := sorted(all_codes(test.labels) - set(classes))):
        raise InputError(
            f"{name} has test rows of a class with no training row: {', '.join(map(repr, strangers[:5]))}. "
            "Correct the spelling, or label training rows for it."
        )
    if test is not None and all(label is None for label in test.labels):
        raise InputError(f"{name} has no labelled test rows. Label them, or give the training file alone.")

    labels = [*train.labels, *(test.labels if test else ())]
    target, sets = ONE_CLASS, [codes_of(label) for label in classes]
    if any(isinstance(label, Codes) for label in labels):
        sets = list(dict.fromkeys(codes_of(label) for label in labels if label is not None))
        target = SeveralLabels(sets, classes)
    number = {codes: i for i, codes in enumerate(sets)}

    def part(rows: Rows) -> Part:
        numbers = [NO_LABEL if label is None else number[codes_of(label)] for label in rows.labels]
        return Part(rows.texts, np.array(numbers, dtype=int))

    return Corpus(name, classes, part(train), None if test is None else part(test), target=target)
