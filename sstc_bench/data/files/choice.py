"""Tell the user which column the texts came from, where they might have expected another."""

import logging
import re
import shlex
from collections.abc import Collection

import numpy as np
import pandas as pd

from sstc_bench.data.files.missing import is_missing_text

TITLES = re.compile(r"(\w+ )?(title|subject|summary|headline)", re.IGNORECASE)
ROWS_SEEN, FEWEST_WORDS = 200, 3
logger = logging.getLogger(__name__)


def _is_text(cell: object) -> bool:
    return isinstance(cell, str) and bool(cell.strip()) and not is_missing_text(cell)


def _holds_texts(cells: pd.Series, is_usual: bool) -> bool:
    """Return whether a column's cells mostly differ and, unless its name is a usual one, have several words."""
    texts = list(filter(_is_text, cells.iloc[:: max(1, len(cells) // ROWS_SEEN)].tolist()))
    words = sum(len(re.findall(r"(?<!\S)[^\W\d_]\S*", text[:200])) for text in texts)
    return 2 * len(set(texts)) > len(texts) and (is_usual or words >= FEWEST_WORDS * len(texts))


def report_choice(
    others: list[pd.Series], usual: Collection[str], chosen: str, texts: list[str], is_given: bool, source: str
) -> None:
    """Name the other columns of text, and say how to join one that has a text where the chosen one has none.

    `usual` are the names among them that are usual for texts. If the user chose the column, only titles count.
    """
    rivals = []
    for cells in others:
        name = str(cells.name)
        is_title = bool(TITLES.fullmatch(re.sub(r"[_.]", " ", name.strip())))
        if (is_title or not is_given) and _holds_texts(cells, is_title or name in usual):
            rivals.append(cells)
    if not rivals:
        return
    empty = np.flatnonzero([not text.strip() for text in texts])
    filled = [sum(map(_is_text, cells.iloc[empty].tolist())) for cells in rivals]
    names = " or ".join(repr(str(cells.name)[:40]) for cells in rivals[:5])
    said = f"Reading the texts of {source} from the column {chosen!r}, not {names}."
    if any(filled):
        other = str(rivals[int(np.argmax(filled))].name)
        logger.warning(
            f"{said} {max(filled):,} of {len(texts):,} rows are empty there, and have a text in {other!r}. "
            f"To read both, add --text-column {shlex.quote(f'{other},{chosen}')}."
        )
    elif not is_given:
        logger.warning(f"{said} --text-column chooses another, or joins several with commas.")
