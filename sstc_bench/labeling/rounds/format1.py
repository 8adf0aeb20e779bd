"""Read the outputs of earlier releases: version 0.3's stamps, and version 0.2's columns, which had none.

A stamp of format 1 reads `sstc-1111110100-a17f-3f9c`. Its parts are: for each of COLUMNS, 0 if it was not written and
else the number in its name; the row's audit number, and whether it was (d)eclared random, in the (f)rame or (r)eviewed;
and a digest of what was predicted.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from sstc_bench.labeling.rounds import stamps as today
from sstc_bench.labeling.rows import Frame, History, copy_numbers

COLUMNS = tuple(name for name in today.COLUMNS if name != "final")
STAMP = rf"^sstc-(?P<names>\w{{{len(COLUMNS)}}})-(?:a(?P<audit>\d{{1,5}}))?(?P<flags>[dfr]*)-(?P<predicted>\w{{4}})$"
ALWAYS_WRITTEN = {"predicted", "confidence", "unfamiliar", "suspect"}
FRAME = "v1"


def read_stamps(cells: pd.Series) -> pd.DataFrame:
    """Return the fields of the cells that hold a stamp of format 1, as those of today's."""
    found = cells.str.extract(STAMP).dropna(subset="names").astype(object).fillna({"audit": ""})
    declared, in_frame, picked = (np.array([flag in each for each in found["flags"]], bool) for flag in "dfr")
    is_asked, place = (found.audit != "").to_numpy(bool), today.COLUMNS.index("final")
    return found.assign(
        names=[f"{names[:place]}0{names[place:]}" for names in found.names],
        final=today.class_digest("")[: today.DIGITS],
        frame=np.where(in_frame | is_asked | declared, FRAME, ""),
        was_open=in_frame & ~is_asked & ~declared & ~picked,
        declared=declared,
        picked=picked,
    ).reindex(columns=today.FIELDS)


def add_frame(history: History, stamps: pd.DataFrame, texts: Sequence[str]) -> None:
    """Put the rows of a frame of format 1 in an order: the declared ones, the audit, and the others at random."""
    rows = stamps[(stamps.frame == FRAME) & stamps["rank"].isna()]
    rows = rows.assign(
        audit=[int(number or 0) for number in rows.audit], copy=copy_numbers([texts[r] for r in rows.index])
    )
    rows = rows[(rows.audit == 0) | ~rows.duplicated(["audit", "copy"])].sample(frac=1, random_state=0)
    asked = rows.audit[rows.audit > 0]
    declared = rows.index[rows.declared.eq(True) & (rows.audit == 0)]
    if asked.duplicated().any():
        history.problem = "The file joins audits of version 0.3, which did not record their own rows."
    elif drawn := len(declared) + int(asked.max() if len(asked) else 0):
        others = rows.drop([*declared, *asked.index])
        others = others.index[np.argsort(others.duplicated("copy").to_numpy(), kind="stable")]
        history.rank[declared], history.rank[asked.index] = np.arange(len(declared)) + 1, len(declared) + asked
        history.rank[others] = drawn + np.arange(len(others)) + 1
        name = FRAME + today.text_digest("".join(texts[row][:20] for row in rows.index[:20]))[:4]
        history.frame[rows.index], history.audit[asked.index] = name, asked
        history.frames[name] = Frame(drawn + len(others), drawn, is_counted=False)


def unstamped_columns(names: Sequence[str], could_be: Callable[[str, int], bool]) -> dict[str, int]:
    """Find our columns where there are no stamps: a run of our names, each over our kind of cells."""
    names = [re.sub(r"_\d+$", "", name) for name in names]
    for start in reversed([place for place, name in enumerate(names) if name == "predicted"]):
        ours: dict[str, int] = {}
        for place, name in enumerate(names[start:], start):
            is_new = name in today.COLUMNS and name not in ours and (name != "final" or "unfamiliar" not in ours)
            if is_new and could_be(name, place):
                ours[name] = place
            elif ours.keys() >= ALWAYS_WRITTEN:
                break
        if ours.keys() >= ALWAYS_WRITTEN:
            return ours
    return {}
