"""What must hold for every method once it is trained."""

from dataclasses import replace

import numpy as np
import pytest
from toys import fitted, noisy_frame, offline, predictions, toy_frame

from sstc_bench import check_method, load_model
from sstc_bench.labeling.saved.model import Model
from sstc_bench.method import Labeled, Unlabeled
from sstc_bench.plugins import registry
from sstc_bench.plugins.calling import controlled
from sstc_bench.plugins.contract import TOPICS, toy_task, toy_texts
from sstc_bench.profiles import get_profile
from sstc_bench.training import NeuralBase

KNOWN = registry.discover()
# fewshot has no model of its own: test_teachers.py gives it one.
LISTED = [name for name, kind in KNOWN.items() if kind.listed and name != "fewshot"]
NEURAL = [name for name in LISTED if issubclass(KNOWN[name], NeuralBase)]
PAIRS = ["tfidf+mlp", "tfidf+rf", "tfidf+xgb", "bert+cnn", "bert+rf", "doc2vec+mlp"]
# The settings that each method has tuned for itself.
ALIKE = {"learning_rate": 1e-3, "head_rate": 1e-2, "labeled_noise": 0.3}


def enough_to_learn(name):
    return dict(KNOWN[name].brief) | ({"steps": 400 if name == "vampire" else 60} if name in NEURAL else {})


@pytest.mark.parametrize("name", LISTED + PAIRS)
def test_the_contract(name, encoder, short_training):
    check_method(name, encoder=encoder)


@pytest.mark.parametrize("profile", ["laptop", "paper"])
@pytest.mark.parametrize("name", NEURAL)
def test_the_contract_when_layers_train(name, profile, encoder):
    check_method(name, profile=profile, encoder=encoder, settings=offline(KNOWN[name], profile) | {"steps": 3})


@pytest.mark.parametrize("name", [name for name in LISTED + PAIRS if name not in ("zeroshot", "majority")])
def test_it_learns_and_survives_saving(name, quick, fp32):
    method, task = KNOWN[name](**enough_to_learn(name)), toy_task(quick)
    if name.startswith("doc2vec"):  # it learns its words from the pool
        task.unlabeled = Unlabeled(toy_texts(300, 1).texts)
    with controlled(0, 1):
        method.fit(task)
    test = toy_texts(20, 5)
    Model(method, task.classes).save("model.zip")
    found = load_model("model.zip").predict_proba(test.texts)
    assert found == pytest.approx(method.predict_proba(test.texts), abs=1e-5)
    assert (found.argmax(1) == test.labels).mean() > 0.5


@pytest.mark.parametrize(
    ("name", "profile", "setting", "value"),
    [
        ("fixmatch", "quick", "memory", 0.9),
        ("supervised", "quick", "dropout", 0.5),
        ("pseudolabel", "quick", "augmenter", "backtranslation"),
        ("ust", "laptop", "translators", "ru"),
    ],
)
def test_a_setting_without_effect_has_none_and_is_said_to(cli, data, encoder, name, profile, setting, value):
    reading = get_profile(profile, encoder)
    assert np.array_equal(*(predictions(KNOWN[name](steps=4, **given), reading) for given in ({}, {setting: value})))
    words = ("--dataset", data, "--encoder", encoder, "--profile", profile, "--seeds", 1, "--baseline", "none")
    result = cli("run", "--methods", name, *words, "--set", "all.steps=2", "--set", f"{name}.{setting}={value}")
    assert f"{name}.{setting} has no effect" in result.stderr
    assert f"{setting}={value} had no effect" in " ".join(result.stdout.split())


@pytest.mark.parametrize("name", ["pseudolabel", "ust"])
def test_a_method_that_rewrites_nothing_needs_no_translator(name, encoder):
    (method := KNOWN[name]().adopt(get_profile("paper", encoder))).prepare()
    assert method.pretrained_models() == [encoder]


def test_with_an_empty_pool_a_method_keeps_its_terms_on_labelled_texts(quick):
    found = {}
    for name in ("supervised", "fixmatch", "pgpl"):
        (method := KNOWN[name](steps=10, **ALIKE)).fit(replace(toy_task(quick), unlabeled=Unlabeled()))
        found[name] = method.predict_proba(toy_frame(2).text.tolist())
    assert [np.array_equal(found[name], found["supervised"]) for name in ("fixmatch", "pgpl")] == [True, False]


