from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVR
from toys import fitted, predictions, toy_frame

from sstc_bench import InputError
from sstc_bench.classifiers import CLASSIFIERS
from sstc_bench.features import make_view
from sstc_bench.method import Labeled, Unlabeled
from sstc_bench.plugins import registry
from sstc_bench.plugins.contract import toy_task, toy_texts
from sstc_bench.profiles import get_profile
from sstc_methods.cotrain import Candidates, CoTraining, most_confident, picks, product


def added(quick, unlabeled=100, **settings):
    task = replace(toy_task(quick), unlabeled=Unlabeled(toy_texts(unlabeled, 1).texts))
    CoTraining(**settings).fit(task)
    return [(source, row) for source, _, rows, _ in task.journal.pseudo_labels for row in rows.tolist()]


def test_picks_grow_every_ten_iterations():
    assert [picks(i) for i in (0, 9, 10, 39)] == [1, 1, 2, 4]


def test_the_product():
    assert product(np.array([[0.6, 0.4, 0]]), np.array([[0.25, 0.75, 0]]))[0] == pytest.approx([1 / 3, 2 / 3, 0])


def test_the_pool_gives_up_its_most_confident_and_is_refilled():
    pool = Candidates(unlabeled=10, size=3, taken=4, seed=0)
    pool.take(best := most_confident(np.array([[0.5, 0.5], [0.1, 0.9], [0.6, 0.4]]), 2))
    assert best.tolist() == [1, 2]
    assert pool.members.tolist() == [0, 3, 4]


@given(st.integers(1, 30), st.integers(1, 12), st.lists(st.integers(1, 4), max_size=12))
def test_no_row_is_added_twice_or_lost(unlabeled, size, counts):
    pool, taken = Candidates(unlabeled, size, sum(counts), 0), []
    for count in counts:
        members = pool.members
        pool.take(best := most_confident(np.sin(members)[:, None], count))
        taken += pool.queue[members[best]].tolist()
        assert len(pool.members) == min(size, unlabeled - len(taken))
    seen = taken + pool.queue[pool.members].tolist()
    assert len(set(seen)) == len(seen) == min(unlabeled, len(taken) + size)


def test_forty_iterations_add_100_texts_per_classifier(quick):
    rows = added(quick, iterations=40)
    assert [source for source, _ in rows].count("h1") == 100
    assert len({row for _, row in rows}) == len(rows) == 200


def test_it_stops_when_the_texts_run_out(quick):
    assert sorted(row for _, row in added(quick, unlabeled=3)) == list(range(9))


def test_the_pool_s_size_matters(quick):
    assert added(quick, pool=4, iterations=3) != added(quick, pool=200, iterations=3)


def test_zero_iterations_is_the_product_of_the_single_classifiers(quick):
    singles = [predictions(registry.discover()[name](), quick) for name in ("tfidf+svm", "bert+svm")]
    assert predictions(CoTraining(iterations=0), quick) == pytest.approx(product(*singles))


def test_guessed_labels_do_not_change_how_far_a_classifier_is_trusted(quick):
    before, after = (fitted(CoTraining(iterations=count), quick)[0].learners for count in (0, 12))
    for name in ("h1", "h2"):
        assert after[name].classifier.state["scale"] == pytest.approx(before[name].classifier.state["scale"])


def test_every_encoder_has_the_same_share_of_a_bert_vector(views):
    profile, texts = get_profile("strong", views=views), toy_texts(4, 1).texts
    (featurizer := make_view("bert", profile)).fit(texts, [])
    width = profile.readers[0].vectors(texts).shape[1]
    vectors = featurizer.vectors(toy_texts(2, 2).texts)
    for part in (vectors[:, :width], vectors[:, width:]):
        assert np.square(part).sum(1) == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("labels", [[0, 0, 0, 2], [0, 2], [2, 2]])
def test_a_class_with_one_text_or_none(classifier, labels, quick, short_training):
    labeled = Labeled([["oven soup", "", "rain fog"][c] + " today" * i for i, c in enumerate(labels)], np.array(labels))
    (method := CoTraining(h2=f"bert+{classifier}", iterations=2)).fit(replace(toy_task(quick), labeled=labeled))
    found = method.learners["h2"].predict_texts(["oven soup", "rain fog"])
    assert found.sum(1) == pytest.approx([1, 1])
    assert not found[:, 1].any()


def test_any_transformer_and_estimator(quick):
    pairs = {"h1": (CountVectorizer(), MultinomialNB()), "h2": ("bert", RidgeClassifier())}
    method, test = fitted(CoTraining(**pairs, iterations=3), quick)[0], toy_texts(10, 4)
    assert (method.predict_proba(test.texts).argmax(1) == test.labels).mean() > 0.8
    with pytest.raises(InputError, match="predict_proba or decision_function"):
        fitted(CoTraining(h1=("tfidf", SVR())), quick)


def test_sbert_uses_the_library_s_vectors(encoder, quick):
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(encoder).encode(texts := ["rain", "oven soup"])
    assert make_view(f"sbert:{encoder}", quick).embed(texts) == pytest.approx(expected, abs=1e-5)


def test_doc2vec_is_the_same_under_any_hash_seed(spawn, tmp_path):
    (tmp_path / "vectors.py").write_text(
        "from sstc_bench.features import doc2vec\n"
        f"texts = {toy_frame(9).text.tolist()}\n"
        "print(doc2vec.infer(doc2vec.train(texts), texts[:3]).tolist())\n"
    )
    processes = [spawn("vectors", PYTHONHASHSEED=seed, SSTC_BENCH_CACHE=f"cache{seed}") for seed in "12"]
    first, second = (process.communicate()[0] for process in processes)
    assert first == second
    assert len(set(first.split())) > 500


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ("tfidf+cnn", "Use bert+cnn or elmo+cnn"),
        ("tfidf", "Join them with +"),
        ("tfdif+svm", "Did you mean tfidf"),
        ("elmo:.+svm", "not an ELMo folder"),
        ("use:.+svm", "no saved_model.pb"),
        ("sbert:.+svm", "not a whole transformers model"),
        ("tfidf+xgb", 'pip install ".[xgb]"'),
    ],
)
def test_a_pair_that_cannot_run_is_refused_before_training(pair, message, cli, data, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(CLASSIFIERS["xgb"], "needs", ("absent_package", "xgb"))
    words = ["--methods", "cotrain", "--dataset", data, "--encoder", encoder, "--set", f"cotrain.h2={pair}"]
    assert message in cli("run", *words, status=2).stderr
    assert not list(tmp_path.rglob("*.json"))


def test_a_classifier_may_have_probabilities_only_once_it_is_fitted(quick):
    from sklearn.ensemble import StackingClassifier, VotingClassifier
    from sklearn.linear_model import LogisticRegression
    from toys import predictions

    from sstc_bench import InputError
    from sstc_bench.plugins import registry

    members, kind = [("only", LogisticRegression())], registry.discover()["cotrain"]
    assert predictions(kind(h1=("tfidf", StackingClassifier(members, cv=2)), iterations=1), quick).shape == (12, 3)
    with pytest.raises(InputError, match="cannot rank"):
        predictions(kind(h1=("tfidf", VotingClassifier(members)), iterations=1), quick)
