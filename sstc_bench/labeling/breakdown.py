"""Estimate the classes' shares for each value of a column, as --by asks."""

import functools
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from sstc_bench.errors import InputError, unknown
from sstc_bench.labeling.drift.mix import Mix
from sstc_bench.labeling.estimates.shares import estimate_shares, shares_frame
from sstc_bench.labeling.rounds.columns import as_text, plain_name
from sstc_bench.labeling.rows import Pile
from sstc_bench.labeling.training import Trained

MOST_VALUES, MOST_DATES, FEWEST_ROWS = 120, 12, 20
BLANK = "(blank)"


def read_parts(table: pd.DataFrame, by: str, has_text: np.ndarray) -> pd.Categorical:
    """Return each row's value in the column, or its month if the column holds many dates."""
    names = list(map(str, table.columns))
    places = [at for at, name in enumerate(names) if name == by]
    if not (places := places or [at for at, name in enumerate(names) if plain_name(name) == plain_name(by)]):
        raise unknown("column for --by", by, names)
    cells = as_text(table.iloc[:, places[0]]).where(has_text, "")
    values = pd.Series(cells[cells != ""].unique(), dtype=object)
    readings = _as_dates(values)
    if readings and len(values) > MOST_DATES:
        months = [dates.dt.strftime("%Y-%m") for dates in readings]
        if not months[0].equals(months[-1]):
            raise InputError(f"The dates in {by} could have the day or the month first. Write them as 2025-03-31.")
        shown = months[0] if months[0].nunique() > 1 else readings[0].dt.strftime("%Y-%m-%d")
        cells, values = cells.map(dict(zip(values, shown, strict=True))), pd.Series(shown.unique())
        order = values.sort_values().index
    else:
        order = (readings[0] if readings else _sort_keys(values)).sort_values(kind="stable").index
    if len(values) > MOST_VALUES:
        raise InputError(f"{by} has {len(values):,} values, and --by takes {MOST_VALUES}. Add a coarser column.")
    categories = list(dict.fromkeys([*values[order], BLANK]))
    return pd.Categorical(cells.fillna("").replace("", BLANK), categories).remove_unused_categories()


def _as_dates(values: pd.Series) -> list[pd.Series]:
    """Return each way of reading all the values as dates: with the month first, or with the day first."""
    if values.empty or not values.str.contains(r"\d{1,4}[-/. ]+\w+[-/., ]+\d{2}").all():
        return []
    if values.str.match(r"\d{4}-\d\d-\d\d").all():
        attempts = [pd.to_datetime(values.str[:10], format="%Y-%m-%d", errors="coerce")]
    else:
        with warnings.catch_warnings(action="ignore"):
            formats = [pd.tseries.api.guess_datetime_format(values[0], dayfirst=first) for first in (False, True)]
        attempts = [pd.to_datetime(values, format=each, errors="coerce", utc=True) for each in formats if each]
    return [dates for dates in attempts if dates.notna().all()]


def _sort_keys(values: pd.Series) -> pd.Series:
    """Sort numbers as numbers and the names of months by the calendar."""
    numbers, months = (
        pd.to_numeric(values, errors="coerce"),
        pd.to_datetime(values.str[:3], format="%b", errors="coerce"),
    )
    return next((keys for keys in (numbers, months) if keys.notna().all()), values.str.casefold())


def shares_by(parts: pd.Categorical, pile: Pile, trained: Trained) -> pd.DataFrame | None:
    """Return the classes' shares for each value, with its number of `rows` and how many of them are `random` ones."""
    if trained.shares is None:
        return None
    evidence, tables = trained.evidence, {}
    estimate = functools.partial(estimate_shares, evidence) if evidence and evidence.several else _by_mix(pile, trained)
    for part in parts.categories:
        rows = pile.has_text & (parts == part) & ~(evidence.coverage.uncovered if evidence else np.False_)
        if rows.any():
            random = int(rows[evidence.coverage.sample].sum()) if evidence else 0
            tables[part] = estimate(rows).assign(rows=int(rows.sum()), random=random)
    return pd.concat(tables, names=["value"])


def _by_mix(pile: Pile, trained: Trained) -> Callable[[np.ndarray], pd.DataFrame]:
    """Return a function that estimates the shares of some rows, allowing for their own mix of classes."""
    evidence, classes = trained.evidence, trained.model.classes
    mix = Mix.of(evidence.found[pile.distinct(pile.has_text)], evidence) if evidence else trained.model.mix
    found = evidence.found if evidence else trained.unadapted
    assert mix is not None and found is not None  # shares come from the one or the other
    calibrated = mix.calibrated(found)

    def estimate(rows: np.ndarray) -> pd.DataFrame:
        shares = mix.new_shares(calibrated[rows])
        if evidence:
            guess = mix.adapted(calibrated[rows & pile.open], shares)
            return estimate_shares(evidence, rows, guess.sum(0) / max(1, len(guess)))
        table = mix.intervals(found[rows], shares, classes) if rows.sum() >= FEWEST_ROWS else None
        return shares_frame(classes, shares, 0 * shares, 0 * shares + 1) if table is None else table

    return estimate
