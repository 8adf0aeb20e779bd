"""The inputs that methods share, the solution that networks start from, and the baselines."""

from dataclasses import replace
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest
import scipy
from toys import fitted, noisy_frame, toy_frame

from sstc_bench import Method, compare, label, load_dataset, load_model, load_results, run
from sstc_bench.features import Inputs, embed
from sstc_bench.features.class_names import name_trust
from sstc_bench.method import Labeled, Task, Unlabeled
from sstc_bench.models.readers import Reader
from sstc_bench.plugins.contract import toy_task
from sstc_bench.profiles import get_profile
from sstc_bench.runs.run import method_identity
from sstc_bench.runs.tune import Search
from sstc_bench.training.feed import Feed
from sstc_bench.training.head import C, solve
from sstc_methods.cotrain import class_by_class
from sstc_methods.supervised import Supervised
from sstc_methods.uda import UDA

TEXTS = noisy_frame(3, 7).text.tolist()


def test_inputs_are_the_weighted_views_rotated(strong):
    inputs = Inputs(toy_task(strong))
    views, vectors = inputs.views(TEXTS, strong.readers), inputs(TEXTS)
    assert [name.split()[-1] for name in views][-3:] == ["3", "tokens", "LSA"]
    expected = sum(weight * view @ view.T for weight, view in zip(inputs.weights, views.values(), strict=True))
    np.testing.assert_allclose(vectors @ vectors.T, expected, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert inputs([]).shape == (0, vectors.shape[1])


def test_the_labels_raise_the_view_that_tells_them(quick, monkeypatch, own_cache):
    random, frame = np.random.default_rng(0), toy_frame(30)
    noise = {text: random.normal(size=32).astype(np.float32) for text in frame.text}
    monkeypatch.setattr(Reader, "vectors", lambda _, texts: np.array([noise[text] for text in texts]))
    labeled = Labeled(frame.text.tolist(), pd.factorize(frame.label)[0])
    assert Inputs(Task(list("abc"), labeled, profile=quick)).weights[-1] > 0.4  # from 0.2


class Centroids(Method):
    name = "centroids"

    def fit(self, task):
        self.inputs = Inputs(task)
        self.centres = np.eye(len(task.classes))[task.labeled.labels].T @ self.inputs(task.labeled.texts)

    def predict_proba(self, texts):
        return scipy.special.softmax(self.inputs(texts) @ self.centres.T, axis=1)


def test_a_plug_in_s_inputs_are_saved_with_it(encoder):
    Path("mine.py").write_text(f"from {__name__} import Centroids\nclass Mine(Centroids):\n    name = 'mine'\n")
    model = label(toy_frame(6), method="mine", plugins=["mine.py"], encoder=encoder, folds=0, save_model="m.sstc").model
    np.testing.assert_allclose(load_model("m.sstc", ["mine.py"]).predict_proba(TEXTS), model.predict_proba(TEXTS))


@pytest.mark.parametrize("present", [[0, 2], [0, 1, 3]])
def test_the_solution_minimises_the_balanced_softmax_loss(present):
    random = np.random.default_rng(0)
    labels = np.repeat(present, [20, 5, 9][: len(present)])
    vectors = random.normal(size=(len(labels), 6)) + np.eye(6)[labels]
    weight, bias = (each.numpy() for each in solve(vectors, labels, 4))
    errors = scipy.special.softmax(vectors @ weight.T + bias, axis=1) - np.eye(4)[labels]
    balance = len(labels) / len(present) / np.bincount(labels)[labels]
    np.testing.assert_allclose(C * (balance[:, None] * errors).T @ vectors + weight, 0, atol=5e-3)


@pytest.mark.parametrize("profile", ["quick", "laptop"])
def test_a_network_starts_at_the_solution_around_all_training_texts(profile, encoder, fp32):
    task = toy_task(reading := get_profile(profile, encoder))
    network = Supervised().adopt(reading).new_network(task)
    features, logits = network.predict(task.labeled.texts)
    weight, bias = solve(features.numpy(), task.labeled.labels, 3)
    np.testing.assert_allclose(logits, features @ weight.T + bias, atol=1e-4)
    if profile == "laptop":
        texts = list({*task.labeled.texts, *task.unlabeled.texts})
        np.testing.assert_allclose(network.layers.centre, embed(texts, reading).mean(0), atol=5e-3)


def test_the_origin_follows_the_layers_as_they_train(laptop, fp32):
    method, task = fitted(Supervised(steps=6, learning_rate=0.02), laptop)
    network, texts = method.network, list({*task.labeled.texts, *task.unlabeled.texts})
    mean = network.layer_vectors(network.batch(network.read(texts), 0, None))[-1].mean(0).detach().numpy()
    assert np.abs(mean - embed(texts, laptop).mean(0)).max() > 0.1
    np.testing.assert_allclose(network.layers.centre, mean, atol=1e-3)
    assert max(texts, key=len).encode() not in cloudpickle.dumps(method)


def test_a_new_version_of_a_profile_makes_new_runs(laptop):
    before, after = (Supervised().adopt(replace(laptop, version=version)) for version in (1, 2))
    assert method_identity(before) != method_identity(after)


def test_a_labelled_batch_has_every_class(quick):
    task = replace(toy_task(quick), labeled=Labeled(["text"] * 100, np.arange(100) % 50))
    assert all(len(set(batch)) == 50 for batch in Feed(task, 3, 32, 0).batch_labels.tolist())


def test_a_long_text_is_the_mean_of_its_windows(encoder, fp32):
    first, second, third = "rain " * 6, "goal " * 3, "soup " * 20
    vectors = Reader(encoder, 8).vectors([first, second])
    mean = np.average(vectors, 0, [6, 3 / 2])
    (whole,) = Reader(encoder, 16, window=8).vectors([first + second])
    np.testing.assert_allclose(whole / np.linalg.norm(whole), mean / np.linalg.norm(mean), atol=1e-5)
    bounded = Reader(encoder, 16, window=8).vectors([first * 2 + third, first * 2])
    np.testing.assert_allclose(*bounded, atol=1e-6)


@pytest.mark.parametrize(("tokens", "is_said"), [(8, True), (512, False)])
def test_cut_texts_are_reported(cli, data, encoder, tokens, is_said):
    words = ("--encoder", encoder, "--max-tokens", tokens)
    table = cli("run", "--methods", "bert+svm", "--baseline", "none", "--dataset", data, "--seeds", 1, *words).stdout
    assert ("100% of the texts of toy" in " ".join(table.split())) == is_said
    assert (
        "100% of the texts" in cli("label", data / "train.csv", "--out", "a.csv", "--folds", 0, *words).stderr
    ) == is_said


def test_majority_is_told_the_commonest_class_and_the_table_says_so():
    frame = toy_frame(30)
    corpus = load_dataset(pd.concat([frame, toy_frame(60, 1).query("label == 'sport'")]), test=toy_frame(4, 2)[:11])
    run("majority", corpus, labels=3, seeds=2, baseline=None, out="out")
    assert set(load_results("out").accuracy) == {(toy_frame(4, 2)[:11].label == "sport").mean()}
    assert "knew the commonest class" in " ".join(str(compare("out", baseline="majority")).split())


def test_co_training_takes_each_class_in_its_turn():
    sure = np.array([[0.99, 0.01], [0.98, 0.02], [0.97, 0.03], [0.4, 0.6], [0.3, 0.7]])
    assert class_by_class(sure, 4, np.array([0.5, 0.5]), np.zeros(2)).tolist() == [0, 4, 1, 3]
    assert class_by_class(sure, 3, np.array([0.9, 0.1]), np.zeros(2)).tolist() == [0, 1, 2]
    assert class_by_class(sure[:3], 2, np.array([0.5, 0.5]), np.array([9, 0])).tolist() == [0, 1]


def test_a_name_that_its_texts_contradict_is_not_trusted():
    labels = np.repeat([0, 1, 2], 10)
    trust = name_trust(np.eye(4)[[0, 2, 1, 3]][labels] - 0.25, labels)
    right, wrong = (scipy.special.expit(np.log(20) + 7 * (score - 0.35)) for score in (0.75, -0.25))
    assert trust == pytest.approx([right, wrong, wrong, 20 / 21])


def test_the_sampler_knows_the_untuned_score(quick):
    search = Search(UDA().adopt(quick))
    search.learn(search.propose(), 0.7)
    (trial,) = search._study.trials
    untuned = UDA().settings | {"learning_rate": 3e-4}  # the rate that all methods share in quick
    assert (trial.value, trial.params) == (0.7, {key: untuned[key] for key in search.space})
    assert search.propose() != trial.params


def test_the_baseline_s_inputs_learn_from_the_pool(quick):
    method, task = fitted(Supervised(steps=2), quick)
    (alone := Supervised(steps=2)).fit(replace(task, unlabeled=Unlabeled()))
    assert np.abs(method.predict_proba(TEXTS) - alone.predict_proba(TEXTS)).max() > 1e-3
