"""Which models a run really used, and in what arithmetic. A record says this, not what the machine could do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

COARSEST_FIRST = ("int8", "bf16", "fp32")


@dataclass
class Usage:
    revisions: dict[str, str] = field(default_factory=dict)
    precisions: set[str] = field(default_factory=set)
    readers: set[Any] = field(default_factory=set)
    answers: dict[str, dict[str, tuple[int, bool]]] = field(default_factory=dict)
    """For each model that was asked and each question, cached or not: its tokens, and whether the answer was usable."""

    @property
    def asked(self) -> dict[str, tuple[int, int, int]]:
        """For each of those models: the texts, the tokens and the unusable answers."""
        tallies = {name: each.values() for name, each in self.answers.items()}
        return {name: (len(t), sum(n for n, _ in t), sum(not ok for _, ok in t)) for name, t in tallies.items() if t}

    @property
    def precision(self) -> str | None:
        """The coarsest. None if no network ran."""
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


def note_answers(name: str, answers: dict[str, tuple[int, bool]]) -> None:
    for usage in _open:
        usage.answers.setdefault(name, {}).update(answers)
