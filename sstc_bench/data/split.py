"""The split protocol. A split depends on the data, the budget and the seed, never on the method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from sstc_bench.data.budget import GIVEN, TOTAL, WITH_LABELED, Budget, parse_stray
from sstc_bench.data.corpus import NO_LABEL, Corpus, Part
from sstc_bench.errors import InputError, TooFewError
from sstc_bench.storage.digests import digest, text_key, texts_digest

TEST_SHARE = 0.3
"""The share of each class that is tested on, where the data has no test file."""
HOLDOUT_SHARE = 0.25
"""The share of each class's training rows that `--holdout` scores on."""
HOLDOUT_MOST = 500
"""The most rows per class that `--holdout` scores on."""


@dataclass(frozen=True, eq=False)
class Split:
    """The rows that one seed draws. `test` indexes `scored`, `dev` any dev file, and the others the training file."""

    labeled: np.ndarray
    unlabeled: np.ndarray
    dev: np.ndarray
    test: np.ndarray
    scored: Part
    overlap: float
    """If each seed draws its own test rows: their number over that of the other labelled rows. Otherwise 0."""
    digest: str
    pairing: str = ""
    """A hash of the labelled and test rows alone. Runs that share it can be paired, even if their pools differ."""
    strays: Sequence[str] = ()
    """Texts from another data set, for `--stray`. In `unlabeled`, -1 is the first of them, -2 the second, and so on."""

    def pool_texts(self, corpus: Corpus) -> list[str]:
        return [corpus.train.texts[row] if row >= 0 else self.strays[-1 - row] for row in self.unlabeled.tolist()]

    def pool_labels(self, corpus: Corpus) -> np.ndarray:
        return np.where(self.unlabeled >= 0, corpus.train.labels[self.unlabeled.clip(min=0)], NO_LABEL)


def make_split(corpus: Corpus, budget: Budget, seed: int, strays: Sequence[str] = ()) -> Split:
    """Draw one seed's split.

    Each class is shuffled once. Labelled texts are taken from the front, and dev and unlabelled texts from the back. So
    a seed's 10 labels are among its 30, and a pool of limited size is the same for both. Texts with several labels are
    shuffled as one class. `strays` are the texts of the data set that `budget.stray` names.
    """
    _check_suits_target(corpus, budget)
    members, test, scored, overlap = _set_test_aside(corpus, budget.holdout, seed)
    if (budget.labels or corpus.default_labels) == GIVEN:
        members = [own[np.argsort(own >= corpus.given, kind="stable")] for own in members]
    own_dev = _own_dev(corpus, budget, seed)
    taken = 0 if corpus.dev else int(budget.dev)  # dev rows of each training class
    counts, thinning = _label_counts(corpus, budget, members, taken, seed), _thinning(budget, len(members), seed)
    labeled, unlabeled, dev = [], [], [own_dev]
    cap = corpus.default_unlabeled if budget.unlabeled is None else budget.pool_size
    owed = 0 if NO_LABEL in corpus.train.labels else budget.pool_size or 0
    for own, count, ratio in zip(members, counts, thinning, strict=True):
        if count + taken + owed > len(own):
            raise _too_few(corpus, budget, members)
        rest = own[count:][::-1]
        chosen = {"labeled": own[:count], "unlabeled": rest[taken:][:cap]}
        for part, rows in chosen.items():
            if budget.imbalance in (part, "both"):
                chosen[part] = rows[: math.ceil(round(len(rows) / ratio, 9))]
        labeled.append(chosen["labeled"])
        unlabeled.append(chosen["unlabeled"])
        dev.append(rest[:taken])
    unlabeled.append(_blank_rows(corpus, budget, seed, sum(map(len, unlabeled))))
    if (budget.unlabeled or "").endswith(WITH_LABELED):
        unlabeled += labeled
    # In class order, or in a sorted file's order, a text's position would give its label away.
    parts = [_generator(seed, "order").permutation(np.concatenate(part)) for part in (labeled, unlabeled, dev)]
    if budget.control:
        parts[1] = parts[1][:0]
    name = digest(corpus.digest, budget.holdout, [rows.tolist() for rows in (*parts, test)])
    if corpus.dev and len(own_dev):
        name = digest(name, texts_digest(corpus.dev.texts), corpus.dev.labels.tolist())
    pairing = digest(corpus.digest, budget.holdout, parts[0].tolist(), test.tolist())
    split = Split(parts[0], parts[1], parts[2], test, scored, overlap, name, pairing)
    return _with_strays(split, corpus, budget, seed, strays) if budget.stray and not budget.control else split


