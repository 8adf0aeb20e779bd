"""Chorus and its mathematics."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from toys import fitted, toy_frame

from sstc_bench import load_model
from sstc_bench.classifiers import process
from sstc_bench.classifiers.discriminant import discriminant
from sstc_bench.classifiers.logistic import balanced, fit_logistic
from sstc_bench.errors import InputError
from sstc_bench.features import ensemble
from sstc_bench.features import views as shared
from sstc_bench.features.class_names import are_informative, clearest
from sstc_bench.features.words import words_of
from sstc_bench.labeling.saved.model import Model
from sstc_bench.method import Labeled, Task, Unlabeled
from sstc_bench.plugins.contract import toy_task, toy_texts
from sstc_bench.training.bases.student import surest
from sstc_methods import chorus
from sstc_methods.chorus import Chorus, skill
from sstc_methods.pgpl import PGPL

RANDOM = np.random.default_rng(0)
LABELS = np.arange(12) % 3
TARGETS = process.centred_labels(LABELS, 3)
VIEWS = [RANDOM.normal(size=(12, 4)), RANDOM.normal(size=(12, 6))]
KERNELS = np.stack([*(view @ view.T for view in VIEWS), np.eye(12)])
WEIGHTS = process.Weights(np.array([0.5, 2.0]), 0.3, 0.7, np.zeros(0))


def test_the_surprise_is_minus_the_gaussian_log_likelihood():
    weights, free = np.array([0.5, 2.0, 0.7]), TARGETS @ np.array([[1, -1, 0] / np.sqrt(2), [1, 1, -2] / np.sqrt(6)]).T
    expected = -multivariate_normal(cov=np.tensordot(weights, KERNELS, 1)).logpdf(free.T).sum() - 12 * np.log(2 * np.pi)
    assert process.surprise(KERNELS, weights, np.zeros((0, 12, 3)), TARGETS)[0] == pytest.approx(expected)


@given(strategies.lists(strategies.floats(-2, 2), min_size=3, max_size=3))
def test_its_slope_is_that_of_finite_differences(logs):
    guesses = np.stack([TARGETS + np.random.default_rng(1).normal(size=(12, 3)), -TARGETS])

    def surprise(at):
        return process.surprise(KERNELS, np.exp(at), guesses, TARGETS)

    assert surprise(logs)[1] == pytest.approx(approx_fprime(np.array(logs), lambda at: surprise(at)[0]), abs=1e-3)
    assert surprise(logs)[2].min() >= 0


@pytest.mark.parametrize("dual_labels", [3000, 5])
def test_the_regression_is_kernel_ridge_and_its_left_out_errors_are_those_of_refitting(dual_labels, monkeypatch):
    monkeypatch.setattr(process, "DUAL_LABELS", dual_labels)
    monkeypatch.setattr(process, "ROUNDING", 0)
    counts = np.linspace(0.5, 2, len(TARGETS))
    coefficients, intercept, errors = process.regress(VIEWS, WEIGHTS, TARGETS, counts)
    kernel, ridge = 0.5 * KERNELS[0] + 2 * KERNELS[1] + 0.3, KernelRidge(alpha=0.7, kernel="precomputed")
    fitted = intercept + sum(view @ each for view, each in zip(VIEWS, coefficients, strict=True))
    assert fitted == pytest.approx(ridge.fit(kernel, TARGETS, counts).predict(kernel), abs=1e-4)
    without_first = ridge.fit(kernel[1:, 1:], TARGETS[1:], counts[1:]).predict(kernel[:1, 1:])[0]
    assert TARGETS[0] - errors[0] == pytest.approx(without_first, abs=1e-3)


def test_the_discriminant_is_scikit_learn_s():
    labels = np.repeat([0, 1, 2], [50, 200, 100])
    x = RANDOM.normal(size=(350, 4)) + np.eye(3, 4)[labels]
    x -= x.mean(0)
    weights, _ = discriminant(x, np.eye(3)[labels], np.linalg.inv(x.T @ x / 350))
    assert pytest.approx(LinearDiscriminantAnalysis(solver="lsqr").fit(x, labels).coef_, abs=1e-4) == weights.T


@pytest.fixture
def clouds(monkeypatch, quick, own_cache):
    """Texts are row numbers. One view holds three clouds, of which the first has three quarters of the texts; the
    other view holds tight clusters that have nothing to do with the classes."""
    random = np.random.default_rng(0)
    labels, others = random.choice(3, 1500, p=[0.75, 0.125, 0.125]), random.integers(0, 8, 1500)
    views = {
        Path(quick.encoder).name: random.normal(size=(1500, 24)) + 2.5 * np.eye(3, 24)[labels],
        "distraction": random.normal(size=(1500, 24)) + 5 * np.eye(8, 24)[others],
    }
    named = {"names": np.eye(3)[labels] + random.normal(0, 0.5, (1500, 3))}

    def look_up(table):
        return lambda texts, *_: {name: np.float32(rows[list(map(int, texts))]) for name, rows in table.items()}

    listed = [shared.View(name, 24, 0, 1) for name in (*views, shared.LSA)]
    for module in (shared, chorus):
        monkeypatch.setattr(module, "list_views", lambda _: listed)
    monkeypatch.setattr(shared, "encoder_vectors", lambda texts, _: list(look_up(views)(texts).values()))
    monkeypatch.setattr(ensemble, "name_views", lambda texts, *_: {next(iter(views)): look_up(named)(texts)["names"]})

    def score(per_class, classes=("0", "1", "2"), labels=labels, **settings):
        few = np.concatenate([np.flatnonzero(labels == c)[:per_class] for c in range(3)])
        pool = Unlabeled([str(row) for row in range(200, 1000)])
        task = Task(list(classes), Labeled(list(map(str, few)), labels[few]), pool, profile=quick)
        (method := Chorus(lexical=False, **settings)).fit(task)
        found = method.predict_proba([str(row) for row in range(1000, 1500)])
        return found, (found.argmax(1) == labels[1000:]).mean(), task.journal

    return score


def test_the_labels_pick_the_view_and_class_sizes_are_not_assumed(clouds):
    found, accuracy, journal = clouds(10, spread=2, neighbors=15, anchor=0.5, shrinkage=1)
    assert sum(weight for name, weight in journal.notes["view_weights"].items() if "distraction" in name) < 0.2
    assert accuracy > 0.85
    assert (found.argmax(1) == 0).mean() == pytest.approx(0.75, abs=0.1)  # equal sizes would give a third
    assert found.max(1).mean() == pytest.approx(accuracy, abs=0.1)


def test_the_pool_has_no_say_where_its_clusters_are_not_the_classes(clouds):
    unrelated = np.random.default_rng(1).integers(0, 3, 1500)
    assert clouds(15)[2].notes["refined"] > 0.4
    assert clouds(15, labels=unrelated)[2].notes["refined"] < 0.1


def test_names_help_where_they_are_words_and_cost_nothing_where_they_are_numbers(clouds):
    words = ("cooking", "sport", "weather")
    assert np.array_equal(clouds(1)[0], clouds(1, words, names=False)[0])
    assert clouds(1, words)[1] > clouds(1)[1] + 0.03
    assert clouds(0, words)[1] > 0.8
    assert [clouds(1, words, names=names)[2].read_descriptions for names in (True, False)] == [True, False]
    with pytest.raises(InputError, match="class names that are words"):
        clouds(0)


@pytest.mark.parametrize(
    ("names", "expected"),
    [("0 1 2", False), ("A B", False), ("LABEL_0 LABEL_1", False), ("no yes", True), ("好 坏", True)],
)
def test_which_names_say_something(names, expected):
    assert are_informative(names.split()) == expected


def test_stand_ins_are_the_texts_that_lead_most():
    rows, labels = clearest(np.array([[9.0, 8.9], [1, 0], [0, 3], [5, 6]]), 1)
    assert (rows.tolist(), labels.tolist()) == ([1, 2], [0, 1])


def test_a_rare_class_gets_only_the_stand_ins_that_are_its_own():
    assert np.bincount(clearest(np.array([[3.0, 0]] * 9 + [[0, 3]] * 2 + [[0, 0.5]] * 9), 5)[1]).tolist() == [5, 2]


def test_words_in_any_script():
    assert words_of("A café, 退款 ok😡 カード") == ["café", "退", "款", "ok", "😡", "カー", "ード", "ド"]


@pytest.mark.parametrize("texts", [["", "", "", ""], ["rain", "rain", "goal", "?"]])
@pytest.mark.parametrize("pool", [[], ["rain"], ["", "soup", "goal"]])
def test_tiny_and_empty_tasks_give_probabilities(texts, pool, strong):
    task = Task(["weather", "sport"], Labeled(texts, np.array([0, 0, 1, 1])), Unlabeled(pool), profile=strong)
    (method := Chorus()).fit(task)
    assert method.predict_proba(["rain", ""]).sum(1) == pytest.approx([1, 1])


def test_the_order_of_the_pool_changes_nothing(quick):
    found = []
    for step in (1, -1):
        (method := Chorus()).fit(replace(toy_task(quick), unlabeled=Unlabeled(toy_texts(20, 1).texts[::step])))
        found.append(method.predict_proba(toy_frame(3, 9).text.tolist()))
    assert np.array_equal(*found)


def test_the_report_draws_the_weights(cli, data, encoder):
    words = ("--dataset", data, "--encoder", encoder, "--profile", "quick", "--seeds", 2, "--jobs", 1, "--out", "out")
    assert "read the class names" in cli("run", "--methods", "chorus", "--baseline", "none", *words).stdout
    cli("report", "out")
    assert "The view weights that chorus chose" in Path("out/report.html").read_text()


def test_skill_is_the_mean_recall_above_chance():
    labels = np.array([0, 0, 0, 0, 2, 2])
    assert skill(np.array([0, 0, 0, 2, 2, 2]), labels) == pytest.approx(2 * (0.75 + 1) / 2 - 1)
    assert skill(np.zeros(6, int), labels) == pytest.approx(0)


def test_balancing_makes_the_classes_equal_and_keeps_the_total():
    assert balanced(np.array([0, 0, 1]), np.array([1, 3, 2.0])) == pytest.approx([0.75, 2.25, 3])


@pytest.mark.parametrize("present", [[0, 2], [0, 1, 2]])
def test_the_logistic_regression_is_at_the_minimum_of_its_balanced_loss(present):
    labels = np.repeat(present, [9, 3, 4][: len(present)])
    x = np.random.default_rng(0).normal(size=(len(labels), 3)) + np.eye(3)[labels]
    weights, bias = fit_logistic(x, labels, 3, 0.5)
    errors = (softmax(x @ weights + bias, axis=1) - np.eye(3)[labels]) / np.bincount(labels)[labels, None]
    slope = len(labels) / len(present) * x.T @ errors + weights / 0.5
    assert np.abs(slope).max() < 0.01
    assert set((x @ weights + bias).argmax(1)) == set(present)


def test_each_class_keeps_its_own_surest_guesses():
    first = np.array([0.99, 0.9, 0.95, 0.98, 0.45, 0.4])
    assert surest(np.column_stack([first, 1 - first]), 0.5).tolist() == [0, 3, 5]


def test_in_laptop_it_teaches_the_layers_within_its_rivals_budget_and_saves_them(laptop, fp32):
    (method, task), rival = fitted(Chorus(steps=1), laptop), PGPL().adopt(laptop)
    assert Chorus().adopt(laptop).steps == rival.steps
    assert method._student.labeled_batch == rival.labeled_batch + rival.unlabeled_batch
    assert [len(rows) for *_, rows, _ in task.journal.pseudo_labels] == [rival.unlabeled_batch]

    found = method.predict_proba(texts := toy_frame(3, 9).text.tolist())
    assert np.abs(found - fitted(Chorus(steps=0), laptop)[0].predict_proba(texts)).max() > 0.01
    Model(method, task.classes).save("model.sstc")
    np.testing.assert_allclose(load_model("model.sstc").predict_proba(texts), found, atol=1e-5)
