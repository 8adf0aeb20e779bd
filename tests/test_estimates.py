"""What `label` may say of a pile, and on what grounds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
from toys import noisy_frame, toy_frame

from sstc_bench import InputError, label, load_model
from sstc_bench.data.corpus import Rows
from sstc_bench.labeling.breakdown import read_parts
from sstc_bench.labeling.drift.mix import Mix
from sstc_bench.labeling.drift.new_topics import find_new_topics
from sstc_bench.labeling.estimates.acceptance import Reliability, accept, hidden_classes
from sstc_bench.labeling.estimates.accuracy import estimate_accuracy, estimate_to_save, quality, wilson
from sstc_bench.labeling.estimates.coverage import Coverage
from sstc_bench.labeling.estimates.cross_validation import rescaled
from sstc_bench.labeling.estimates.evidence import Evidence
from sstc_bench.labeling.estimates.sampling import draw_audit
from sstc_bench.labeling.estimates.shares import estimate_shares, probability_weights
from sstc_bench.labeling.rows import Frame, Pile

SVM = {"method": "tfidf+svm"}


def mostly_clear(per_class, seed=0):
    frame = toy_frame(per_class, seed)
    return frame.assign(text=frame.text.where(frame.index % 4 > 0, noisy_frame(per_class, seed).text))


@pytest.fixture(scope="module")
def rows():
    frame = mostly_clear(200).rename(columns={"label": "truth"})
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def by_keyword(rows):
    found = rows.text.str.contains("soup") & (rows.index < 200)
    return rows.assign(label=rows.truth.where(found))


def filled(table, *columns):
    return table.assign(label=table.label.where(table[list(columns)].isna().all(axis=1), table.truth))


@pytest.fixture(scope="module")
def audited(rows):
    first = label(by_keyword(rows), audit=120, review=10, **SVM).table
    assert (first.audit.count(), first.review.count(), (first.audit.notna() & first.review.notna()).sum()) == (
        120,
        10,
        0,
    )
    assert first.label[first.audit.notna()].isna().all()
    return filled(first, "audit", "review")


def test_without_random_rows_nothing_is_estimated_or_accepted(rows):
    result = label(by_keyword(rows), target_precision=0.6, **SVM)
    assert (result.estimate, result.shares, result.curve, result.table.accepted.sum()) == (None, None, None, 0)
    assert "--audit 150" in str(result)


def test_doubt_about_random_labels_withholds_the_estimate_and_keeps_the_predictions(rows):
    doubted = label(by_keyword(rows), random_labels=True, folds=2, **SVM)
    assert (doubted.estimate, doubted.table.predicted.count()) == (None, 600)
    assert "differ from the others" in str(doubted)
    assert label(rows.assign(label=rows.truth[:60]), random_labels=True, **SVM).estimate.texts == 60


def test_an_audit_gives_intervals_that_hold_and_a_page(audited):
    added = toy_frame(10, 5)[["text"]]
    table = pd.concat([audited.assign(text=audited.text + " <b>"), added], ignore_index=True)
    table["day"] = np.where(table.truth == "sport", "2025-02-", "2025-01-") + (table.index % 18 + 10).astype(str)
    options = {"target_precision": 0.7, "by": "day", "review": 20, "find": "Sport", "report": "page.html"}
    result = label(table, **options, **SVM)
    table, truth = result.table[:600], audited.truth.value_counts(normalize=True)[result.shares.index]
    right = table.predicted == table.truth
    assert result.estimate.texts == 120
    assert result.estimate.low < right[table.label.isna()].mean() < result.estimate.high
    assert f"{table.label.isna().sum()} unlabelled rows" in result.estimate.covers
    assert truth.between(result.shares.low, result.shares.high).all()
    assert result.shares.share.sum() == pytest.approx(1)
    sport = result.shares_by.xs("sport", level=1)
    assert (sport.index.tolist(), sport.rows.tolist()) == (["2025-01", "2025-02"], [400, 200])
    assert sport.share.tolist() == pytest.approx([0, 1], abs=0.05)
    assert right[table.accepted].mean() >= 0.7
    assert not (table.accepted & (table.unfamiliar | table.label.notna())).any()
    assert not result.table.accepted[600:].any()
    assert (result.table.predicted[result.table.review.notna()] == "sport").sum() == 20
    assert (table.suggested.notna() == table.suspect).all()
    assert (table.group.notna() == table.unfamiliar).all()
    page = Path("page.html").read_text()
    assert all(part in page for part in ("Recall", "2025-02", "Predicted as", "Accepted as another", "&lt;b&gt;"))
    assert "<b>" not in page


def evidence_of(truth, found, known, drawn, size=None):
    """The rows are in their frame's order. Those beyond them, up to `size`, were deleted."""
    names = np.array(list("abc"), object)
    pile = Pile(Rows(list(map(str, range(len(truth)))), np.where(known, names[truth], None).tolist()))
    history = pile.history
    history.frame[:], history.rank[:], history.audit[:drawn] = "f", np.arange(len(truth)) + 1, np.arange(drawn) + 1
    history.frames["f"] = Frame(size or len(truth), drawn)
    coverage = Coverage.of(pile)
    return Evidence(pile, coverage, found, list(names)) if coverage.strata else None


