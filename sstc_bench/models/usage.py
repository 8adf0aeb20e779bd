"""Record which models a run used, and in what precision. A stored run states this, not what the machine offers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

COARSEST_FIRST = ("int8", "bf16", "fp32")


@dataclass(frozen=True)
class Unusable:
    """The answers of a model, or of a teacher's table, that name no class."""

    source: str
    count: int
    total: int
    example: str

    @property
    def is_all(self) -> bool:
        return self.count == self.total

    def __str__(self) -> str:
        example = f"One is {self.example[:80]!r}." if self.example else "They are empty."
        return f"{self.count:,} of {self.total:,} answers from {self.source} name no class, and are not used. {example}"


@dataclass
class Usage:
    revisions: dict[str, str] = field(default_factory=dict)
    precisions: set[str] = field(default_factory=set)
    readers: set[Any] = field(default_factory=set)
    answers: dict[str, dict[str, tuple[int, bool]]] = field(default_factory=dict)
    """For each model that was asked and each question, cached or not: its tokens, and whether the answer was usable."""
    examples: dict[str, str] = field(default_factory=dict)
    """For each of those models that gave an unusable answer: one of them."""

    @property
    def asked(self) -> dict[str, tuple[int, int, int]]:
        """For each of those models: the texts, the tokens and the unusable answers."""
        tallies = {name: each.values() for name, each in self.answers.items()}
        return {name: (len(t), sum(n for n, _ in t), sum(not ok for _, ok in t)) for name, t in tallies.items() if t}

    def unusable(self) -> list[Unusable]:
        tallies = self.asked.items()
        return [Unusable(name, bad, total, self.examples.get(name, "")) for name, (total, _, bad) in tallies if bad]

    @property
    def precision(self) -> str | None:
        """The coarsest precision that was used, or None if no network ran."""
        return min(self.precisions, key=COARSEST_FIRST.index, default=None)


_open: list[Usage] = []


@contextmanager
def recording() -> Iterator[Usage]:
    _open.append(Usage())
    try:
        yield _open[-1]
    finally:
        _open.pop()


def note_model(name: str, revision: str) -> None:
    for usage in _open:
        usage.revisions[name] = revision


def note_precision(precision: str) -> None:
    for usage in _open:
        usage.precisions.add(precision)


def note_reader(reader: Any) -> None:
    for usage in _open:
        usage.readers.add(reader)


def note_answers(name: str, answers: dict[str, tuple[int, bool]], unusable_example: str = "") -> None:
    for usage in _open:
        usage.answers.setdefault(name, {}).update(answers)
        if unusable_example:
            usage.examples.setdefault(name, unusable_example)
