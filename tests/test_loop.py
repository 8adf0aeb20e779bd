"""The analyst's loop: no labels, review rounds, unfamiliar rows, suspects, a target precision, and scikit-learn."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from toys import toy_frame, write_plugin

from sstc_bench import InputError, TextClassifier, label, load_model
from sstc_bench.labeling.estimates import acceptance
from sstc_bench.labeling.rounds import review
from sstc_bench.plugins.contract import TOPICS

WORDS = {name: words.split() for name, words in TOPICS.items()}


def pile(count=300, seed=0, classes=tuple(WORDS)):
    random = np.random.default_rng(seed)
    truth = [classes[row % len(classes)] for row in range(count)]
    return pd.DataFrame({"text": [" ".join(random.choice(WORDS[name], 8)) for name in truth], "truth": truth})


def read(path):
    return pd.read_csv(path) if path.endswith("csv") else pd.read_excel(path)


def test_names_alone_label_every_row_and_the_accuracy_is_unknown(cli, encoder):
    pile().to_csv("pile.csv", index=False)
    pd.DataFrame({"label": list(TOPICS), "description": list(TOPICS.values())}).to_csv("classes.csv", index=False)
    printed = cli("label", "pile.csv", "--out", "out.csv", "--classes", "classes.csv", "--encoder", encoder).stdout
    found = read("out.csv")
    assert "accuracy is unknown" in printed
    assert (found.predicted == found.truth).mean() > 0.9
    assert found.label.isna().all()
    assert "--classes FILE or --review" in cli("label", "pile.csv", "--out", "out.csv", status=2).stderr

    found.assign(label=found.truth.where((found.index < 30) & (found.truth != "sport")))[
        ["text", "truth", "label"]
    ].to_csv("some.csv")
    found = label("some.csv", classes="classes.csv", encoder=encoder).table
    assert (found.predicted == "sport")[found.truth == "sport"].mean() > 0.8


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_rounds_of_review_from_nothing(cli, encoder, suffix):
    pile().rename(columns={"text": "message"}).to_csv("0.csv", index=False)
    source, seen = "0.csv", set()
    for number in (1, 2, 3):
        printed = cli("label", source, "--out", f"out.{suffix}", "--review", 9, "--encoder", encoder).stdout
        found = read(f"out.{suffix}")
        chosen = found.review.notna()
        assert sorted(found.review[chosen]) == list(range(1, 10))
        assert not seen & set(found.index[chosen])
        assert set(found.truth[chosen]) == set(TOPICS) or seen
        assert ("accuracy is unknown" if seen else "Nothing was predicted") in printed
        assert not seen or set(found.index[found.reviewed]) == seen
        seen |= set(found.index[chosen])
        found["label"] = found.truth.where(found.index.isin(seen))
        source = f"{number}.{suffix}"
        found.to_csv(source, index=False) if suffix == "csv" else found.to_excel(source, index=False)
    ours = "predicted confidence final unfamiliar suspect suggested group review reviewed sstc_bench"
    assert " ".join(found.columns) == f"message truth label {ours}"


def test_chosen_rows_are_trained_on_but_not_counted():
    table = label(pile().assign(label=lambda t: t.truth.where(t.index < 30)), method="tfidf+svm", review=30).table
    result = label(
        table.assign(label=table.label.mask(table.review.notna(), "odd")), method="tfidf+svm", random_labels=True
    )
    assert (result.estimate.texts, "odd" in result.model.classes) == (30, True)


def test_a_text_column_named_review_stays_the_text():
    table = pile().rename(columns={"text": "review"}).assign(label=lambda t: t.truth.where(t.index < 30))
    second = label(label(table, method="tfidf+svm", review=5).table, method="tfidf+svm", review=4).table
    assert (second.review.equals(table.review), second.review_2.count()) == (True, 4)


def test_running_again_on_an_output_rewrites_our_columns():
    first = label(toy_frame(5), method="tfidf+svm", folds=0).table
    second = label(first.assign(label=first.label.replace("sport", "games")), method="tfidf+svm", folds=0).table
    assert list(second) == list(first)
    assert second.predicted.equals(first.predicted.replace("sport", "games"))


@pytest.mark.parametrize("method", ["chorus", "tfidf+svm"])
def test_a_class_with_no_label_is_unfamiliar(method, encoder):
    table = pile(600).assign(label=lambda t: t.truth.where((t.index < 120) & (t.truth != "weather")))
    result = label(table, method=method, encoder=encoder)
    found, missing = result.table, table.truth == "weather"
    assert found.unfamiliar[missing].mean() > 0.9
    assert found.unfamiliar[~missing].mean() < 0.15
    assert any(text in str(result) for text in table.text[missing])


def test_a_saved_model_remembers_its_estimate_and_marks_what_training_never_saw(encoder):
    table = pile(classes=("cooking", "sport")).assign(label=lambda t: t.truth.where(t.index < 80))
    made = label(table, encoder=encoder, random_labels=True, save_model="m.sstc")
    assert load_model("m.sstc").estimate == made.estimate
    later = label(pile(150, 1), model="m.sstc", target_precision=0.8)
    marked = later.table.groupby("truth").unfamiliar.mean()
    assert marked["weather"] > 0.9 > 0.3 > marked["sport"]
    assert (later.changed, later.estimate, later.table.accepted.any()) == (True, None, False)


def test_flipped_labels_are_suspect(encoder):
    table = pile().assign(label=lambda t: t.truth.where(t.index < 90))
    table.loc[[0, 3, 7], "label"] = "weather"
    assert np.flatnonzero(label(table, encoder=encoder).table.suspect).tolist() == [0, 3, 7]


@pytest.mark.parametrize("method", ["chorus", "protograph"])
def test_one_label_per_class_gives_no_estimate_and_usable_confidences(method, encoder):
    result = label(pile().assign(label=lambda t: t.truth.where(t.index < 3)), method=method, encoder=encoder)
    assert result.estimate is None
    assert result.table.confidence.mean() > 0.6


def test_empty_texts_stay_blank_and_a_model_takes_any_kind_of_column():
    table = toy_frame(8)
    table.loc[[2, 5], "text"] = ["  ", None]
    result = label(table, method="tfidf+svm", review=3)
    assert np.flatnonzero(result.table.predicted.isna()).tolist() == [2, 5]
    for given in (table[["text"]], table.text, table[["text"]].to_numpy(), table.text.fillna(np.nan).tolist()):
        assert result.model.predict(given).predicted.fillna("").tolist() == result.table.predicted.fillna("").tolist()


def test_the_reliability_curve_is_a_logistic_regression():
    random = np.random.default_rng(0)
    logits = random.normal(1, 1.5, 20_000).clip(-4, 4)
    right = random.random(20_000) < expit(0.5 + 0.6 * logits)
    fit = LogisticRegression(C=1e6).fit(logits[:, None], right)
    found = acceptance.Reliability.of(expit(logits)[:, None], right)
    assert [found.mean[0] + found.mean[2], found.mean[1]] == pytest.approx(
        [fit.intercept_[0], fit.coef_[0, 0]], abs=0.01
    )


def test_the_promised_precision_is_kept_nine_times_in_ten():
    random, kept, coverage = np.random.default_rng(0), [], []
    for _ in range(60):
        logits = random.normal(2.5, 1.8, 2200)
        right = random.random(2200) < expit(0.9 * logits)
        reliability = acceptance.Reliability.of(expit(logits[:200, None]), right[:200])
        accepted, _ = acceptance.accept(expit(logits[200:, None]), ["a"], reliability, 0.95)
        kept.append(not accepted.any() or right[200:][accepted].mean() >= 0.95)
        coverage.append(accepted.mean())
    assert np.mean(kept) >= 0.88
    assert np.mean(coverage) > 0.2


def test_too_few_labels_promise_nothing():
    result = label(
        pile().assign(label=lambda t: t.truth.where(t.index < 30)),
        method="tfidf+svm",
        target_precision=0.95,
        random_labels=True,
    )
    assert (result.table.accepted.any(), "at least 50" in str(result)) == (False, True)  # 0.95 ** 50 < 0.08


def test_review_takes_a_doubtful_row_of_each_group():
    places = np.repeat(np.eye(3), 10, axis=0) + np.random.default_rng(0).normal(0, 0.01, (30, 3))
    doubts = np.where(np.arange(30) % 10 == 4, 0.9, 0.1)
    assert sorted(review.worth_labelling(places, doubts, 3, 0)) == [4, 14, 24]
    assert len(set(review.worth_labelling(np.ones((5, 3)), np.ones(5), 9, 0))) == 5


@pytest.mark.parametrize("given", [{"review": 0}, {"target_precision": 95}, {"target_precision": 0.9, "folds": 0}])
def test_numbers_that_make_no_sense_are_refused(given):
    with pytest.raises(InputError, match=f"--{next(iter(given)).replace('_', '-')}"):
        label(toy_frame(3), **given)


@pytest.mark.parametrize(("method", "settings"), [("chorus", None), ("pgpl", {"steps": 40}), ("tfidf+svm", {"c": 2})])
def test_the_estimator_works_in_scikit_learn(method, settings, encoder):
    table = pile(90)
    y = table.truth.map({"cooking": 10, "sport": 2, "weather": 7}).where(table.index % 2 == 0)
    estimator = clone(TextClassifier(method, encoder=encoder, settings=settings))
    pipeline = make_pipeline(FunctionTransformer(lambda frame: frame[["text"]]), estimator)
    assert cross_val_score(pipeline, table, y, cv=KFold(2), error_score="raise").min() > 0.8
    again = pickle.loads(pickle.dumps(estimator.fit(table.text, y)))
    assert again.classes_.tolist() == [2, 7, 10]
    assert again.predict(table.text[[0, 2]]).tolist() == [10, 7]
    assert again.predict_proba(table.text) == pytest.approx(estimator.predict_proba(table.text))


def test_a_plug_in_s_estimator_pickles_and_none_is_unlabelled():
    estimator = TextClassifier("mine", plugins=[write_plugin()], profile="quick")
    data = pickle.dumps(estimator.fit(["a b", "c d", None], ["x", "y", None]))
    Path("mine.py").unlink()
    assert pickle.loads(data).predict(["rain"])[0] in ("x", "y")
