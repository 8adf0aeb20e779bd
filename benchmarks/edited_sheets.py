"""What `label` prints after a person has skipped, deleted, added or joined rows of an audited sheet.

One model per corpus, trained on other texts, serves every draw and case. Each draw is a new pile with a new audit,
which goes out and comes back through `label --model`. So this tests the audit's bookkeeping and the intervals, and
`loop` in analyst.py tests the cross-validation.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import piles
from sstc_bench import label

TRAINING, LABELS, PILE, AUDIT, PRECISION = 800, 200, 600, 150, 0.9
NO_CLASS, ADDED = 0.08, 80


def answered(table, rows=True):
    return table.assign(label=table.truth.where(table.audit.notna() & rows))


def right(table):
    return table.predicted == table.truth


def cases(model, rest, strangers, draw):
    """Yield each case's name, and the sheet as it comes back."""

    def audited(pile):
        return label(pile.reset_index(drop=True), model=model, audit=AUDIT, seed=draw).table

    first = audited(rest[:PILE])
    yield "untouched", answered(first)
    yield "stopped after 60 rows", answered(first, first.audit.fillna(0) <= 60)

    odd = round(NO_CLASS * PILE)
    mixed = audited(pd.concat([rest[: PILE - odd], strangers[:odd]]))
    yield "rows that fit no class left blank", answered(mixed, mixed.truth.isin(model.classes))

    is_hard = first.audit.notna() & (first.confidence < first.confidence.quantile(0.2))
    yield "hard audit rows deleted", answered(first)[~is_hard]
    second = label(answered(first), model=model, target_precision=PRECISION).table
    yield "accepted rows removed", second[~second.accepted]
    yield "rows on another subject added", pd.concat([answered(first), strangers[:ADDED]], ignore_index=True)

    harder = audited(pd.concat([rest[PILE : 2 * PILE + 200], strangers[:200]]))
    yield "two audited files joined", pd.concat([answered(first), answered(harder)], ignore_index=True)


def record(found, case, result):
    table, estimate = result.table, result.estimate
    found[f"{case}: an interval is printed"].append(estimate is not None)
    if estimate is None:
        return
    known = table.text.str.casefold().isin(table.text[table.label.notna()].str.casefold())
    covered = ~known & (table.month.notna() if "audit covers" in estimate.covers else True)
    found[f"{case}: it holds the truth"].append(bool(estimate.low <= right(table)[covered].mean() <= estimate.high))
    found[f"{case}: its width"].append(estimate.high - estimate.low)
    truth = table.truth[known | covered].value_counts(normalize=True).reindex(result.shares.index, fill_value=0)
    found[f"{case}: a share's interval holds"].append(
        truth.between(result.shares.low - 1e-9, result.shares.high + 1e-9)
    )
    found[f"{case}: the precision is met"].append(
        not table.accepted.any() or bool(right(table)[table.accepted].mean() >= PRECISION)
    )


def record_details(found, result):
    """Score the shares by month, the recall, and the count of what the accepted rows hide."""
    table, shares = result.table, result.shares_by
    true, pivot = (table.groupby("month")[column].value_counts(normalize=True) for column in ("truth", "final"))
    true, pivot = (each.reindex(shares.index, fill_value=0) for each in (true, pivot))
    found["by month: intervals that hold"].append(true.between(shares.low - 1e-9, shares.high + 1e-9).mean())
    found["by month: a share's error"].append((shares.share - true).abs().mean())
    found["by month: the error of counting final"].append((pivot - true).abs().mean())
    quality, recall = result.quality.dropna(), right(table).groupby(table.truth).mean()
    found["recall's intervals that hold"].append(
        recall[quality.index].between(quality.recall_low - 1e-9, quality.recall_high + 1e-9).mean()
    )
    if result.hidden is not None:
        hidden = table.truth[table.accepted & ~right(table)].value_counts().reindex(result.hidden.index, fill_value=0)
        found["classes that hide no more than their bound"].append((hidden <= result.hidden.most.round()).mean())
        found["hidden rows expected, of those accepted"].append(result.hidden.expected.sum() / table.accepted.sum())
        found["hidden rows found, of those accepted"].append(hidden.sum() / table.accepted.sum())


def measure(name, draws, **options):
    random, found = np.random.default_rng(0), defaultdict(list)
    rows = piles.shuffled(name, random)
    other = piles.shuffled("ag_news_small" if name != "ag_news_small" else "hwu64", random)[:400]
    training = rows[:TRAINING].assign(label=rows.truth[:LABELS])
    model = replace(label(training, folds=2, **options).model, estimate=None)
    commonest = rows.truth.mode()[0]
    for draw in draws:
        random = np.random.default_rng(draw)
        rest = rows[TRAINING:].sample(frac=1, random_state=random)
        months = random.integers(1, 4, len(rest))  # in the last month, one class is much commoner
        rest["month"] = np.where((rest.truth == commonest) & (random.random(len(rest)) < 0.3), 3, months).astype(str)
        strangers = other.sample(frac=1, random_state=random).assign(truth="something else")
        for case, table in cases(model, rest, strangers, draw):
            by = "month" if case == "untouched" else None
            record(found, case, result := label(table, model=model, target_precision=PRECISION, by=by))
            if by:
                record_details(found, result)
    return found
