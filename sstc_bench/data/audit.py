"""Warnings about a user's data, such as repeated texts and labels that look alike."""

import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from sstc_bench.data.corpus import Rows
from sstc_bench.targets import Codes, all_codes

NO_LABEL_MARKS = ("na", "n/a", "nan", "null", "none", "-", "unlabeled", "unlabelled")
MAYBE_CLASSES = frozenset(("NA", "N/A", "n/a", "nan", "NaN", "NAN", "None", "NULL", "null", "(null)", ".", "?"))
"""Each is some program's missing value, but `NA` is also North America. One is a class only if the user said so."""


def audit(train: Rows, test: Rows | None) -> list[str]:
    return [*audit_labels(train), *filter(None, (_repeats(train, test), _rare(train, test)))]


def audit_labels(rows: Rows) -> list[str]:
    """Return the warnings that matter even when no test rows are set aside."""
    return [*filter(None, (_lookalikes(rows), _empty(rows), _marks_none(rows)))]


def _letters(label: str) -> str:
    return "".join(label.casefold().split())


def same_spelling(names: Iterable[str], classes: Iterable[str]) -> dict[str, str]:
    """Map each name to the class that it equals, or to the only one that differs just in case or spacing."""
    alike = defaultdict(set)
    for label in classes:
        alike[_letters(label)].add(label)
    matches = {name: alike[_letters(name)] for name in names}
    return {
        name: name if name in each else min(each) for name, each in matches.items() if name in each or len(each) == 1
    }


def _lookalikes(rows: Rows) -> str | None:
    groups = defaultdict(list)
    for label in sorted(all_codes(rows.labels)):
        groups[_letters(unicodedata.normalize("NFKC", label).rstrip(".,;"))].append(repr(label))
    alike = [" and ".join(group) for group in groups.values() if len(group) > 1]
    said = (
        f"Labels that differ only in case, spacing or a final stop count as different classes: {'; '.join(alike[:5])}."
    )
    return said if alike else None


def _marks_none(rows: Rows) -> str | None:
    counts = Counter(rows.labels)
    if None in counts or not counts or isinstance(rows.labels[0], Codes):
        return None
    commonest = str(counts.most_common(1)[0][0])
    below_zero = commonest == "-1" and all(str(label).isdecimal() for label in counts if label != commonest)
    if commonest in MAYBE_CLASSES or not (below_zero or commonest.casefold() in NO_LABEL_MARKS):
        return None
    return (
        f"The commonest label is {commonest!r} and no row is blank, so it counts as a class. "
        f"If it means that a row has no label, add --no-label={shlex.quote(commonest)}."
    )


def _repeats(train: Rows, test: Rows | None) -> str | None:
    def keys(texts: Iterable[str]) -> np.ndarray:
        return np.fromiter((hash(" ".join(text.casefold().split())) for text in texts), np.int64)

    if test is not None:
        count = np.isin(keys(test.texts), keys(train.texts)).sum()
        said = f"{count:,} of {len(test.texts):,} test texts are also in train, which can inflate scores."
    else:
        labelled = keys(text for text, label in zip(train.texts, train.labels, strict=True) if label)
        count = (np.diff(np.sort(labelled)) == 0).sum()
        said = f"{count:,} labelled texts repeat another, so can be in both train and test and inflate scores."
    return said if count else None


def _empty(rows: Rows) -> str | None:
    count = sum(not text.strip() for text in rows.texts)
    return f"{count:,} of {len(rows.texts):,} rows have an empty text." if count else None


def _rare(train: Rows, test: Rows | None) -> str | None:
    single = [repr(label) for label, count in Counter(train.labels).items() if label and count == 1]
    if test is not None or not single or any(isinstance(label, Codes) for label in train.labels):
        return None
    return f"A class with one labelled text is trained on but never tested: {', '.join(sorted(single)[:5])}."


def symbol_warning(texts: list[str], encoder: str) -> str | None:
    sample = [text for text in texts[:: max(1, len(texts) // 500)] if text.strip()]
    if sum(not text.isascii() and not re.search(r"\w", text) for text in sample) <= 0.3 * len(sample):
        return None
    return f"Many texts are emoji or symbols alone, which {encoder} may be unable to read. tfidf+svm and chorus can."
