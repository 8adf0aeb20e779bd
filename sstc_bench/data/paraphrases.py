"""The paraphrases that came with a data set's training texts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sstc_bench.errors import InputError
from sstc_bench.storage.digests import digest, texts_digest

if TYPE_CHECKING:
    from sstc_bench.data.corpus import Rows


class Paraphrases:
    """The training files' columns of paraphrases. A column is checked when it is first asked for."""

    def __init__(self, files: Sequence[Rows] = ()) -> None:
        self.columns = list(dict.fromkeys(name for file in files for name in file.paraphrases))
        self._files = files if self.columns else ()
        self._checked: dict[str, tuple[dict[str, str], str]] = {}

    def of(self, column: str, texts: Sequence[str]) -> dict[str, str]:
        """Return the paraphrases of these training texts. An empty text is its own."""
        known = self._column(column)[0]
        return {text: known[text] if text.strip() else text for text in texts}

    def digest(self, columns: Sequence[str]) -> str:
        return digest([self._column(column)[1] for column in columns])

    def _column(self, column: str) -> tuple[dict[str, str], str]:
        if column not in self._checked:
            known: dict[str, str] = {}
            for file in self._files:
                _check(file, column)
                known = {**file.paraphrases.get(column, {}), **known}
            self._checked[column] = known, texts_digest(text for pair in sorted(known.items()) for text in pair)
        return self._checked[column]


def _check(file: Rows, column: str) -> None:
    known = file.paraphrases.get(column, {})
    if not (blank := [text for text in file.texts if text.strip() and text not in known]):
        return
    if column not in file.paraphrases:
        raise InputError(f"{file.source} has no column {column!r}. Add its paraphrases, or choose another augmenter.")
    raise InputError(
        f"In {file.source}, the column {column!r} is blank for {len(blank):,} of {len(file.texts):,} texts, such as "
        f"{blank[0][:60]!r}. Fill those cells, if need be with the text itself, or choose another augmenter."
    )
