"""Several labels per text in the benchmark: reading, drawing, deciding and scoring."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score
from toys import coded_frame

import sstc_bench
from sstc_bench import Method, check_method, compare, load_dataset, plan
from sstc_bench.classifiers.per_label import balanced_regressions
from sstc_bench.data.budget import Budget
from sstc_bench.data.split import make_split
from sstc_bench.errors import InputError
from sstc_bench.method import Labeled, Task, Unlabeled
from sstc_bench.runs.folder import load_records
from sstc_bench.runs.pack import pack
from sstc_bench.stats.crossed import contributions
from sstc_bench.targets.calibration import best_threshold, fit_thresholds
from sstc_methods import cap, cotrain

TEXTS = ["one text", "two texts", "three texts", "four texts", "five texts"]
SETS = [["a"], ["a", "b"], ["b"], [], None]
FORMATS = Path(__file__).parent / "formats"


def sets_of(source, **flags):
    corpus = load_dataset(source, **flags)
    named = corpus.target.named(corpus.target.truth(corpus.train.labels), corpus.classes)
    return [None if number < 0 else own for number, own in zip(corpus.train.labels, named, strict=True)]


def frame(**columns):
    return pd.DataFrame({"text": TEXTS, **columns})


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        ({"label": SETS}, {}),
        ({"label": ["['a']", "['b' 'a']", '["b"]', "[]", ""]}, {}),
        ({"label": ["a", " b ;a;", "b", "NONE", None]}, {"separator": ";"}),
        ({"label": ["a", "a\nb", "b", "none", "NA"]}, {"separator": r"\n", "no_label": "NA"}),
        ({"a": [1, 1, 0, 0, None], "b": [0, 1, 1, 0, None]}, {"label_column": "a,b"}),
        ({"a": ["x", "TRUE", "", "0", ""], "b": ["", "b", "1.0", "", "NA"]}, {"label_column": ["a", "b"]}),
        ({"a": [1, 1, "", "", ""], "b": ["", 1, 1, "", ""], "None": ["", "", "", 1, ""]}, {"label_column": "2,3,4"}),
    ],
)
def test_every_form_tells_no_label_from_not_labelled(columns, flags):
    assert sets_of(frame(**columns), **flags) == SETS


def test_fasttext_lines_with_several_labels():
    Path("a.txt").write_text("__label__a one\n__label__b __label__a two\n__label__b three\n__label__none four\nfive\n")
    assert sets_of("a.txt") == SETS


@pytest.mark.parametrize(
    ("columns", "flags", "said"),
    [
        ({"label": ["a", "a|b", "b", "a", ""]}, {}, r"--separator '\|'.*--separator none"),
        ({"label": ["a", "a;b", "b", "a, b", ""]}, {"separator": ";"}, "--keep-label 'a, b'"),
        ({"label": ["a", "a;none", "b", "a", ""]}, {"separator": ";"}, "a, none"),
        ({"label": [["a", "b"], ["b"], [], [], []]}, {}, r"--no-label '\[\]'"),
        ({"a": [1, 0, 0, 0, 0], "b": [0, 1, 0, 0, 0]}, {"label_column": "a,b"}, "--no-label 0"),
        ({"a": [1, 0, 2, 0, 0], "b": [0, 1, 0, 0, 0]}, {"label_column": "a,b"}, "'a' has the cell '2'"),
    ],
)
def test_unclear_labels_stop_with_the_flag_to_add(columns, flags, said):
    with pytest.raises(InputError, match=said):
        load_dataset(frame(**columns), **flags)


def test_the_flags_of_those_messages_settle_them():
    assert load_dataset(frame(label=["a", "a|b", "b", "a", ""]), separator="none").classes == ["a", "a|b", "b"]
    lists = frame(label=[["a", "b"], ["b"], [], [], []])
    assert (sets_of(lists, no_label="[]")[2], sets_of(lists, keep_label="[]")[2]) == (None, [])


CORPUS = load_dataset(coded_frame(200), test=coded_frame(20, 1))


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(10, 90))
def test_budgets_are_nested_and_keep_clear_of_the_pool(seed, total):
    small, large = (make_split(CORPUS, Budget(labels), seed) for labels in (f"total:{total}", "50%"))
    assert (len(small.labeled), len(large.labeled)) == (total, 100)
    assert set(small.labeled) < set(large.labeled)
    assert sorted([*small.labeled, *small.unlabeled]) == list(range(200))


def test_a_split_with_no_pool_has_the_same_labelled_texts():
    usual, bare = (make_split(CORPUS, Budget("total:50", unlabeled), 0) for unlabeled in (None, "0"))
    assert (len(usual.unlabeled), len(bare.unlabeled)) == (150, 0)
    assert bare.labeled.tolist() == usual.labeled.tolist()


def test_labelled_sets_are_nearer_to_the_labels_shares_than_random_ones():
    truth = CORPUS.target.truth(CORPUS.train.labels)
    drawn = [truth[make_split(CORPUS, Budget("total:50"), seed).labeled].mean(0) for seed in range(10)]
    assert np.abs(drawn - truth.mean(0)).mean() < 0.025  # a random 50 of 200 miss a share of 0.4 by 0.048


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"labels": 10}, "total:150"),
        ({"dev": 2}, "--dev"),
        ({"unlabeled": 5}, "--unlabeled 5"),
        ({"imbalance": "unlabeled"}, "--imbalance"),
        ({"baseline": "pgpl"}, "pgpl predicts one class.*cap, chorus, cotrain, selftrain, supervised"),
    ],
)
def test_what_needs_one_class_is_refused_before_any_run(flags, said):
    with pytest.raises(InputError, match=said):
        plan("tfidf+svm", CORPUS, **{"baseline": None} | flags)


MEASURES = {
    "micro_f1": lambda *pair: f1_score(*pair, average="micro"),
    "macro_f1": lambda *pair: f1_score(*pair, average="macro"),
    "macro_precision": lambda *pair: precision_score(*pair, average="macro"),
    "macro_recall": lambda *pair: recall_score(*pair, average="macro"),
    "exact_match": accuracy_score,
}


@pytest.mark.parametrize("metric", MEASURES)
def test_a_text_s_contribution_is_its_jackknife_value(metric):
    truth, predicted = (np.random.default_rng(0).random((2, 12, 3)) < 0.5).astype(np.int8)
    without = np.array([MEASURES[metric](np.delete(truth, i, 0), np.delete(predicted, i, 0)) for i in range(12)])
    expected = MEASURES[metric](truth, predicted) + 11 * (without.mean() - without)
    assert contributions(metric, truth, predicted[None])[0] == pytest.approx(expected)


def test_the_threshold_is_half_of_the_best_expected_f1():
    # Taking one, two or three of these gives an expected F1 of 1.8 / 2.6, 3 / 3.6 or 3.2 / 4.6.
    assert best_threshold(np.array([[0.9, 0.1, 0.6]])) == pytest.approx(3 / 3.6 / 2)


class SurerOfItsPool(Method):
    """Ranks every text rightly. Like a method that pseudo-labels, it is far surer of the texts in its pool."""

    name = "surer"

    def fit(self, task):
        self.pool = set(task.unlabeled.texts)

    def predict_proba(self, texts):
        of_yes = [0.99 if text in self.pool else 0.05 for text in texts]
        return np.array([[found if "yes" in text else 0.01] for text, found in zip(texts, of_yes, strict=True)])


@pytest.mark.parametrize(("predicts_pool", "texts"), [(False, "new"), (True, "pool")])
def test_thresholds_suit_the_texts_that_will_be_predicted(predicts_pool, texts):
    def some(kind):
        return [f"{kind} {i} {'no' if i % 4 else 'yes'}" for i in range(60)]

    truth, method = np.array([[int(i % 4 == 0)] for i in range(60)]), SurerOfItsPool()
    task = Task(["yes"], Labeled(some("labelled"), truth), Unlabeled(some("pool")))
    rule, _ = fit_thresholds(method, task, predicts_pool=predicts_pool)
    assert rule.decide(method, rule.probabilities(method, some(texts), 1)).tolist() == truth.tolist()


def test_the_joint_regressions_are_scikit_learn_s():
    random = np.random.default_rng(0)
    features, labels = random.normal(size=(40, 3)), random.choice([-1, 0, 0, 1], (40, 2))
    known = labels[:, 1] >= 0
    alone = LogisticRegression(C=2, class_weight="balanced").fit(features[known], labels[known, 1])
    assert balanced_regressions(features, labels, 2)[:, 1] == pytest.approx(
        [*alone.coef_[0], *alone.intercept_], abs=2e-3
    )


def test_cap_s_loss_and_shares():
    logits = torch.tensor([[0.5, 0.55, 0.04]]).logit()
    losses = cap.asymmetric_loss(logits, torch.tensor([[1.0, 0, 0]]), 4, 0.05)
    assert losses[0].tolist() == pytest.approx([np.log(2), np.log(2) / 16, 0], abs=1e-6)
    found = np.array([[0.9, 0.3], [0.2, 0.8], [0.4, 0.1], [0.1, 0.5]])
    assert (found >= cap.share_thresholds(found, np.array([0.5, 0]))).T.tolist() == [[1, 0, 1, 0], [0, 0, 0, 0]]


def test_co_training_takes_the_surest_of_both_kinds_in_the_label_s_share():
    found = np.array([[0.5], [0.9], [0.1], [0.2], [0.6], [0.3]])
    assert cotrain.surest_of_each(found, np.full((6, 1), -1), 4, np.array([0.25]))[:, 0].tolist() == [
        -1,
        1,
        0,
        0,
        -1,
        0,
    ]


@pytest.mark.parametrize("name", ["supervised", "cap", "selftrain", "cotrain", "chorus"])
def test_the_methods_learn_several_labels(name, encoder):
    brief = {"cotrain": {"cotrain.iterations": 3}, "selftrain": {"selftrain.rounds": 1}}.get(name, {"all.steps": 8})
    options = {"labels": "total:90", "seeds": 1, "baseline": None, "profile": "quick", "encoder": encoder}
    assert sstc_bench.run(name, CORPUS, settings=brief, **options).micro_f1[0] > 0.8  # all labels would get 0.57


class Keywords(Method):
    name, several_labels = "keywords", True

    def pretrained_models(self):
        return []

    def fit(self, task):
        self.classes, self.is_several = len(task.classes), task.several_labels

    def predict_proba(self, texts):
        found = np.array([["soup" in text] + [False] * (self.classes - 1) for text in texts]) * 0.5 + 0.2
        return found if self.is_several else found / found.sum(1, keepdims=True)

    def own_thresholds(self):
        return np.full(self.classes, 0.5)


def test_a_plug_in_opts_in_and_may_keep_its_own_thresholds():
    check_method(Keywords)
    sstc_bench.run(Keywords, CORPUS, seeds=1, baseline=None, out="out")
    predicted = load_records("out")[0][0].predictions.predicted
    assert predicted.tolist() == [["soup" in text, 0, 0] for text in CORPUS.test.texts]

    class OneClass(Keywords):
        def fit(self, task):
            self.classes, self.is_several = len(task.classes), False

    with pytest.raises(AssertionError, match="sum to 1"):
        check_method(OneClass)


def test_splits_go_out_and_predictions_come_back_into_a_tested_table(cli):
    Path("data").mkdir()
    for name, rows in (("train", coded_frame(60)), ("test", test := coded_frame(30, 1))):
        rows.assign(label=[";".join(own) or "none" for own in rows.label]).to_csv(f"data/{name}.csv", index=False)
    flags = ("--dataset", "data", "--separator", ";", "--labels", "total:20", "--seeds", 2)
    cli("split", *flags, "--out", "splits")
    for folder in Path("splits").glob("seed-*"):
        labeled = pd.read_csv(folder / "labeled.csv")
        assert list(map(json.loads, labeled.label)) == coded_frame(60).label[labeled.row].tolist()
        pd.DataFrame({"row": range(30), "predicted": test.label}).to_csv(folder / "predictions.csv", index=False)
    cli("import", "splits", "--method", "oracle", "--out", "out")
    cli("run", "--methods", "tfidf+svm", "--baseline", "none", "--jobs", 1, *flags, "--out", "out")
    before = compare("out", "tfidf+svm").frame().set_index(["method", "metric"])
    assert before.loc["oracle"]["mean"].tolist() == [1] * 5
    assert before.loc["oracle", "micro_f1"].p_crossed < 0.5
    pack("out")
    assert compare("out", "tfidf+svm").frame().set_index(["method", "metric"]).equals(before)
    assert all(title in str(compare("out")) for title in ("micro-F1", "macro-F1", "exact match"))


def test_the_stored_sample_of_format_2_opens():
    records, damaged = load_records(FORMATS / "2-several")
    assert (len(records), damaged) == (2, [])
    for record in records:
        assert record.score("micro_f1") == pytest.approx(f1_score(*record.predictions[1:], average="micro"))
