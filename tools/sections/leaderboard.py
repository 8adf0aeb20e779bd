"""The leaderboard: each method's mean over the corpora, and its gain over the baseline."""

import functools

import pandas as pd
import scipy

from sstc_bench.reports.cell import number
from sstc_bench.reports.notes import listing
from sstc_bench.stats.paired import ALPHA
from sstc_bench.stats.ranks import significant_leads
from tools.agreement import rank_correlation, rank_correlation_interval
from tools.sections.stored import markdown, read_table, records, study_of

PROFILES = ("quick", "strong")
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


def headline() -> str:
    columns = {}
    for profile in PROFILES:
        topics = study_of("leaderboard").groups["topic"]
        columns[f"`{profile}`, {len(topics)} topic corpora"] = means(profile).loc[topics].mean()
        columns[f"`{profile}`, all {len(means(profile))}"] = means(profile).mean()
    table = pd.DataFrame(columns).loc[list(HEADLINE_ROWS)].sort_values(list(columns)[-1], ascending=False)
    rows = [[HEADLINE_ROWS[method], *map(number, scores)] for method, scores in table.iterrows()]
    return markdown([["Mean macro-F1 %", *columns], *rows])


def above_baseline(profile: str) -> str:
    table = standings(profile).drop(BASELINE)
    above = [f"`{name}`" for name in table.index[table.mark == "\\*"]]
    found = f"{listing(above)} {'are' if above[1:] else 'is'}" if above else "No method is"
    undecided = table[table.mark == ""]
    allowed = f"{number(undecided.highest.max())} points, for `{undecided.highest.idxmax()}`"
    return (
        f"{found} significantly above the baseline in `{profile}`, by macro-F1 over all {len(means(profile))} corpora. "
        f"{'Among the others, the' if above else 'The'} 95% intervals allow a mean gain of up to {allowed}."
    )


def ranking(profile: str) -> str:
    scores, groups = means(profile), study_of("leaderboard").groups
    gains, outcomes = scores.sub(scores[BASELINE], axis=0), f1_cells(profile).groupby("method")[["won", "lost"]].sum()
    shown = {"topic": "On topics", "sentiment": "On sentiment", "intent": "On intents", "unseen": "On unseen"}
    rows = [["Method", "Macro-F1 %", "Gain", *shown.values(), "Wins / losses"]]
    for name, own in standings(profile).iterrows():
        figures = [number(own.gain, signed=True) + own.mark]
        figures += [number(gains.loc[groups[group], name].mean(), signed=True) for group in shown]
        figures.append(f"{outcomes.won[name]} / {outcomes.lost[name]}")
        rows.append([f"`{name}`", number(scores[name].mean()), *(figures if name != BASELINE else [""] * len(figures))])
    return f"{above_baseline(profile)}\n\n{markdown(rows)}"


def _runs(study: str, dataset: str = "*") -> pd.DataFrame:
    return pd.DataFrame(record | record["metrics"] for record in records(study, dataset))


def fine_tuned() -> str:
    """Set the fine-tuned runs beside the leaderboard's runs of the same methods on the same splits."""
    trained = _runs("fine-tuned")
    quick = pd.concat(_runs("leaderboard", dataset) for dataset in trained.dataset.unique())
    keys = ["dataset", "method", "seed"]
    paired = trained[keys].merge(quick.query("profile == 'quick'"), on=keys)
    tuned, frozen = (runs.pivot_table("macro_f1", "dataset", "method") for runs in (trained, paired))
    rows = [["Macro-F1 %", "Baseline, frozen", "Baseline, trained", "Best trained", "Rank correlation"]]
    for name, datasets in {**{f"`{each}`": [each] for each in tuned.index}, "All": tuned.index}.items():
        before, after = frozen.loc[datasets], tuned.loc[datasets]
        best = f"`{after.mean().idxmax()}` {number(after.mean().max())}"
        correlation = f"{rank_correlation(before.to_numpy(), after.to_numpy()):.2f}"
        rows.append([name, number(before.supervised.mean()), number(after.supervised.mean()), best, correlation])
    rows[-1][-1] += " ({:.2f} to {:.2f})".format(*rank_correlation_interval(frozen.to_numpy(), tuned.to_numpy()))
    return markdown(rows).replace(" -0", " −0").replace("(-", "(−")
