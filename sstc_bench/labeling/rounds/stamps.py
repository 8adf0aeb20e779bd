"""The stamp in each row of an output. It records what `label` wrote there, so that the next round can see what changed.

Each stamp stands alone, so rows may be sorted, deleted or joined with another file's. docs/results.md gives the format.
"""

import re
import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sstc_bench.data.files.cells import class_names
from sstc_bench.errors import InputError
from sstc_bench.labeling.rows import Frame, History, Pile
from sstc_bench.storage.digests import digest, text_key
from sstc_bench.wording import counted

COLUMNS: tuple[str, ...] = ("predicted", "confidence", "final", "unfamiliar", "suspect", "suggested")
COLUMNS += ("group", "accepted", "review", "reviewed", "audit")
GUESSES = ("predicted", "final", "suggested")
NUMBERS = {"group": "g", "review": "v", "audit": "a"}
FLAGS = {"unfamiliar": "u", "suspect": "s", "accepted": "k", "reviewed": "r"}
STAMP_COLUMN = "sstc_bench"
FORMAT, DIGITS = 2, 5
STAMP = re.compile(
    rf"^(?P<body>sstc{FORMAT}-(?P<names>\w{{{len(COLUMNS)}}})-"
    + "".join(rf"(?P<{name}>\w{{{DIGITS}}})" for name in GUESSES)
    + "-"
    + "".join(rf"(?:{letter}(?P<{name}>\d+))?" for name, letter in NUMBERS.items())
    + r"(?P<flags>[a-z]*)-(?:(?P<frame>\w+)\.(?P<size>\d+)\.(?P<drawn>\d+)\.(?P<rank>\d+))?"
    + r"-(?P<text>\w+))-(?P<check>\w+)$"
)
FIELDS = ("names", *COLUMNS, "text", "was_open", "picked", "frame", "size", "drawn", "rank", "declared")
"""The columns of a table of parsed stamps.

Those in COLUMNS hold what was written, a class as its hash. NaN is unknown.
"""


def class_digest(name: str) -> str:
    """Digest a class's name, in any case. Stamps hold the start of it."""
    return digest(class_names([name])[0].casefold())


def text_digest(text: str) -> str:
    """Hash a text's letters and digits only, so that another program's changes to spacing and quotes do not matter."""
    return text_key(re.sub(r"\W+", "", text[:1000]).casefold()[:400]).hex()[:9]


def _check(body: str) -> str:
    return f"{zlib.crc32(body.encode()):08x}"[:4]


def make_stamps(cells: Mapping[str, Sequence[str]], numbers: Mapping[str, int], pile: Pile) -> list[str]:
    """Stamp each row. `cells` are our columns as text, and `numbers` are the numbers in their names."""
    history, blank = pile.history, [""] * len(pile.texts)
    names = "".join(np.base_repr(min(35, numbers.get(name, 0)), 36).lower() for name in COLUMNS)
    digests = {name: class_digest(name)[:DIGITS] for column in GUESSES for name in {"", *cells.get(column, ())}}
    parts = [[digests[cell] for cell in cells.get(name, blank)] for name in GUESSES]
    parts.append(["-"] * len(blank))
    parts += [[cell and letter + cell for cell in cells.get(name, blank)] for name, letter in NUMBERS.items()]
    parts += [[letter * (cell == "True") for cell in cells.get(name, blank)] for name, letter in FLAGS.items()]
    parts.append(["o-" if is_open else "-" for is_open in pile.open])
    frames = {name: f"{name}.{frame.size}.{frame.drawn}." for name, frame in history.frames.items()}
    parts.append([name and f"{frames[name]}{rank}" for name, rank in zip(history.frame, history.rank, strict=True)])
    parts.append([f"-{text_digest(text)}" for text in pile.texts])
    bodies = (f"sstc{FORMAT}-{names}-{''.join(row)}" for row in zip(*parts, strict=True))
    return [f"{body}-{_check(body)}" for body in bodies]


def read_stamps(cells: pd.Series) -> pd.DataFrame:
    """Return the fields of the cells that hold a whole stamp. Find and Replace can damage one."""
    if (cells.str.extract(r"^sstc(\d{1,3})-")[0].astype(float) > FORMAT).all():
        raise InputError("This file was written by a newer sstc-bench. Upgrade to go on with it.")
    found = cells.str.extract(STAMP).dropna(subset="body").astype(object)
    found = found[found.body.map(_check) == found.check].fillna(dict.fromkeys(NUMBERS, ""))
    for name, letter in FLAGS.items():
        found[name] = [str(letter in flags) for flags in found["flags"]]
    found["was_open"] = ["o" in flags for flags in found["flags"]]
    found["picked"] = (found.reviewed == "True") | (found.review != "")
    return found.reindex(columns=FIELDS)


def history_of(stamps: pd.DataFrame, texts: Sequence[str]) -> History:
    """Return what the stamps say of their rows. A row that was made by copying another has no history."""
    own = pd.Series([text_digest(text) for text in texts] if stamps.text.notna().any() else "", stamps.index, object)
    fits = (stamps.text == own) | (stamps.text == text_digest(""))
    is_copied = ~fits & stamps.text.isin(stamps.text[fits])
    if (misplaced := ~fits & ~is_copied & stamps.text.isin(own[~fits])).sum() > 1:
        raise InputError(
            f"In {counted(int(misplaced.sum()), 'row')}, the column {STAMP_COLUMN} belongs to another row's text, as "
            f"after sorting only some columns. Undo that, or delete the columns from predicted to {STAMP_COLUMN}."
        )
    history, kept = History.blank(len(stamps)), stamps[~is_copied]
    history.reviewed[kept.index] = kept.picked.eq(True)
    kept = kept.dropna(subset="rank").drop_duplicates(["frame", "rank"])
    # Edits that hit the sample as often as the other rows, as Find and Replace does, leave it a fair sample. Otherwise
    # a row whose text was edited no longer belongs to the frame.
    is_drawn, is_edited = kept["rank"].astype(int) <= kept.drawn.astype(int), ~fits[kept.index]
    if is_edited[is_drawn].mean() < is_edited[~is_drawn].mean() / 2:
        kept = kept[is_drawn | ~is_edited]
    history.frame[kept.index], history.rank[kept.index] = kept.frame, kept["rank"].astype(int)
    history.audit[kept.index] = [int(number or 0) for number in kept.audit]
    for name, rows in kept.groupby("frame"):
        history.frames[str(name)] = Frame(int(rows["size"].iloc[0]), int(rows.drawn.astype(int).max()))
    return history
