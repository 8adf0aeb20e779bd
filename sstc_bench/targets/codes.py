"""The labels of a text that may have several."""

from collections.abc import Iterable, Mapping
from typing import Self

NONE = "none"
"""The cell that says that no label applies. A blank cell says that nobody has labelled the text yet."""
JOINER = "; "


class Codes(str):
    """A set of labels. It is also a string, such as "billing; delivery" or "none", so it goes wherever a class does."""

    names: tuple[str, ...]

    @classmethod
    def of(cls, names: Iterable[str]) -> Self:
        ordered = tuple(sorted(set(names), key=lambda name: (name.casefold(), name)))
        codes = cls(JOINER.join(ordered) or NONE)
        codes.names = ordered
        return codes


def codes_of(label: str | None) -> tuple[str, ...]:
    """Return the classes that a row's label names: several, one, or none."""
    return label.names if isinstance(label, Codes) else (label,) if label else ()


def all_codes(labels: Iterable[str | None]) -> set[str]:
    return {code for label in labels for code in codes_of(label)}


def renamed(label: str | None, spelling: Mapping[str, str]) -> str | None:
    """Return a row's label with each of its classes spelt as `spelling` says."""
    if isinstance(label, Codes):
        return Codes.of(spelling.get(name, name) for name in label.names)
    return label and spelling.get(label, label)
