"""A table before it has a format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


class Best(str):
    """A cell that holds the best score of those that it is compared with."""


class Attached(str):
    """A column's title or a row's name that must stay with the one before it when a table is split."""


class Advised(str):
    """A note that ends in advice on a command or a flag. A paper prints only its `fact`, which may be empty."""

    fact: str
    advice: str

    @classmethod
    def of(cls, fact: str, advice: str) -> "Advised":
        note = cls(f"{fact} {advice}".strip())
        note.fact, note.advice = fact, advice
        return note


@dataclass
class Table:
    title: str
    header: list[str]
    groups: list[tuple[str, list[list[str]]]]
    """Rows under a heading, which may be empty."""
    notes: list[str]
    authored: Sequence[str] = ()
    """Titles that a study's author wrote. In LaTeX, what they have between dollar signs is mathematics."""
    minor: Mapping[str, str] = field(default_factory=dict)
    """Columns that the LaTeX format leaves out, each with a note to print in its place, if any."""


def one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", text)
