"""The test over seeds and texts, against values worked out another way."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats as reference
from sklearn.metrics import recall_score
from toys import record

from sstc_bench import compare
from sstc_bench.reports import prose
from sstc_bench.reports.cell import Cell
from sstc_bench.reports.pairs import all_pairs
from sstc_bench.reports.ranking import rank
from sstc_bench.runs.record import Predictions
from sstc_bench.stats.crossed import MACRO, Crossed, contributions
from sstc_bench.stats.paired import TESTS, paired_test, size_to_detect
from sstc_bench.targets import ONE_CLASS

TRUTH = np.arange(400) % 2


def runs(method, right):
    """`right` is [seeds, 400]."""
    made = []
    for seed, row in enumerate(np.asarray(right, bool)):
        made.append(record(method, seed, row.mean(), split={"test": 400}))
        made[-1].attach(functools.partial(Predictions, np.arange(400), TRUTH, np.where(row, TRUTH, 1 - TRUTH)))
    return made


def right_on(share, seed, seeds=6, flips=0.01):
    random = np.random.default_rng(seed)
    return (random.permutation(400) < share * 400) ^ (random.random((seeds, 400)) < flips)


def test_the_mean_squares_by_hand():
    # Seed means 3, 3, 4, 4, 6; text means 2, 4, 6; the residuals are +-1 in two rows and two columns.
    table = np.array([[2, 2, 5], [0, 4, 5], [2, 4, 6], [2, 4, 6], [4, 6, 8]], float)
    seeds, texts, residuals = 3 * 6 / 4, 5 * 8 / 2, 4 / 8
    total = seeds + texts - residuals
    degrees = total**2 / (seeds**2 / 4 + texts**2 / 2 + residuals**2 / 8)
    found = Crossed.of(table)
    assert (found.mean, found.error, found.freedom) == approx((4, (total / 15) ** 0.5, degrees))
    assert found.p == approx(2 * reference.t.sf(4 / found.error, degrees))
    assert found.interval(0.05) == approx(reference.t.interval(0.95, degrees, 4, found.error))


def test_without_an_effect_of_texts_it_is_the_t_test():
    table = np.array([[1, 0, 0], [0, 2, 0], [0, 0, 2], [1, 1, 1]], float)
    assert Crossed.of(table).p == approx(reference.ttest_1samp(table.mean(1), 0).pvalue)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=2, max_size=9), st.sampled_from(MACRO))
def test_contributions_are_the_jackknife_of_scikit_learn_s_score(pairs, metric):
    truth, predicted = np.array(pairs).T
    without = np.array(
        [ONE_CLASS.scores(np.delete(truth, i), np.delete(predicted, i))[metric] for i in range(len(truth))]
    )
    expected = ONE_CLASS.scores(truth, predicted)[metric] + (len(truth) - 1) * (without.mean() - without)
    assert contributions(metric, truth, np.stack([truth, predicted]))[1] == approx(expected)


def test_the_recall_of_one_class():
    truth, predicted = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 1, 0, 1, 0, 2])
    without = np.array(
        [recall_score(np.delete(truth, i), np.delete(predicted, i), labels=[0], average=None)[0] for i in range(6)]
    )
    assert contributions("recall:a", truth, predicted[None], 0)[0] == approx(2 / 3 + 5 * (without.mean() - without))


def test_equal_methods_that_are_right_on_different_texts_seldom_get_a_mark():
    random, marks = np.random.default_rng(0), {"crossed": 0, "ttest": 0}
    for _ in range(300):
        first, second = (random.random(200) + 0.1 * random.normal(size=(10, 200)) < 0.8 for _ in range(2))
        marks["crossed"] += Crossed.of(first.astype(float) - second).p < 0.05
        marks["ttest"] += paired_test(first.mean(1), second.mean(1)).p_ttest < 0.05
    assert marks["crossed"] < 0.08 * 300 < 0.4 * 300 < marks["ttest"]


def test_marks_intervals_prose_and_advice_follow_the_test():
    records = runs("supervised", right_on(0.80, 0)) + runs("mine", right_on(0.82, 1))
    cells = {test: compare(records, metric="accuracy", test=test).blocks[0].cells["accuracy"][1] for test in TESTS}
    assert [cell.mark for cell in cells.values()] == ["", "*", "*"]
    assert cells["crossed"].paired.ci_low < 0 < cells["ttest"].paired.ci_low
    assert "takes more test texts" in prose.verdict(cells["crossed"], 1)
    assert "significantly better on this test set" in prose.verdict(cells["ttest"], 1)
    said = [" ".join(str(compare(records, metric="accuracy", test=test)).split()) for test in TESTS]
    assert ["for this test set only" in each for each in said] == [False, True, True]
    row = compare(records, metric="accuracy", test="ttest").rows()[1]
    assert (row["p_holm"], row["p_crossed"]) == (row["p_ttest"], cells["crossed"].p_holm)


def test_the_advice_asks_for_seeds_when_seeds_are_the_noise():
    found = Crossed(0.0, 6, 1000, of_seeds=0.02**2, of_texts=0.0, of_residuals=0.1)
    assert size_to_detect(found) == (34, 1000)  # Cohen's table, d = 0.5
    # One point at 80% power allows a variance of (0.01 / 2.8016)^2, and half of it goes to the texts.
    assert size_to_detect(Crossed(0.0, 6, 1000, 1e-6, 0.05, 0.0))[1] == 7900


def test_methods_that_ignore_the_seed_can_be_tested_and_identical_ones_say_so():
    fixed = functools.partial(right_on, flips=0)
    table = compare(
        runs("supervised", fixed(0.6, 0)) + runs("a", fixed(0.9, 1)) + runs("b", fixed(0.6, 0)), metric="accuracy"
    )
    assert [(cell.mark, cell.columns()["remark"]) for cell in table.blocks[0].cells["accuracy"][1:]] == [
        ("*", ""),
        ("", "identical predictions"),
    ]


def test_all_pairs_share_one_correction():
    records = [run for seed, share in enumerate((0.6, 0.9, 0.62)) for run in runs(f"m{share}", right_on(share, seed))]
    table = all_pairs(compare(records, None, "accuracy").blocks[0].cells["accuracy"], "crossed")
    assert table.header == ["Method", "m0.62", "m0.6"]
    assert [[cell[-1:] == "*" for cell in row[1:]] for row in table.groups[0][1]] == [[True, True], [False, False]]


@pytest.mark.parametrize("datasets", [7, 12])
def test_a_ranking_says_when_its_data_sets_are_too_few(datasets):
    scores = np.random.default_rng(0).normal(0, 0.1, (datasets, 4)) + np.arange(4)
    means = ((row, name, score) for row, line in enumerate(scores) for name, score in zip("abcd", line, strict=True))
    cells = ((str(row), Cell(name, "accuracy", [record(name, 0, 0.5 + score / 100)])) for row, name, score in means)
    ranking = rank(cells)
    assert ("too few" if datasets == 7 else "6 of 6 pairs") in ranking.verdict
    assert ranking.marks("b") == {"a": "†", "c": "*", "d": "*"}


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=7).filter(lambda gaps: len(set(gaps)) > 1))
def test_wilcoxon_equals_scipy_s(gaps):
    assert paired_test(gaps, [0] * len(gaps)).p_wilcoxon == approx(reference.wilcoxon(gaps).pvalue)
