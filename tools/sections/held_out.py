"""The default method against the baseline, from the two studies on held-out training rows."""

import pandas as pd

from sstc_bench import load_results
from sstc_bench.reports.cell import number
from tools.sections.leaderboard import over_corpora
from tools.sections.stored import RESULTS, markdown, read_table, study_of, title


def held_out() -> str:
    """Show chorus's gain in `quick`, for each number of labels and group of corpora."""
    cells, groups = read_table("held-out"), study_of("held-out").groups
    rows = [["Labels", "Corpora", "Mean gain", "Median gain", "Worst corpus"]]
    for column, own in cells.groupby("column", sort=False):
        scores = own.pivot(index="dataset", columns="method", values="mean")
        gains = scores.chorus - scores.supervised
        for name, members in {"developed": groups["developed"], "unseen": groups["unseen"], "all": gains.index}.items():
            some = gains[members]
            mean, median, worst = (number(each, signed=True) for each in (some.mean(), some.median(), some.min()))
            mean += over_corpora(scores.loc[members]).mark["chorus"]
            labels = str(column).removeprefix("macro-F1, ")
            rows.append([labels, f"{name} ({len(some)})", mean, median, f"{worst} on {title(str(some.idxmin()))}"])
    return markdown(rows)


def held_out_laptop() -> str:
    """Show chorus in `laptop`, beside the runs in `quick` that had the same labels."""
    trained, frozen = load_results(RESULTS / "held-out-laptop"), load_results(RESULTS / "held-out")
    keys = ["dataset", "labels", "seed"]
    in_quick = trained[keys].merge(frozen, on=keys).pivot_table("macro_f1", "dataset", "method")
    in_laptop = trained.groupby("dataset")[["macro_f1", "accuracy"]].mean()
    rows = [
        ["Data set", "`supervised` in `quick`", "`chorus` in `quick`", "`chorus` in `laptop`", "Accuracy % in `laptop`"]
    ]
    for name, row in in_laptop.join(in_quick)[["supervised", "chorus", "macro_f1", "accuracy"]].iterrows():
        rows.append([title(str(name)), *("" if pd.isna(each) else number(each) for each in row)])
    return markdown(rows)
