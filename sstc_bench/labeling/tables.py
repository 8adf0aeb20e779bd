"""The tables that `label` prints and its report shows, each with a sentence on how to read it."""

import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd

SHOWN_COVERAGE = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)
MOST_CONFUSIONS = 15


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    names: int = 1
    """How many columns, from the first, hold names and not numbers."""


def _with_interval(value: float, low: float, high: float, digits: int = 0) -> str:
    return "no rows" if np.isnan(value) else f"{value:.{digits}%} ({100 * low:.{digits}f} to {100 * high:.{digits}f})"


def classes(shares: pd.DataFrame | None, quality: pd.DataFrame | None) -> Table | None:
    """Tabulate the share and the quality of each class, the largest first."""
    if shares is None:
        return None
    shares = shares.sort_values("share", ascending=False)
    table = Table(["Class", "Share"], [], ["In brackets is a 95% interval: the true value very likely lies in it."])
    table.rows.extend(
        [str(name), _with_interval(share, low, high, 1)] for name, share, low, high in shares.itertuples()
    )
    if quality is None:
        return table
    quality = quality.loc[shares.index]
    for measure in ("precision", "recall"):
        table.header.append(measure.capitalize())
        for row, values in zip(table.rows, quality[[measure, f"{measure}_low", f"{measure}_high"]].values, strict=True):
            row.append(_with_interval(*values))
    for name, example in quality.dropna()[:1].iterrows():
        table.notes.append(f"Of the rows predicted as {name}, {example.precision:.0%} are {name} (precision).")
        table.notes.append(f"Of the real {name} rows, {example.recall:.0%} were found (recall).")
    return table


def breakdown(shares: pd.DataFrame | None, by: str) -> Table | None:
    if shares is None:
        return None
    rows = [
        [str(value), str(name), f"{each.rows:,.0f}", _with_interval(each.share, each.low, each.high, 1)]
        for (value, name), each in zip(shares.index, shares.itertuples(), strict=True)
    ]
    random, notes = shares.random.groupby(level=0).first(), []
    if random.any():
        notes.append(
            f"Each interval rests on the random rows of its own {by}, about {random.median():,.0f}. "
            "A larger audit, or fewer values, makes them narrower."
        )
    return Table([by, "Class", f"Rows of the {by}", "Share"], rows, notes, names=2)


def hidden(counts: pd.DataFrame | None, every_class: bool = False) -> Table | None:
    """Tabulate how many rows of each class were accepted as another class, the worst affected first."""
    if counts is None:
        return None
    order = (counts.expected / counts.unlabeled.clip(lower=1)).sort_values(ascending=False, kind="stable").index
    counts = counts.loc[order]
    shown = counts if every_class else counts[counts.expected >= min(0.5, counts.expected.max())]
    rows = [
        [str(name), f"{each.unlabeled:,.0f}", f"{each.expected:,.0f}", f"{each.most:,.0f}"]
        for name, each in shown.iterrows()
    ]
    name, total, expected, _ = rows[0]
    note = f"Of about {total} unlabelled {name} rows, expect {expected} to have been accepted as another class."
    advice = [f"To look for them, add --review 50 --find {shlex.quote(name)}."] * (expected != "0")
    headings = ["Class", "Unlabelled rows (estimate)", "Accepted as another class (estimate)", "Its upper bound"]
    return Table(headings, rows, [note, *advice])


def mistakes(confusion: pd.DataFrame | None) -> Table | None:
    if confusion is None:
        return None
    counts, names = confusion.to_numpy(), confusion.index
    pairs = sorted(np.argwhere(counts - np.diag(counts.diagonal())).tolist(), key=lambda at: -counts[*at])
    rows = [[names[a], names[b], f"{counts[a, b]:,} of {counts[a].sum():,}"] for a, b in pairs[:MOST_CONFUSIONS]]
    note = "The commonest mistakes on the random rows." if rows else "No random row was predicted wrongly."
    return Table(["Labelled as", "Predicted as", "Rows"], rows, [note], names=2)


def precision_by_coverage(curve: pd.DataFrame | None) -> Table | None:
    if curve is None:
        return None
    shown = curve.iloc[list(dict.fromkeys(curve.coverage.searchsorted(SHOWN_COVERAGE)))].to_numpy()
    rows = [[f"{covered:.0%}", f"{cut:.3f}", f"{mean:.1%}", f"{floor:.1%}"] for covered, cut, mean, floor in shown]
    covered, _, mean, floor = rows[len(rows) // 2]
    note = (
        f"If you take the {covered} of the unlabelled rows that the model is surest of, expect {mean} of them to be "
        f"right, and very likely {floor} or more. Unfamiliar rows are left out."
    )
    return Table(["Rows taken", "Confidence from", "Expected to be right", "Very likely above"], rows, [note])
