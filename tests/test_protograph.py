import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from sstc_bench.features import nearest, unit
from sstc_bench.method import Labeled, Task, Unlabeled
from sstc_methods import protograph


def test_smoothing():
    graph, own = sparse.csr_matrix([[0, 1.0, 3.0]]), np.array([[10.0]])
    assert protograph.smooth(graph, own, np.array([[99.0], [4.0], [8.0]]), 0.8)[0] == pytest.approx([2 + 0.8 * 7])


def test_links_are_the_nearest_but_not_the_text_itself():
    angles = np.array([0, 0.3, 1.0, 2.0], np.float32)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    assert protograph.links(points, points, 1, skip=1).indices.tolist() == [1, 0, 1, 2]


@pytest.mark.parametrize(("nodes", "count"), [(5, 5), (23, 2), (1009, 17)])
def test_the_grouped_search_equals_a_full_sort(nodes, count):
    queries, points = (np.random.default_rng(size).normal(size=(size, 8)) for size in (300, nodes))
    _, found = nearest(queries, points, count)
    assert (found == np.argsort(-queries @ points.T)[:, :count]).all()


def test_left_out_scores_equal_real_refits():
    x, labels = np.random.default_rng(0).normal(size=(9, 4)), np.array([0] * 6 + [1] * 3)
    weights, targets = np.where(labels, 1.5, 0.75), np.eye(2)[labels] - 0.5
    _, left_out = protograph.fit_prototypes(x, labels, 2, 0.7)
    for i in range(9):
        rest = np.arange(9) != i
        refit = Ridge(0.7, fit_intercept=False).fit(x[rest], targets[rest], weights[rest])
        assert left_out[i] == pytest.approx(refit.predict(x[[i]])[0])


def test_trust_is_prior_times_likelihood():
    assert protograph.trust(np.array([1000 + np.log(6), 1000]), (2, 1)) == pytest.approx([0.25, 0.75])


def test_skill_weighs_classes_alike():
    labels, guesses = np.array([0, 0, 0, 0, 1, 2]), np.eye(3)[[0, 0, 1, 1, 1, 0]]
    assert protograph.skill(guesses, labels) == pytest.approx((1.5 / 3 - 1 / 3) / (2 / 3))
    assert protograph.skill(guesses[:, [2, 0, 1]], labels) == 0


def test_one_refinement_is_linear_discriminant_analysis(monkeypatch):
    monkeypatch.setattr(protograph, "REFINEMENTS", 1)
    monkeypatch.setattr(protograph, "SHRINKAGE", 0)
    x, labels = np.random.default_rng(0).normal(1, size=(30, 3)), np.array([0] * 20 + [1] * 10)
    model = protograph.refine(x, labels[:4], labels[4:], 2)
    first, second = x[:20].mean(0), x[20:].mean(0)
    direction = np.linalg.solve((19 * np.cov(x[:20].T) + 9 * np.cov(x[20:].T)) / 30, second - first)
    assert model[:, 1] - model[:, 0] == pytest.approx([*direction, -direction @ (first + second) / 2], abs=1e-5)


def fit_on(vectors, labels, monkeypatch):
    """Texts are row numbers. The first 40 are labelled and the last 500 are the test."""
    monkeypatch.setattr(protograph, "Inputs", lambda _: lambda texts: unit(np.float32(vectors[list(map(int, texts))])))
    texts, scores = list(map(str, range(len(labels)))), []
    for pool in ([], texts[40:-500]):
        (method := protograph.Protograph()).fit(
            task := Task(["a", "b"], Labeled(texts[:40], labels[:40]), Unlabeled(pool))
        )
        scores.append((method.predict_proba(texts[-500:]).argmax(1) == labels[-500:]).mean())
    return scores[1] - scores[0], task.journal.notes["trust"]


def test_it_gains_where_clusters_are_classes(monkeypatch):
    random, labels = np.random.default_rng(0), np.arange(2500) % 2
    vectors = random.normal(size=(2500, 200))
    vectors[:, 0] += 4 * labels - 2
    gain, trust = fit_on(vectors, labels, monkeypatch)
    assert gain > 0.03
    assert trust > 0.5


def test_it_falls_back_where_labels_cut_across_clusters(monkeypatch):
    random, labels = np.random.default_rng(0), np.arange(2500) % 2
    vectors = random.normal(size=(150, 20))[random.integers(150, size=2500)] + 0.05 * random.normal(size=(2500, 20))
    vectors[:, 0] = labels - 0.5
    assert fit_on(vectors, labels, monkeypatch)[0] > -0.01
