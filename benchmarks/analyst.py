"""The analyst's loop on real piles, with `label`'s defaults. Each line counts draws, or gives their mean.

python -m benchmarks.analyst [PART ...]    runs some of: edits, scaling, loop
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks import edited_sheets, piles
from benchmarks.timing import in_turn
from sstc_bench import label
from sstc_bench.features import Inputs
from sstc_bench.labeling.estimates.accuracy import wilson
from sstc_bench.method import Labeled, Task, Unlabeled

DRAWS, PILE, AUDIT, PRECISION = 20, 1500, 150, 0.9


def labelled(pile, rows):
    return pile.assign(label=pile.truth.where(rows))


def accuracy(table, rows):
    return (table.predicted == table.truth)[rows].mean()


def shares_held(result, truth):
    shares = truth.value_counts(normalize=True).reindex(result.shares.index, fill_value=0)
    return shares.between(result.shares.low - 1e-9, result.shares.high + 1e-9)


def is_doubted(table):
    return label(table, random_labels=True, folds=2, settings={"chorus.neighbors": 0}).estimate is None


def biased_labels(pile, picked, draw, found, way):
    first = label(labelled(pile, picked), audit=AUDIT, folds=0, seed=draw).table
    found[f"{way}: declared random, they are doubted"].append(is_doubted(labelled(pile, picked)))
    result = label(first.assign(label=pile.truth.where(picked | first.audit.notna())), target_precision=PRECISION)
    table, estimate = result.table, result.estimate
    found[f"{way}, audited: the accuracy's interval holds"].append(
        estimate.low <= accuracy(table, table.label.isna()) <= estimate.high
    )
    found[f"{way}, audited: a share's interval holds"].append(shares_held(result, pile.truth))
    found[f"{way}, audited: the precision is met"].append(
        not table.accepted.any() or accuracy(table, table.accepted) >= PRECISION
    )
    found["unlabelled rows accepted"].append(table.accepted[table.label.isna()].mean())
    found["accuracy"].append(accuracy(table, table.label.isna()))
    alone = pile.truth[first.audit.notna()].value_counts(normalize=True).reindex(result.shares.index, fill_value=0)
    low, high = wilson(alone, AUDIT)
    found["width of the shares' intervals, against the audit's alone"].append(
        (result.shares.high - result.shares.low).sum() / (high - low).sum()
    )


def random_labels(pile, found):
    """Return the model, or None if the labels were doubted."""
    result = label(labelled(pile, pile.index < AUDIT), random_labels=True)
    found["random labels are doubted"].append(result.estimate is None)
    if result.estimate is None:
        return None
    names, labels = np.unique(pile.truth[:AUDIT], return_inverse=True)
    known, rest = pile.text[:AUDIT].tolist(), pile.text[AUDIT:].tolist()
    inputs = Inputs(Task(list(names), Labeled(known, labels), Unlabeled(rest), profile=piles.QUICK))
    rival = names[LogisticRegression(C=10, class_weight="balanced").fit(inputs(known), labels).predict(inputs(rest))]
    ours, theirs = (
        f1_score(pile.truth[AUDIT:], each, average="macro") for each in (result.table.predicted[AUDIT:], rival)
    )
    found["macro-F1 above a balanced regression's"].append(ours - theirs)
    found["macro-F1 is within 2 points of it, or above"].append(ours > theirs - 0.02)
    return result.model


def later_files(model, rest, random, found):
    found["an unchanged file is said to differ"].append(label(rest[:500], model=model).changed)
    changed = piles.with_changed_mix(rest, random)
    result = label(changed, model=model)
    found["a changed mix is said to differ"].append(result.changed)
    unadapted = (model.predict(changed.text).predicted == changed.truth).mean()
    found["accuracy gained by adapting to it"].append(accuracy(result.table, slice(None)) - unadapted)
    if result.shares is not None:
        found["a share's interval holds in it"].append(shares_held(result, changed.truth))


def new_classes(rows, random, found):
    new = piles.new_classes(rows, random)
    known = rows[~new].reset_index(drop=True)
    model = label(labelled(known[:1000], known.index[:1000] < AUDIT), folds=0).model
    result = label(piles.with_new_classes(known[1000:], rows[new]), model=model)
    found["rows of new classes marked"].append(result.table.unfamiliar[result.table.new].mean())
    found["other rows marked"].append(result.table.unfamiliar[~result.table.new].mean())
    found["a file with new classes is said to differ"].append(result.changed)


def summary(values):
    if isinstance(values[0], pd.Series):
        held = pd.DataFrame(values).astype(float)
        return f"{held.mean().mean():.0%}; for the worst class {held.sum().min():.0f} of {len(held)}"
    return f"{sum(values)} of {len(values)}" if isinstance(values[0], bool | np.bool_) else f"{np.mean(values):.1%}"


def loop(draws=range(DRAWS), names=piles.PILES):
    for name in names:
        found = defaultdict(list)
        for draw in draws:
            rows = piles.shuffled(name, random := np.random.default_rng(draw))
            biased_labels(pile := rows[:PILE], piles.by_keyword(pile, random), draw, found, "labels by keyword")
            biased_labels(pile, piles.easiest(pile), draw, found, "the easiest labels")
            if model := random_labels(pile, found):
                later_files(model, rows[PILE:], random, found)
            new_classes(rows, random, found)
        yield from (f"{name}: {what}: {summary(values)}" for what, values in found.items())


def edits(draws=range(DRAWS), names=piles.PILES):
    for name in names:
        found = edited_sheets.measure(name, draws)
        yield from (f"{name}: {what}: {summary(values)}" for what, values in found.items())


def scaling(sizes=(2000, 20_000), method="tfidf+svm"):
    """Time a saved model on a small and a large file. Texts are pairs of real ones, so that all differ.

    The method reads no encoder, whose linear cost would hide that of the rest.
    """
    rows = piles.shuffled("hwu64", random := np.random.default_rng(0))
    model = label(labelled(rows[:PILE], rows.index[:PILE] < AUDIT), method=method, folds=0).model
    pairs = pd.DataFrame({"text": [" ".join(pair) for pair in random.choice(rows.text.to_numpy(), (max(sizes), 2))]})
    few, many = in_turn([lambda _, size=size: label(pairs[:size], model=model) for size in sizes], 2)
    yield f"a saved model: {few:.2f} s for {sizes[0]:,} rows and {many:.2f} s for {sizes[1]:,}, {many / few:.1f}x"


PARTS = {"edits": edits, "scaling": scaling, "loop": loop}


def measure(parts=PARTS):
    for part in parts:
        yield from PARTS[part]()


if __name__ == "__main__":
    for line in measure(sys.argv[1:] or PARTS):
        print(line, flush=True)