def always_right(known, size=None):
    truth = np.arange(1100) % 2
    return evidence_of(truth, np.eye(3)[truth], np.isin(np.arange(1100), known), 100, size)


def test_stopping_early_is_valid_and_skipping_widens_the_interval():
    early, stray, skipping = (always_right(known) for known in (range(40), [*range(40), 90], range(10, 100)))
    assert [(len(each.strata[0].sample), each.strata[0].missing) for each in (early, stray, skipping)] == [
        (40, 0),
        (40, 0),
        (90, 10),
    ]
    assert always_right(range(0, 100, 2)) is None
    # 1,000 rows have the sample's accuracy, and the 10 that were skipped are open too.
    estimate, lowest = estimate_accuracy(skipping, 5, 1), wilson(0.9, 1 / (1 / 100 + 1 / 1000))[0]
    assert (estimate.accuracy, estimate.low, estimate.high) == pytest.approx((900 / 1010, 1000 * lowest / 1010, 1))
    assert quality(skipping).loc["a", ["precision", "predicted", "recall", "labeled"]].tolist() == [0.9, 50, 1, 45]
    assert quality(skipping).recall_low["a"] == pytest.approx(wilson(0.9, 50)[0])


def test_deleted_rows_count_at_their_worst_until_they_are_too_many():
    whole, fewer = (estimate_accuracy(always_right(range(100), size), 5, 1) for size in (1100, 1300))
    assert 1 - fewer.low == pytest.approx(1.2 * (1 - whole.low), rel=0.02)
    assert always_right(range(100), 1400) is None


def test_a_longer_audit_takes_in_the_rows_that_were_reviewed_meanwhile():
    pile = always_right([*range(100), *range(100, 1100, 2)]).pile
    assert (draw_audit(pile, 20, 0), pile.history.frames["f"].drawn) == (20, 140)
    assert len(Coverage.of(pile).sample) == 101


def test_a_saved_estimate_is_not_flattered_by_a_review():
    truth, rows = np.zeros(1100, int), np.arange(1100)
    evidence = evidence_of(truth, np.eye(3)[1 * (rows % 5 == 0)], (rows < 100) | (rows % 10 == 0), 100)
    shown = estimate_accuracy(evidence, 5, 1)
    assert (shown.accuracy, estimate_to_save(evidence, shown).accuracy) == pytest.approx((8 / 9, 0.8))
    assert "is no better than" in str(shown)


