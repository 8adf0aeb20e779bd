"""Accept the predictions that reach a target precision, and estimate the mistakes that remain among them."""

import numpy as np
import pandas as pd

from sstc_bench.labeling.estimates.acceptance import accept, hidden_classes
from sstc_bench.labeling.rounds.marks import Marks
from sstc_bench.labeling.training import Trained
from sstc_bench.wording import counted


def candidates(marks: Marks, trained: Trained) -> np.ndarray:
    """Mark the unlabelled rows that may be accepted: those that are familiar, have a prediction, and are covered by the
    random sample.
    """
    rows = marks.pile.open & ~marks.columns.unfamiliar.to_numpy() & marks.columns.predicted.notna().to_numpy()
    if trained.evidence:
        rows &= ~trained.coverage.uncovered
        for stratum in trained.coverage.strata:
            rows[stratum.unanswered] = False
    return rows


def accept_rows(marks: Marks, trained: Trained | None, target: float) -> tuple[list[str], pd.DataFrame | None]:
    """Fill the column `accepted`. Return what to tell the user, and each class's rows that were accepted as another."""
    marks.columns["accepted"] = accepted = np.zeros(len(marks.pile.texts), bool)
    if not (trained and trained.reliability):
        return ["No row is accepted, since the accuracy on these rows has not been measured."], None
    rows = candidates(marks, trained)
    accepted[rows], said = accept(trained.found[rows], trained.model.classes, trained.reliability, target)
    if not accepted.any():
        return [said], None
    marks.columns["accepted"] = accepted | marks.copies
    count, total = int(accepted.sum()), int(marks.pile.open.sum())
    opening = f"Accepted {count:,} of {counted(total, 'unlabelled row')} ({count / total:.0%})."
    return [f"{opening} {said}"], _hidden(
        marks, trained, accepted, trained.reliability.error_rate(trained.found[accepted])
    )


def _hidden(marks: Marks, trained: Trained, accepted: np.ndarray, error_rate: float) -> pd.DataFrame:
    pile, mix = marks.pile, trained.model.mix
    if evidence := trained.evidence:
        found, classes, rows = evidence.found, evidence.classes, pile.has_text & ~trained.coverage.uncovered
        sample = found[evidence.drawn], evidence.truth[evidence.drawn], evidence.weights
    else:
        assert mix is not None  # a model with a reliability curve also has a mix
        found, classes, rows = trained.found, trained.model.classes, pile.has_text
        sample = mix.sample, mix.labels, np.ones(len(mix.labels))
    counts = hidden_classes(found[accepted], error_rate, *sample).set_axis(pd.Index(classes, name="class"))
    if trained.shares is None:
        unlabeled, most = found[pile.open].sum(0), np.inf
    else:
        known = pd.Series(pile.known).value_counts().reindex(classes, fill_value=0)
        unlabeled, most = (trained.shares[column] * rows.sum() - known for column in ("share", "high"))
    counts["unlabeled"] = np.maximum(unlabeled, counts.expected)
    return counts.assign(most=np.maximum(counts.expected, np.minimum(counts.most, most)))
