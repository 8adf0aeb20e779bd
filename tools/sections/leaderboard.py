"""The leaderboard: each method's mean over the corpora, and its gain over the baseline."""

import functools
from collections.abc import Collection

import pandas as pd
import scipy

from sstc_bench.reports.cell import number
from sstc_bench.reports.notes import listing
from sstc_bench.stats.paired import ALPHA
from sstc_bench.stats.ranks import significant_leads
from tools.sections.stored import markdown, read_table, stored_profiles, study_of

PROFILES = stored_profiles("leaderboard")
BASELINE = "supervised"
HEADLINE_ROWS = {
    "protograph": "`protograph` (ours)",
    "mixtext": "MixText",
    "selftrain": "Self-training",
    "chorus": "`chorus` (ours; reads the class names)",
    "uda": "UDA",
    "pgpl": "PGPL",
    BASELINE: "**The baseline**",
    "cotrain": "Co-training",
}


def f1_cells(profile: str) -> pd.DataFrame:
    return read_table("leaderboard", profile).query("metric == 'macro_f1'")


@functools.cache
def means(profile: str) -> pd.DataFrame:
    """Return the mean macro-F1, with a row for each corpus and a column for each method."""
    return f1_cells(profile).pivot(index="dataset", columns="method", values="mean")


def _groups(profile: str) -> dict[str, list[str]]:
    """Return each group's corpora that have stored runs."""
    groups = study_of("leaderboard").groups
    return {name: [each for each in members if each in means(profile).index] for name, members in groups.items()}


def over_corpora(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each method's mean `gain`, its 95% t-interval (`lowest`, `highest`) and its `mark` by Wilcoxon's test."""
    gains, base = scores.sub(scores[BASELINE], axis=0), list(scores).index(BASELINE)
    pairs = [(other, base) for other in range(scores.shape[1]) if other != base]
    leads = significant_leads(scores.to_numpy(), pairs)
    marks = ["\\*" if (i, base) in leads else "†" if (base, i) in leads else "" for i in range(scores.shape[1])]
    reach = scipy.stats.t.ppf(1 - ALPHA / 2, len(gains) - 1) * gains.sem()
    table = pd.DataFrame({"gain": gains.mean(), "mark": marks})
    table = table.assign(lowest=table.gain - reach, highest=table.gain + reach)
    return table.sort_values("gain", ascending=False)


@functools.cache
def standings(profile: str) -> pd.DataFrame:
    return over_corpora(means(profile))


def headline(profile: str) -> str:
    scores, groups = means(profile), _groups(profile)
    columns = {
        f"{len(groups['topic'])} topic corpora": scores.loc[groups["topic"]].mean(),
        f"{len(groups['unseen'])} corpora not tuned on": scores.loc[groups["unseen"]].mean(),
        f"All {len(scores)}": scores.mean(),
    }
    table = pd.DataFrame(columns).loc[list(HEADLINE_ROWS)].sort_values(list(columns)[-1], ascending=False)
    rows = [[HEADLINE_ROWS[method], *map(number, own)] for method, own in table.iterrows()]
    return f"{markdown([['Mean macro-F1 %', *columns], *rows])}\n\n{above_baseline(profile, HEADLINE_ROWS)}"


def _above(table: pd.DataFrame) -> str:
    above = [f"`{name}`" for name in table.index[table.mark == "\\*"]]
    found = f"{listing(above)} {'are' if above[1:] else 'is'}" if above else "no method is"
    return f"{found} significantly above the baseline"


def above_baseline(profile: str, methods: Collection[str]) -> str:
    """Say which of these methods beat the baseline. The tests are corrected for all the leaderboard's rows."""
    scores, table = means(profile), standings(profile).query("index in @methods and index != @BASELINE")
    unseen = scores.loc[_groups(profile)["unseen"]]
    best = next(table[table.mark == ""].itertuples())
    lowest, highest = number(best.lowest, signed=True), number(best.highest, signed=True)
    return (
        f"Over all {len(scores)} corpora, {_above(table)}. `{best.Index}` gains {number(best.gain)} points "
        f"(95% interval {lowest} to {highest}), but not steadily enough to pass a test that is corrected for "
        f"{scores.shape[1] - 1} comparisons. On the {len(unseen)} corpora that no default was tuned on, "
        f"{_above(over_corpora(unseen).loc[table.index])}."
    )


def ranking(profile: str) -> str:
    scores, groups = means(profile), _groups(profile)
    gains, outcomes = scores.sub(scores[BASELINE], axis=0), f1_cells(profile).groupby("method")[["won", "lost"]].sum()
    shown = ("topic", "sentiment", "intent", "unseen")
    headings = [f"{group.title()} ({len(groups[group])})" for group in shown]
    rows = [["Method", "Macro-F1 %", "Gain", *headings, "Wins / losses"]]
    for name, own in standings(profile).iterrows():
        figures = [number(own.gain, signed=True) + own.mark]
        figures += [number(gains.loc[groups[group], name].mean(), signed=True) for group in shown]
        figures.append(f"{outcomes.won[name]} / {outcomes.lost[name]}")
        rows.append([f"`{name}`", number(scores[name].mean()), *(figures if name != BASELINE else [""] * len(figures))])
    return f"{above_baseline(profile, scores.columns)}\n\n{markdown(rows)}"


def strong_against_quick() -> str:
    """Say how the baseline's macro-F1 in `strong` differs from that in `quick`, on the same splits."""
    scores = pd.DataFrame({BASELINE: means("quick")[BASELINE], "strong": means("strong")[BASELINE]})
    overall, changes = over_corpora(scores).loc["strong"], scores.strong - scores[BASELINE]
    gain, lowest, highest, worst, best = (
        number(each, signed=True)
        for each in (overall.gain, overall.lowest, overall.highest, *changes.agg(["min", "max"]))
    )
    return (
        f"From `quick` to `strong`, the baseline's mean macro-F1 changes by {gain} points (95% interval {lowest} to "
        f"{highest}). On single corpora, the change ranges from {worst} on `{changes.idxmin()}` to {best} on "
        f"`{changes.idxmax()}`."
    )


def more_labels() -> str:
    """Show the main methods' gains at each number of labels, with those at 10 labels on the same corpora."""
    budgets = dict(list(read_table("more-labels").groupby("column", sort=False)))
    everywhere = set.intersection(*(set(cells.dataset) for cells in budgets.values()))
    methods = list(study_of("more-labels").methods)
    at_ten = f1_cells("quick").query("method in @methods")
    parts = [
        (column, cells[cells.dataset.isin(everywhere)]) for column, cells in {"10 labels": at_ten, **budgets}.items()
    ]
    parts += [(column, cells) for column, cells in budgets.items() if set(cells.dataset) != everywhere]
    table = pd.DataFrame({f"{column}, {cells.dataset.nunique()} corpora": _gains(cells) for column, cells in parts})
    names = [f"`{name}`, {'macro-F1 %' if name == BASELINE else 'gain'}" for name in methods]
    rows = table.loc[methods].itertuples(index=False)
    return markdown([["Method", *table], *([name, *row] for name, row in zip(names, rows, strict=True))])


def _gains(cells: pd.DataFrame) -> dict[str, str]:
    """Return each method's mean gain with its mark, and the baseline's own score."""
    scores = cells.pivot(index="dataset", columns="method", values="mean")
    gains = {str(row.Index): number(row.gain, signed=True) + row.mark for row in over_corpora(scores).itertuples()}
    return gains | {BASELINE: number(scores[BASELINE].mean())}