def test_a_copy_takes_its_text_s_label_and_is_not_asked_about(rows):
    copies = pd.DataFrame({"text": [rows.text[0].upper()] * 3})
    frame = pd.concat([rows.assign(label=["odd", *rows.truth[1:30], *[None] * 570]), copies], ignore_index=True)
    table = label(frame, audit=2000, **SVM).table
    assert table.predicted[600:].tolist() == ["odd"] * 3
    assert table.audit.count() == 570


def test_wilson_s_interval():
    assert wilson(0.8, 50) == pytest.approx(scipy.stats.binomtest(40, 50).proportion_ci(method="wilson"), abs=1e-4)


def simulated(random, shares, size):
    truth = random.choice(len(shares), size, p=shares)
    scores = 1.5 * np.eye(len(shares))[truth] + random.normal(size=(size, len(shares)))
    return truth, scipy.special.softmax(1.5 * scores, axis=1)  # calibrated if the classes were even


def test_intervals_hold_after_the_hard_rows_were_labelled():
    random, held, part = np.random.default_rng(0), [], np.arange(600) % 3 == 0
    for _ in range(200):
        truth, found = simulated(random, [0.8, 0.17, 0.03], 600)
        evidence = evidence_of(truth, found, known := (np.arange(600) < 100) | (found.max(1) < 0.55), 100)
        estimate = estimate_accuracy(evidence, 5, 1)
        held.append([estimate.low <= (found.argmax(1) == truth)[~known].mean() <= estimate.high])
        for rows in (part, part | True):
            shares, true = estimate_shares(evidence, rows), np.bincount(truth[rows], minlength=3) / rows.sum()
            held[-1] += list((shares.low.to_numpy() <= true) & (true <= shares.high.to_numpy()))
    assert np.mean(held, axis=0).min() > 0.9


def test_probabilities_weigh_as_much_as_they_tell():
    random = np.random.default_rng(0)
    found = random.random((20_000, 3))
    is_class = random.random((20_000, 3)) < found * [1, 0.5, 0] + [0, 0.2, 0.3]
    assert probability_weights(found, is_class) == pytest.approx([1, 0.5, 0], abs=0.03)


def test_accepted_rows_hide_what_the_sure_random_rows_hide():
    sure, unsure = [0.9, 0.1], [0.6, 0.4]
    sample, labels = np.array([sure] * 120 + [unsure] * 50), np.repeat([0, 1, 1], [96, 24, 50])
    hidden = hidden_classes(np.array([sure] * 1000), 0.05, sample, labels, np.ones(170))
    assert hidden.expected.tolist() == pytest.approx([0, 1000 * (24 + 30 * 0.05) / 150])
    assert hidden.most[1] == pytest.approx(1000 * wilson(0.2, 120)[1])


def test_by_reads_many_dates_as_months_and_keeps_other_values_in_their_order():
    def parts(cells):
        return read_parts(pd.DataFrame({"When": cells}), "when", np.ones(len(cells), bool)).categories.tolist()

    days = pd.date_range("2025-01-05", periods=40)
    assert parts(days) == parts(days.strftime("%d.%m.%Y")) == parts(days.strftime("%m/%d/%Y")) == ["2025-01", "2025-02"]
    assert parts(["10", "9", None]) == ["9", "10", "(blank)"]
    assert parts(["March", "April", "January"]) == ["January", "March", "April"]
    with pytest.raises(InputError, match="day or the month first"):
        parts([f"{day:02}/{month:02}/2025" for day in range(1, 9) for month in (1, 2)])


def test_a_class_that_is_confidently_wrong_is_not_accepted():
    random = np.random.default_rng(0)
    predicted = random.choice(3, 2200, p=[0.46, 0.46, 0.08])
    found, right = np.eye(3)[predicted] * 0.97 + 0.01, random.random(2200) < np.array([0.99, 0.99, 0.5])[predicted]
    accepted, said = accept(found[200:], list("abc"), Reliability.of(found[:200], right[:200]), 0.9)
    assert (accepted == (predicted[200:] < 2)).all()
    assert said.endswith(": c.")


