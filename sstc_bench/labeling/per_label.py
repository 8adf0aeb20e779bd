"""The columns that are written for each label, where a text has several."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sstc_bench.data.files.label_forms import LabelForm
from sstc_bench.targets import Codes

KINDS = ("predicted", "final", "probability")
"""A column's name is one of these, an underscore, and the label."""


def probability_columns(found: np.ndarray, classes: Sequence[str], has_text: np.ndarray) -> pd.DataFrame:
    """Return a column of probabilities for each label.

    They are never exactly 0 or 1, so such a cell must be a person's edit.
    """
    shown = np.where(has_text[:, None], found.clip(0.001, 0.999).round(3), np.nan)
    return pd.DataFrame(shown, columns=[f"probability_{name}" for name in classes])


def in_form(table: pd.DataFrame, form: LabelForm) -> pd.DataFrame:
    """Return our columns with each set of labels in the form that the user's labels have."""
    cells, ticks = {}, {}
    for kind in table.columns.intersection(["predicted", "final", "suggested"]):
        guesses = [each if isinstance(each, Codes) else None for each in table[kind]]
        cells[kind] = pd.Series([each and form.cell(each) for each in guesses], table.index, object)
        for name in form.codes(form.columns).names if kind in KINDS else ():
            ticks[f"{kind}_{name}"] = pd.Series(
                [each and int(name in each.names) for each in guesses], table.index, "Int64"
            )
    rest = table.assign(**cells).drop(columns=list(ticks), errors="ignore")
    return pd.concat([rest, pd.DataFrame(ticks, table.index)], axis=1)