def _check_suits_target(corpus: Corpus, budget: Budget) -> None:
    """Refuse the counts per class where a text has several labels."""
    if corpus.target.several and (labels := budget.labels or corpus.default_labels).isdecimal():
        raise InputError(
            f"{corpus.name} has several labels per text, so --labels {labels} cannot be a count per class. "
            "Give a total, such as total:150, or a percentage."
        )
    per_class = {"--dev": budget.dev, "--imbalance": budget.imbalance != "none"}
    corpus.target.check(corpus.name, per_class | {f"--unlabeled {budget.unlabeled}": budget.pool_size})


def _own_dev(corpus: Corpus, budget: Budget, seed: int) -> np.ndarray:
    """Draw dev rows from the data's own dev file, if it has one."""
    if corpus.dev is None and budget.dev == "all":
        raise InputError(
            f"{corpus.name} has no dev file, so --dev all has no rows to take. Put dev.csv beside train.csv in a "
            "folder, or give a count per class to take from the training rows."
        )
    if corpus.dev is None or not budget.dev:
        return np.zeros(0, int)
    if not len(corpus.dev.labels):
        raise InputError(f"The dev file of {corpus.name} has no labelled text to use. Fill it, or leave out --dev.")
    if budget.dev == "all":
        return np.arange(len(corpus.dev.labels))
    members = [np.flatnonzero(corpus.dev.labels == c) for c in range(len(corpus.classes))]
    size, name = min(zip(map(len, members), corpus.classes, strict=True))
    if size < (count := int(budget.dev)):
        raise TooFewError(
            f"The dev file of {corpus.name} has {size} texts of the class {name!r}, too few for --dev {count}. "
            "Counts are per class: ask for fewer, or give --dev all."
        )
    return np.concatenate([_generator(seed, f"dev {c}").permutation(own)[:count] for c, own in enumerate(members)])


def _with_strays(split: Split, corpus: Corpus, budget: Budget, seed: int, strays: Sequence[str]) -> Split:
    """Replace a share of the pool with stray texts. A larger share replaces what a smaller one does, and more."""
    source, share = parse_stray(budget.stray)
    count = round(share * len(split.unlabeled))
    # Leave out strays that are also this corpus's own texts, or a test or dev text could get into the pool.
    own = {*corpus.train.texts, *split.scored.texts, *(corpus.dev.texts if corpus.dev else ())}
    foreign = [text for text in strays if text not in own]
    if len(foreign) < count:
        raise TooFewError(
            f"{source} has {len(foreign):,} texts that {corpus.name} lacks, and --stray {budget.stray} needs "
            f"{count:,}. Lower the share or --unlabeled, or name a larger data set."
        )
    drawn = [foreign[row] for row in _generator(seed, "stray texts").permutation(len(foreign))[:count]]
    pool = split.unlabeled.copy()
    pool[_generator(seed, "stray places").permutation(len(pool))[:count]] = -1 - np.arange(count)
    return replace(split, unlabeled=pool, strays=drawn, digest=digest(split.digest, texts_digest(drawn)))


def with_fixed_test(corpus: Corpus, rule: str = "content") -> Corpus:
    """Give a corpus that has no test file the same test rows at every seed, so that tuning never sees them.

    With the rule "content", a hash of each text decides. So sorting the file, or adding to it, never moves a text that
    tuning saw into the test. The rule "position" draws rows by their position, for tuning files of format 1.
    """
    if corpus.test is not None:
        return corpus
    texts, labels = corpus.train.texts, corpus.train.labels
    groups = corpus.target.groups(labels)
    if rule == "position":
        is_test = np.isin(np.arange(len(texts)), _set_test_aside(corpus, False, 0)[1])
    else:
        draws = np.array([int.from_bytes(text_key(" ".join(text.casefold().split()))[-4:]) / 2**32 for text in texts])
        is_test = (draws < TEST_SHARE) & (labels != NO_LABEL) & (np.arange(len(texts)) >= corpus.given)
        if not is_test.any() or not set(groups[is_test]) <= set(groups[~is_test]):
            raise TooFewError(f"{corpus.name} has too few texts of some class to set a fixed test aside. Label more.")
    train = Part([texts[row] for row in np.flatnonzero(~is_test)], labels[~is_test])
    test, count = Part(texts, np.where(is_test, labels, NO_LABEL)), is_test.sum()
    said = f"{corpus.name} has no test file, so {count:,} rows that tuning never saw are the test at every seed."
    if rule == "position":
        said = said.replace(" that tuning never saw", "") + " Tuning saw none, if the file is exactly as it was then."
    return replace(corpus, train=train, test=test, caveats=[*corpus.caveats, said])


def _generator(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, *purpose.encode()])