CHANGES = {
    "supervised": {"labeled_noise": 0.1, "head_rate": 0.1, "learning_rate": 0.01, "weight_decay": 1},
    "pgpl": {
        "beta1": 9,
        "beta2": 3,
        "lam": 3,
        "tsa": False,
        "pac": False,
        "pgp": False,
        "history": 1,
        "refresh": 2,
        "labeled_noise": 0.1,
    },
    "uda": {"weight": 9, "temperature": 0.2, "threshold": 0.6, "tsa": "exp", "noise": 0.1, "augmenter": "tfidf"},
    "mixtext": {"weight": 9, "entropy_weight": 1, "view_weight": 1, "temperature": 0.1, "alpha": 0.3, "tmix": True},
    "fixmatch": {"threshold": 0.4},
    "freematch": {"fairness": 1, "weight": 9, "memory": 0.9},
    "softmatch": {"sigmas": 9, "memory": 0.9},
    "ust": {"weight": 9, "share": 0.1, "passes": 2, "rounds": 1},
    "sat": {"weight": 9, "threshold": 0.2, "chooser": "classifier", "weak_noise": 0.4, "weak_augmenter": "tfidf"},
    "cest": {"contrast_weight": 9, "labeled_weight": 1, "share": 0.9, "head_dropout": 0.1, "adapt_steps": 1},
    "salnet": {"weight": 9, "threshold": 0.3, "classifier": "cnn"},
    "flitext": {
        "output_weight": 9,
        "feature_weight": 999,
        "consistency_weight": 9,
        "weight": 99,
        "inspiring": 0.8,
        "temperature": 0.1,
        "tsa": "exp",
    },
    "vampire": {"kl_weight": 9, "topics": 5, "pretraining": 0.5},
    "deltatrain": {"weight": 9, "members": 1, "label_rest": False},
    "marginmatch": {"weight": 9, "decoys": 0.3, "threshold": 0.3},
    "multimatch": {"weight": 9, "hard_weight": 0.1, "epochs": 1},
    "jointmatch": {"weight": 1, "delta": 0.1, "disagreement": "labels", "threshold": 0.3},
    "lgcotrain": {"tuning": 0.4, "weighing": 0.3, "epochs": 2},
    "majority": {},
    "cap": {"focus": 0, "margin": 0.2, "rounds": 1},
    "tapt": {"adapt_steps": 0, "adapt_rate": 1e-3},
    "flexmatch": {"threshold": 0.4},
    "adamatch": {"threshold": 0.2},
    "pseudolabel": {"threshold": 0.35},
    "chorus": {
        "names": False,
        "lexical": False,
        "neighbors": 2,
        "spread": 0.1,
        "refinement": 0.1,
        "anchor": 9,
        "shrinkage": 9,
        "most_texts": 30,
    },
    "protograph": {"neighbors": 2, "ridge": 9, "most_texts": 9},
    "labelspread": {"view": "tfidf", "neighbors": 3, "alpha": 0.9},
    "selftrain": {"view": "tfidf", "threshold": 0.99, "rounds": 0, "c": 0.1},
    "cotrain": {"h1": "tfidf+rf", "h2": "bert+mlp", "iterations": 1, "pool": 3},
    "setfit": {"steps": 3, "batch": 2, "learning_rate": 0.01, "c": 0.1},
    "zeroshot": {"statement": "it was {}", "pool": 0},
    "tfidf+svm": {"c": 0.01},
    "tfidf+bsvm": {"c": 0.01},
    "bert+svm": {"c": 0.01},
}


@pytest.mark.parametrize("name", LISTED)
def test_each_method_s_settings_change_its_model(name, quick):
    """CHANGES has every setting that the method's own class offers for tuning, and more. That a fit repeats when
    nothing changes is part of the contract."""
    assert set(vars(KNOWN[name]).get("search_space", {})) <= set(CHANGES[name])
    base = {"steps": 25} | ALIKE if name in NEURAL else dict(KNOWN[name].brief)
    base |= {"pgpl": {"tsa_margin": 0.02}, "tapt": {"adapt_steps": 3}}.get(name, {})
    usual = predictions(KNOWN[name](**base), quick, TOPICS)
    for key, value in CHANGES[name].items():
        assert np.abs(predictions(KNOWN[name](**base | {key: value}), quick, TOPICS) - usual).max() > 1e-5, key


