"""What `label` may say of a pile, and on what grounds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
from toys import noisy_frame, toy_frame

from sstc_bench import InputError, label, load_model
from sstc_bench.data.corpus import Rows
from sstc_bench.labeling.acceptance import Reliability, accept
from sstc_bench.labeling.estimate import Evidence, quality, wilson
from sstc_bench.labeling.mix import Mix
from sstc_bench.labeling.pile import Pile
from sstc_bench.labeling.strangers import find_strangers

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


def test_labels_found_by_keyword_cannot_be_declared_random(rows):
    with pytest.raises(InputError, match="differ from the others"):
        label(by_keyword(rows), random_labels=True, **SVM)
    assert label(rows.assign(label=rows.truth[:60]), random_labels=True, **SVM).estimate.texts == 60


def test_an_audit_gives_intervals_that_hold_and_a_page(audited):
    result = label(audited.assign(text=audited.text + " <b>"), target_precision=0.7, report="page.html", **SVM)
    table, truth = result.table, audited.truth.value_counts(normalize=True)[result.shares.index]
    right = table.predicted == table.truth
    assert result.estimate.texts == 120
    assert result.estimate.low < right[table.label.isna()].mean() < result.estimate.high
    assert truth.between(result.shares.low, result.shares.high).all()
    assert result.shares.share.sum() == pytest.approx(1)
    assert right[table.accepted].mean() >= 0.7
    assert not (table.accepted & (table.unfamiliar | table.label.notna())).any()
    assert (table.suggested.notna() == table.suspect).all()
    assert (table.group.notna() == table.unfamiliar).all()
    page = Path("page.html").read_text()
    assert all(part in page for part in ("Shares and quality", "Confusions", "Precision against coverage", "&lt;b&gt;"))
    assert "<b>" not in page


def test_an_audit_counts_only_while_it_is_random(audited):
    def texts(table):
        return getattr(label(table, **SVM).estimate, "texts", None)

    assert texts(audited.assign(label=audited.label.mask(audited.audit.fillna(0) > 40))) == 40
    assert texts(audited.assign(label=audited.label.mask(audited.audit.fillna(1) % 2 == 0))) is None
    assert texts(pd.concat([audited, toy_frame(40, 5)[["text"]]], ignore_index=True)) is None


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
    random, held, names = np.random.default_rng(0), [], np.array(list("abc"), object)
    for _ in range(200):
        truth, found = simulated(random, [0.8, 0.17, 0.03], 600)
        known = (np.arange(600) < 100) | (found.max(1) < 0.55)
        pile = Pile(Rows(list(map(str, range(600))), np.where(known, names[truth], None).tolist()))
        pile.history.frame[:] = True
        evidence = Evidence(pile, np.arange(100), found, list(names))
        estimate, shares = evidence.estimate(5, 1), evidence.shares()
        in_shares = pd.Series(np.bincount(truth, minlength=3) / 600, names).between(shares.low, shares.high)
        held.append([estimate.low <= (found.argmax(1) == truth)[~known].mean() <= estimate.high, *in_shares])
    assert np.mean(held, axis=0).min() > 0.9


def test_precision_and_recall_by_class():
    found = quality(pd.DataFrame([[3, 1], [0, 0]], list("ab"), list("ab")))
    np.testing.assert_allclose(found, [[1, 3, 0.75, 4], [0, 1, np.nan, 0]])


def test_a_class_that_is_confidently_wrong_is_not_accepted():
    random = np.random.default_rng(0)
    predicted = random.choice(3, 2200, p=[0.46, 0.46, 0.08])
    found, right = np.eye(3)[predicted] * 0.97 + 0.01, random.random(2200) < np.array([0.99, 0.99, 0.5])[predicted]
    accepted, said = accept(found[200:], list("abc"), Reliability.of(found[:200], right[:200]), 0.9)
    assert (accepted == (predicted[200:] < 2)).all()
    assert said.endswith("promise: c.")


def test_a_changed_mix_is_noticed_and_estimated():
    random = np.random.default_rng(0)
    (truth, old), (_, same), (later, new) = (simulated(random, [p, 0.8 - p, 0.2], 1000) for p in (0.6, 0.6, 0.2))
    mix = Mix(old, np.array([0.6, 0.2, 0.2]), old[:200], truth[:200])
    assert (mix.differs(same), mix.differs(new)) == (False, True)
    shares = mix.new_shares(new)
    assert shares == pytest.approx([0.2, 0.6, 0.2], abs=0.05)
    frame = mix.intervals(new, shares, list("abc"))
    assert pd.Series(np.bincount(later) / 1000, frame.index).between(frame.low, frame.high).all()


def test_a_new_class_is_strange_and_a_grown_one_is_not():
    random = np.random.default_rng(0)

    def texts(*sizes):
        classes = random.permutation(np.repeat(range(len(sizes)), sizes))
        vectors = np.float32(4 * np.eye(30)[classes] + random.normal(size=(len(classes), 30)))
        return classes, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    (_, old), (classes, new) = texts(400, 400, 200), texts(100, 100, 300, 120)
    marked = pd.Series(find_strangers(new, old, new, np.eye(3, 30))).groupby(classes).mean()
    assert marked[3] > 0.9
    assert marked[:3].max() < 0.3


def test_a_saved_model_withholds_its_figures_from_another_mix_until_it_is_audited(rows):
    label(rows.assign(label=rows.truth[:150]), random_labels=True, save_model="m.sstc", **SVM)
    later = mostly_clear(150, 3).rename(columns={"label": "truth"})
    same = label(later, model="m.sstc", target_precision=0.7)
    assert (same.changed, same.estimate.accuracy) == (False, load_model("m.sstc").estimate.accuracy)
    assert same.table.accepted.any()

    other = later[(later.truth == "sport") | (later.index % 5 == 0)]
    first = label(other, model="m.sstc", target_precision=0.7, audit=60)
    assert (first.changed, first.estimate, first.table.accepted.sum()) == (True, None, 0)
    assert "more sport" in str(first)
    assert (first.table.predicted == "sport").sum() > (same.table.predicted[other.index] == "sport").sum()
    second = label(filled(first.table, "audit"), model="m.sstc", review=5)
    assert (second.estimate.texts, second.estimate.folds) == (60, 0)
    assert second.table.label[second.table.review.notna()].isna().all()


def test_a_model_is_not_tested_on_the_labels_that_it_learned(audited):
    trained = label(audited, save_model="m.sstc", method="tfidf+rf")
    again = label(audited, model="m.sstc")
    assert again.estimate is None or again.estimate.accuracy == trained.estimate.accuracy
    assert "so they cannot test it" in str(again)


def test_unfamiliar_rows_are_sought_though_a_class_has_only_a_name(rows, encoder):
    frame = rows.assign(label=rows.truth[:60].where(rows.truth != "sport"))
    assert label(frame, classes=["sport"], encoder=encoder, folds=0).model.detector.can_judge
