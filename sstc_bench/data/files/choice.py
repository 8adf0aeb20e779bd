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
LONGEST_NAME = 60
logger = logging.getLogger(__name__)


def _is_text(cell: object) -> bool:
    return isinstance(cell, str) and bool(cell.strip()) and not is_missing_text(cell)


def short_name(name: object) -> str:
    """Quote a column's name, which in a survey may be a long question."""
    return repr(text if len(text := str(name)) <= LONGEST_NAME else f"{text[:LONGEST_NAME]}...")


def holds_texts(cells: pd.Series, fewest_words: int = FEWEST_WORDS) -> bool:
    """Return whether a column's cells mostly differ, and have that many words on average."""
    texts = list(filter(_is_text, cells.iloc[:: max(1, len(cells) // ROWS_SEEN)].tolist()))
    words = sum(len(re.findall(r"(?<!\S)[^\W\d_]\S*", text[:200])) for text in texts)
    return 2 * len(set(texts)) > len(texts) and words >= fewest_words * len(texts)


def report_choice(
    table: pd.DataFrame,
    others: list[int],
    usual: Collection[int],
    chosen: str,
    texts: list[str],
    is_given: bool,
    source: str,
) -> None:
    """Name the other columns of text, and say how to join one that has a text where the chosen one has none.

    `others` are the positions to look at, and `usual` those with a usual name for texts. If the user chose the
    column, only titles count.
    """
    names = list(map(str, table.columns))
    titles = [i for i in others if TITLES.fullmatch(re.sub(r"[_.]", " ", names[i].strip()))]
    rivals = [
        i
        for i in (titles if is_given else others)
        if holds_texts(table.iloc[:, i], 0 if i in titles or i in usual else FEWEST_WORDS)
    ]
    if not rivals:
        return
    empty = np.flatnonzero([not text.strip() for text in texts])
    filled = {i: sum(map(_is_text, table.iloc[empty, i].tolist())) for i in rivals}
    listed = " or ".join(short_name(names[i]) for i in rivals[:5])
    said = f"Reading the texts of {source} from the column {short_name(chosen)}, not {listed}."
    if filled[best := max(rivals, key=filled.__getitem__)]:
        both = ",".join(str(names.index(name) + 1) if "," in name else name for name in (names[best], chosen))
        logger.warning(
            f"{said} {filled[best]:,} of {len(texts):,} rows are empty there, and have a text in "
            f"{short_name(names[best])}. To read both, add --text-column {shlex.quote(both)}."
        )
    elif not is_given:
        logger.warning(f"{said} --text-column chooses another, or joins several with commas.")