def test_without_its_parts_pgpl_is_the_baseline(quick):
    bare = KNOWN["pgpl"](steps=3, tsa=False, pac=False, ramp_start=1, ramp_end=1, **ALIKE)
    assert np.array_equal(predictions(bare, quick), predictions(KNOWN["supervised"](steps=3, **ALIKE), quick))


@pytest.mark.parametrize("profile", ["quick", "strong", "laptop", "paper"])
def test_neural_methods_share_the_baseline_s_budget(profile):
    baseline = KNOWN["supervised"]().adopt(get_profile(profile)).settings
    if profile != "paper":  # elsewhere methods, the baseline too, have tuned these for themselves
        baseline = {key: baseline[key] for key in baseline.keys() - ALIKE.keys()}
    for name in set(NEURAL) - {"vampire", "deltatrain", "flitext"}:  # these are scored on networks of their own
        assert KNOWN[name]().adopt(get_profile(profile)).settings.items() >= baseline.items()


@pytest.mark.parametrize("name", [name for name in LISTED if name not in ("zeroshot", "majority", "setfit")])
def test_with_no_pool_it_still_learns_the_labels(name, quick):
    method, test = KNOWN[name](**enough_to_learn(name)), toy_texts(20, 5)
    with controlled(0, 1):
        method.fit(replace(toy_task(quick), labeled=toy_texts(12, 0), unlabeled=Unlabeled()))
    assert (method.predict_proba(test.texts).argmax(1) == test.labels).mean() > 0.6


def test_reusing_work_equals_a_fresh_fit(quick):
    """As in cross-validation: the same texts, some of which have lost their labels."""
    whole, task = fitted(KNOWN["chorus"](), quick)
    few = Labeled(task.labeled.texts[4:], task.labeled.labels[4:])
    fold = replace(task, labeled=few, unlabeled=Unlabeled(task.unlabeled.texts + task.labeled.texts[:4]))
    for other, reuses in ((fold, True), (replace(task, labeled=few), False)):
        fresh, reusing = KNOWN["chorus"](), KNOWN["chorus"]()
        reusing.reuse_work_of(whole)
        fresh.fit(other), reusing.fit(other)
        assert (reusing.ensemble is whole.ensemble) == reuses
        texts = noisy_frame(4, 7).text.tolist()
        assert np.array_equal(reusing.predict_proba(texts), fresh.predict_proba(texts))


def test_dev_labels_pick_the_checkpoint(quick):
    dev = toy_texts(10, 3)
    task = replace(toy_task(quick), dev=replace(dev, labels=(dev.labels + 1) % 3))  # best early, while training is wild
    (method := KNOWN["supervised"](steps=40, **ALIKE | {"head_rate": 0.1, "labeled_noise": 0.9})).fit(task)
    accuracy = (method.predict_proba(task.dev.texts).argmax(1) == task.dev.labels).mean()
    assert accuracy == max(score for _, score in task.journal.curves["dev_accuracy"])
    assert task.journal.notes["best_dev_step"] < 40


@pytest.mark.parametrize("name", ["pgpl", "flexmatch", "ust", "cest", "multimatch", "flitext"])
def test_a_resumed_run_predicts_as_an_unbroken_one(name, encoder, tmp_path, monkeypatch):
    from sstc_bench import progress

    def interrupt(activity, done, _):
        if activity.startswith("Training") and done == 3:
            raise KeyboardInterrupt

    profile, settings = get_profile("paper", encoder), offline(KNOWN[name], "paper") | {"steps": 6}
    monkeypatch.setenv("SSTC_BENCH_CHECKPOINT_SECONDS", "0")
    with controlled(0, 1), progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        KNOWN[name](**settings).fit(replace(toy_task(profile), checkpoint=tmp_path / "state"))
    with controlled(0, 1):
        (resumed := KNOWN[name](**settings)).fit(task := replace(toy_task(profile), checkpoint=tmp_path / "state"))
    assert task.journal.notes["resumed_at_step"] == 3
    found = resumed.predict_proba(noisy_frame(4, 7).text.tolist())
    assert np.array_equal(found, predictions(KNOWN[name](**settings), profile))
