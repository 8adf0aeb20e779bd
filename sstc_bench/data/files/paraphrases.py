"""Find the columns of paraphrases that a training file has beside its texts."""

import re
from collections.abc import Sequence

import pandas as pd

from sstc_bench.data.files.missing import is_missing_text

USUAL = re.compile(r"paraphrase.*|back_?translation.*|aug_\d+")
"""The columns that `augmenter=given` reads. The last two forms are JointMatch's and USB's."""
WORD_EDITS = ("synonym_aug", "insert_aug", "random_delete")
"""SAT's and JointMatch's further columns, which are read only by name."""


def plain_name(name: object) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def is_paraphrase(name: object) -> bool:
    return plain_name(name) in WORD_EDITS or bool(USUAL.fullmatch(plain_name(name)))


def read_paraphrases(table: pd.DataFrame, texts: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return each text's paraphrase, by column. Blank cells are left out."""
    return {
        plain_name(name): {
            text: cell
            for text, cell in zip(texts, table.iloc[:, position].tolist(), strict=True)
            if isinstance(cell, str) and cell.strip() and not is_missing_text(cell)
        }
        for position, name in enumerate(table.columns)
        if is_paraphrase(name)
    }