@pytest.mark.parametrize("sharpness", [0.5, 2])
def test_a_new_mix_is_estimated_without_bias_at_any_temperature(sharpness):
    random, found = np.random.default_rng(0), []
    for _ in range(10):
        (truth, old), (_, new) = (simulated(random, [p, 0.8 - p, 0.2], 1000) for p in (0.6, 0.2))
        mix = Mix(old := rescaled(old, sharpness), np.bincount(truth) / 1000, old[:200], truth[:200])
        found.append(mix.new_shares(mix.calibrated(rescaled(new, sharpness))))
    assert np.mean(found, axis=0) == pytest.approx([0.2, 0.6, 0.2], abs=0.025)


def test_a_changed_mix_is_noticed_and_its_intervals_hold():
    random = np.random.default_rng(0)
    (truth, old), (_, same), (later, new) = (simulated(random, [p, 0.8 - p, 0.2], 1000) for p in (0.6, 0.6, 0.2))
    mix = Mix(old, np.array([0.6, 0.2, 0.2]), old[:200], truth[:200])
    assert (mix.differs(same), mix.differs(new)) == (False, True)
    shares = mix.new_shares(mix.calibrated(new))
    frame = mix.intervals(new, shares, list("abc"))
    assert pd.Series(np.bincount(later) / 1000, frame.index).between(frame.low, frame.high).all()


def test_a_new_class_is_strange_and_a_grown_one_is_not():
    random = np.random.default_rng(0)

    def texts(*sizes):
        classes = random.permutation(np.repeat(range(len(sizes)), sizes))
        vectors = np.float32(4 * np.eye(30)[classes] + random.normal(size=(len(classes), 30)))
        return classes, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    (_, old), (classes, new) = texts(400, 400, 200), texts(100, 100, 300, 120)
    marked = pd.Series(find_new_topics(new, old, new, np.eye(3, 30))).groupby(classes).mean()
    assert marked[3] > 0.9
    assert marked[:3].max() < 0.3


def test_a_saved_model_withholds_its_figures_from_another_mix_until_it_is_audited(rows):
    label(rows.assign(label=rows.truth[:150]), random_labels=True, save_model="m.sstc", **SVM)
    later = mostly_clear(150, 3).rename(columns={"label": "truth"})
    same = label(later.assign(half=later.index % 2), model="m.sstc", target_precision=0.7, by="half")
    assert (same.changed, same.estimate.accuracy) == (False, load_model("m.sstc").estimate.accuracy)
    assert same.table.accepted.any()
    true = later.groupby((later.index % 2).astype(str)).truth.value_counts(normalize=True)[same.shares_by.index]
    assert true.between(same.shares_by.low, same.shares_by.high).all()

    other = later[(later.truth == "sport") | (later.index % 5 == 0)]
    first = label(other, model="m.sstc", target_precision=0.7, audit=60)
    assert (first.changed, first.estimate, first.table.accepted.sum()) == (True, None, 0)
    assert "more sport" in str(first)
    assert (first.table.predicted == "sport").sum() > (same.table.predicted[other.index] == "sport").sum()
    second = label(filled(first.table, "audit"), model="m.sstc", review=5)
    assert (second.estimate.texts, second.estimate.folds) == (60, 0)
    assert second.table.label[second.table.review.notna()].isna().all()


def test_a_model_is_not_tested_on_the_labels_that_it_learned(audited):
    trained = label(audited, save_model="m.sstc", folds=2, **SVM)
    again = label(audited, model="m.sstc")
    assert (trained.estimate.texts, again.estimate) == (120, None)
    assert "so they cannot test it" in str(again)


def test_unfamiliar_rows_are_sought_though_a_class_has_only_a_name(rows, encoder):
    frame = rows.assign(label=rows.truth[:60].where(rows.truth != "sport"))
    assert label(frame, classes=["sport"], encoder=encoder, folds=0).model.detector.can_judge
