"""Statistics against textbook values, and the tables that are made of them."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from toys import record

from sstc_bench import compare
from sstc_bench.runs.record import Metrics
from sstc_bench.stats.paired import Paired, holm, paired_test, seeds_to_detect
from sstc_bench.targets import ONE_CLASS

BASE = [0.50, 0.52, 0.48, 0.51, 0.49, 0.53]
BETTER = [0.51, 0.54, 0.51, 0.55, 0.54, 0.59]  # by 1 to 6 points: mean 3.5, variance 3.5
ODD_NAMES = ["<b>R&D_5%</b>", "=1+1", r"[a]\b{c}|$^~#"]


def runs(method, scores, **fields):
    return [record(method, seed, score, **fields) for seed, score in enumerate(scores)]


def rows(records, **options):
    table = compare(records, metric="accuracy", **options).render("csv")
    return {row["method"]: row for row in csv.DictReader(io.StringIO(table))}


def test_metrics():
    found = Metrics(**ONE_CLASS.scores(np.array([0, 0, 0, 1, 2]), np.array([0, 0, 1, 1, 1])))
    expected = {"accuracy": 0.6, "macro_precision": 4 / 9, "macro_recall": 5 / 9, "macro_f1": 1.3 / 3}
    assert found.model_dump(exclude_none=True) == approx(expected)


def test_paired_tests():
    found, half = paired_test(BETTER, BASE), 2.570582 * (3.5 / 6) ** 0.5 / 100  # t = sqrt(21) on 5 degrees
    assert (found.diff, found.ci_low, found.ci_high) == approx((0.035, 0.035 - half, 0.035 + half))
    angle = np.arctan((21 / 5) ** 0.5)  # Student's distribution in closed form
    p = 1 - 2 / np.pi * (angle + np.sin(angle) * (np.cos(angle) + 2 / 3 * np.cos(angle) ** 3))
    assert (found.p_ttest, found.p_wilcoxon) == approx((p, 2 / 64))


def test_wilcoxon_with_a_tie_and_a_zero():
    # Ranks 1.5, 1.5, -3, 4, 5: of 32 choices of signs, 5 put at most 3 on one side.
    assert paired_test([1, 1, -2, 3, 4, 0], [0] * 6).p_wilcoxon == approx(2 * 5 / 32)


def test_overlapping_test_sets_widen_the_interval():
    found = paired_test(BETTER, BASE, overlap=0.5)
    assert found.ci_high == approx(0.035 + 2.570582 * (3.5 * (1 / 6 + 0.5)) ** 0.5 / 100)
    assert found.p_wilcoxon is None


def test_holm():
    assert holm([0.04, None, 0.01, 0.03]) == [approx(0.06), None, approx(0.03), approx(0.06)]


def test_power():
    assert seeds_to_detect(Paired((-0.02, 0.0, 0.02))) == 34  # Cohen's table, d = 0.5


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=7))
def test_no_table_has_nan_and_swapping_only_flips_the_sign(pairs):
    first, second = (np.array(scores) / 4 for scores in zip(*pairs, strict=True))
    there, back = paired_test(first, second), paired_test(second, first)
    assert (there.diff, there.p_ttest) == (-back.diff, back.p_ttest)
    table = compare(runs("supervised", first) + runs("m", second), metric="accuracy")
    assert "nan" not in (table.render("csv") + table.render()).lower()


def test_the_csv_is_unrounded_and_corrected():
    found = rows(runs("supervised", BASE) + runs("a", BETTER) + runs("b", BASE[::-1]))["a"]
    assert (found["n"], found["baseline"]) == ("6", "supervised")
    assert (float(found["mean"]), float(found["sd"])) == approx((0.54, (0.0044 / 5) ** 0.5))
    assert float(found["p_holm"]) == approx(2 * float(found["p_ttest"]))


def test_marks_show_the_direction():
    assert "54.0 ± 3.0*" in str(compare(runs("supervised", BASE) + runs("a", BETTER)))
    assert "50.5 ± 1.9†" in str(compare(runs("supervised", BETTER) + runs("a", BASE)))


@pytest.mark.parametrize(
    ("scores", "statement"),
    [
        (BASE, "identical scores"),
        ([score + 0.1 for score in BASE], "the same on every seed, no test"),
        (BETTER[:1], "one seed, no test"),
        ([], "not run"),
    ],
)
def test_a_case_without_a_test_says_so_and_has_no_star(scores, statement):
    text = str(compare(runs("supervised", BASE) + runs("mine", scores), expected=["mine"]))
    line = next(line for line in text.splitlines() if line.startswith("mine "))
    assert statement in line
    assert "*" not in line


def test_too_few_seeds_for_wilcoxon():
    both = [runs("supervised", BASE[:n]) + runs("a", BETTER[:n]) for n in (5, 6)]
    assert ["cannot reach significance" in str(compare(each, test="wilcoxon")) for each in both] == [True, False]


def test_runs_on_other_splits_are_never_paired():
    table = compare([*runs("supervised", BASE), record("a", 0, 0.9, split={"digest": "other"})])
    assert {row["diff"] for row in table.rows()} == {None}
    assert "Not tested, with other labelled or test rows: a" in str(table)


def test_other_settings_and_profiles_are_never_averaged_together():
    tuned = runs("a", BASE, settings={"lam": 1}, given={"lam": 1})
    found = rows(runs("supervised", BASE) + runs("a", BETTER, settings={"lam": 0}) + tuned)
    assert (float(found["a"]["mean"]), float(found["a (lam=1)"]["mean"])) == approx((0.54, 0.505))
    assert len(compare(runs("a", BASE) + runs("a", BETTER, profile="laptop")).blocks) == 2


def test_a_run_that_predicts_one_class_is_flagged():
    assert "nearly one class in 1 of 1" in str(compare([record("a", 0, 0.5, confusion=[[49, 1], [48, 2]])]))
    assert "nearly one class" not in str(compare([record("a", 0, 1.0, confusion=[[95, 0], [0, 5]])]))
    many = compare([record(name, 0, 0.5, confusion=[[49, 1], [48, 2]]) for name in "abcd"])
    assert "one class: a 1 of 1, b 1 of 1, c 1 of 1 and d 1 of 1." in " ".join(str(many).split())


def odd_table():
    return compare([run for name in ["supervised", *ODD_NAMES] for run in runs(name, BASE, dataset=ODD_NAMES[0])])


def test_names_stay_text():
    assert ",'=1+1," in odd_table().render("csv")
    assert "| &lt;b&gt;R&amp;D_5%&lt;/b&gt; |" in odd_table().render("markdown")
    assert r"\textless{}b\textgreater{}R\&D\_5\%" in odd_table().render("latex")