def _set_test_aside(corpus: Corpus, holdout: bool, seed: int) -> tuple[list[np.ndarray], np.ndarray, Part, float]:
    """Return each class's shuffled training rows, the test rows, the file that holds those, and their overlap."""
    groups, count = corpus.target.groups(corpus.train.labels), 1 if corpus.target.several else len(corpus.classes)
    members = [np.flatnonzero(groups == c) for c in range(count)]

    def shuffled(rows: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        return corpus.target.shuffled(rows, corpus.train.labels, generator)

    def draw(share: float, most: int, generator: np.random.Generator) -> np.ndarray:
        drawn = []
        for c, own in enumerate(members):
            free = own[own >= corpus.given]
            drawn.append(shuffled(free, generator)[: min(round(share * len(free)), most, len(own) - 1)])
            members[c] = np.setdiff1d(own, drawn[-1])
        if corpus.given and not any(map(len, drawn)):
            remedy = "Add a test file" if corpus.test is None else "Leave out --holdout"
            raise InputError(
                f"{corpus.name} has no labels to test on beside its labelled set. {remedy}, or label its pool."
            )
        if not any(map(len, drawn)):
            raise InputError(f"{corpus.name} has too few labelled rows to test on. Label several texts of each class.")
        return np.sort(np.concatenate(drawn))

    if corpus.test is None:
        test, scored = draw(TEST_SHARE, len(corpus.train.texts), _generator(seed, "test")), corpus.train
    else:
        test, scored = np.flatnonzero(corpus.test.labels != NO_LABEL), corpus.test
    if holdout:
        test, scored = (
            draw(HOLDOUT_SHARE, HOLDOUT_MOST * len(corpus.classes) // count, _generator(0, "holdout")),
            corpus.train,
        )
    overlap = len(test) / sum(map(len, members)) if corpus.test is None else 0.0
    return [shuffled(own, _generator(seed, f"class {c}")) for c, own in enumerate(members)], test, scored, overlap


def _thinning(budget: Budget, classes: int, seed: int) -> np.ndarray:
    """Return how many times fewer texts each class gets in an imbalanced set. The seed puts the classes in order."""
    place = np.argsort(_generator(seed, "minority").permutation(classes))
    powers = place < classes // 2 if budget.imbalance_shape == "step" else 1 - place / max(1, classes - 1)
    return budget.imbalance_ratio**powers


def _label_counts(corpus: Corpus, budget: Budget, members: list[np.ndarray], dev: int, seed: int) -> list[int]:
    """Return each class's number of labels. A total is a random sample of the texts, and a larger one contains it."""
    if (labels := budget.labels or corpus.default_labels) == GIVEN:
        if not corpus.given:
            raise InputError(
                f"{corpus.name} has no labelled set of its own, such as a folder's labeled.csv. "
                "Give a budget such as --labels 10."
            )
        return [int((own < corpus.given).sum()) for own in members]
    if not labels.startswith(TOTAL):
        return [_label_count(labels, len(own), dev) for own in members]
    classes = np.repeat(range(len(members)), [max(0, len(own) - dev) for own in members])
    if (total := int(labels.removeprefix(TOTAL))) > len(classes):
        raise TooFewError(
            f"{corpus.name} has {len(classes):,} texts to label, too few for --labels {labels}. Ask for fewer."
        )
    return np.bincount(_generator(seed, "total").permutation(classes)[:total], minlength=len(members)).tolist()


def _label_count(labels: str, available: int, dev: int) -> int:
    if labels == "all":
        return max(1, available - dev)
    if labels.endswith("%"):
        return max(1, math.floor(Fraction(labels[:-1]) * available / 100 + Fraction(1, 2)))
    return int(labels)


def _blank_rows(corpus: Corpus, budget: Budget, seed: int, taken: int) -> np.ndarray:
    """Draw rows that have no label. Their class is unknown, so they fill what is left of the pool's total."""
    blank = np.flatnonzero(corpus.train.labels == NO_LABEL)
    if budget.pool_size is None or not len(blank):
        return blank
    wanted = budget.pool_size * len(corpus.classes) - taken
    if wanted > len(blank):
        most = (len(blank) + taken) // len(corpus.classes)
        raise InputError(f"{corpus.name} has unlabelled texts for at most {most} per class. Lower --unlabeled.")
    return _generator(seed, "blank").permutation(blank)[:wanted]


def _too_few(corpus: Corpus, budget: Budget, members: list[np.ndarray]) -> InputError:
    size, name = min((len(own), name) for own, name in zip(members, corpus.classes, strict=True))
    asked = [f"--labels {budget.labels or corpus.default_labels}"]
    if budget.dev and not corpus.dev:
        asked.append(f"--dev {budget.dev}")
    if budget.pool_size is not None:
        asked.append(f"--unlabeled {budget.unlabeled}")
    aside = " once test rows are set aside" if corpus.test is None or budget.holdout else ""
    return TooFewError(
        f"The class {name!r} of {corpus.name} has {size} training texts{aside}, too few for {' with '.join(asked)}. "
        "Counts are per class: ask for fewer, or give a percentage such as --labels 10%."
    )
