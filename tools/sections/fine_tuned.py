"""The study `fine-tuned`, beside the leaderboard's runs of the same methods on the same splits."""

import pandas as pd

from sstc_bench.reports.cell import number
from tools.sections.leaderboard import BASELINE
from tools.sections.stored import markdown, read_table, records

SAME_RUN = ["dataset", "method", "seed", "split"]


def _scores(study: str, profile: str) -> pd.DataFrame:
    """Return each run's macro-F1. The leaderboard's row "chorus, no names" is left out."""
    runs = [run for run in records(study) if run["profile"] == profile and run["settings"].get("names", True)]
    return pd.DataFrame(run | {"split": run["split"]["digest"], "score": run["metrics"]["macro_f1"]} for run in runs)


def fine_tuned() -> str:
    """Show each method's mean and gain with frozen and with trained layers, and its significant results with those."""
    trained = _scores("fine-tuned", "laptop")
    frozen = trained[SAME_RUN].merge(_scores("leaderboard", "quick"), on=SAME_RUN, validate="one_to_one")
    means = [runs.groupby("method").score.mean() for runs in (frozen, trained)]
    outcomes = read_table("fine-tuned").query("metric == 'macro_f1'").groupby("method")[["won", "lost"]].sum()
    rows = [["Macro-F1 % (gain)", "`quick`", "`laptop`", "Wins / losses in `laptop`"]]
    for method in means[-1].sort_values(ascending=False).index:
        counts = "" if method == BASELINE else f"{outcomes.won[method]} / {outcomes.lost[method]}"
        rows.append([f"`{method}`", *(_with_gain(each, method) for each in means), counts])
    return markdown(rows)


def _with_gain(means: pd.Series, method: str) -> str:
    if method not in means:
        return "not run"
    gain = "" if method == BASELINE else f" ({number(means[method] - means[BASELINE], signed=True)})"
    return number(means[method]) + gain
