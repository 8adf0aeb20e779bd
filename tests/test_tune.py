import tomllib
from pathlib import Path

import pandas as pd
import pytest
from toys import noisy_frame, record, snapshot

from sstc_bench import InputError, compare, load_dataset, load_results, plan, tune
from sstc_bench.plugins import registry
from sstc_bench.profiles import get_profile
from sstc_bench.runs.folder import load_records
from sstc_bench.runs.tune import Search, search_space

PLUGIN = """
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from sstc_bench import Method
from sstc_bench.settings import Range


class Few(Method):
    name = "few"
    words: int = 2
    search_space = {"words": Range(2, 36)}

    def fit(self, task):
        self.counts = CountVectorizer(max_features=self.words).fit(task.unlabeled.texts)
        self.model = MultinomialNB().fit(self.counts.transform(task.labeled.texts), task.labeled.labels)

    def predict_proba(self, texts):
        return self.model.predict_proba(self.counts.transform(texts))


class Base(Few):
    name = "base"
"""
OPTIONS = {"plugins": ["few.py"], "baseline": "base", "labels": 8}


@pytest.fixture(autouse=True)
def _plugin(_elsewhere):
    Path("few.py").write_text(PLUGIN)


def test_equal_trials_on_held_out_rows_then_a_table_that_says_so(cli, data):
    words = ("--plugin", "few.py", "--baseline", "base", "--dataset", data, "--labels", 8, "--jobs", 1)
    cli("tune", "--methods", "few", *words, "--trials", 7, "--out", "tuning")
    tuned, trials = tomllib.loads(Path("tuning/tuned.toml").read_text()), load_records("tuning/trials")[0]
    assert [each["trials"] for each in tuned["methods"].values()] == [7, 7]
    assert all(record.protocol.holdout and record.seed >= 1_000_000 for record in trials)
    scores = load_results("tuning/trials").assign(words=lambda runs: [each["words"] for each in runs.settings])
    means, winner = scores.query("method == 'few'").groupby("words").macro_f1.mean(), tuned["methods"]["few"]
    assert winner["score"] == pytest.approx(means.max()) == means[winner["settings"]["words"]]
    assert winner["default_score"] == pytest.approx(means[2]) != winner["score"]
    splits = [
        each.split
        for each in plan("tfidf+svm", data, baseline=None, labels=8, holdout=True, seeds=tuned["budget"]["seeds"])
    ]
    assert tuned["budget"]["labels_seen"] == 30 + len({*splits[0].labeled, *splits[1].labeled})

    said = " ".join(
        cli("run", "--methods", "few,tfidf+svm", *words, "--seeds", 2, "--tuned", "tuning/tuned.toml").stdout.split()
    )
    assert "Tuned with 7 trials each on held-out training rows of toy" in said
    assert "Not tuned: tfidf+svm" in said
    assert load_results("sstc-results").query("method == 'few'").settings.iloc[0] == winner["settings"]
    for more, told in (
        ("--set few.words=1", "given twice"),
        ("--seeds 1000000,1", "tuned on seed"),
        ("--profile quick", "profile laptop"),
    ):
        assert told in cli("run", "--methods", "few", *words, "--tuned", "tuning", *more.split(), status=2).stderr


def test_a_cut_short_search_goes_on_to_the_same_end(data):
    tune("few", data, out="parts", trials=6, **OPTIONS)
    min(Path("parts/trials/runs").glob("*.json")).unlink()
    before = snapshot("parts/trials")
    assert (
        tune("few", data, out="parts", trials=9, **OPTIONS).tuned
        == tune("few", data, out="whole", trials=9, **OPTIONS).tuned
    )
    assert before.items() <= snapshot("parts/trials").items()


def test_test_labels_have_no_say():
    train, test = noisy_frame(30, 1), noisy_frame(10, 2)
    corpora = [load_dataset(train, test=frame) for frame in (test, test.assign(label=test.label[::-1].to_numpy()))]
    first, second = (tune("few", corpus, out=f"out{i}", trials=4, **OPTIONS).tuned for i, corpus in enumerate(corpora))
    assert first == second


def test_without_a_test_file_tuning_sees_none_of_the_later_test_rows():
    pd.concat([noisy_frame(30, 1), noisy_frame(30, 2)]).to_csv("rows.csv", index=False)
    tune("few", "rows.csv", out="tuning", trials=2, **OPTIONS)
    runs = plan("few", "rows.csv", tuned="tuning", seeds=3, **OPTIONS)
    tested = {run.split.scored.texts[row] for run in runs for row in run.split.test}
    assert 40 < len(tested) < 68  # about three in ten, chosen by their content
    assert not tested & set(runs[0].corpus.train.texts)
    assert {record.data.digest for record in load_records("tuning/trials")[0]} == {runs[0].corpus.digest}


def test_a_wrong_space_is_refused_before_any_trial(data):
    Path("few.py").write_text(PLUGIN.replace('{"words"', '{"wrods"'))
    with pytest.raises(InputError, match="Did you mean words"):
        tune("few", data, out="tuning", **OPTIONS)
    assert not Path("tuning").exists()


@pytest.mark.parametrize("profile", ["quick", "laptop", "strong"])
def test_no_search_starts_from_an_earlier_one_s_winner(profile):
    known = registry.discover()
    heir = type("Heir", (known["pgpl"],), {"name": "heir", "lam": 0.7, "__annotations__": {"lam": float}})

    def first_trial(kind):
        search = Search(kind().adopt(get_profile(profile)))
        search.learn(proposed := search.propose(), 0.5)
        tried = registry.create(search.method, {}, proposed).adopt(get_profile(profile)).settings
        assert search.winner().settings.items() <= tried.items()
        return tried

    pgpl, baseline, plugin = map(first_trial, (known["pgpl"], known["supervised"], heir))
    assert (pgpl["beta1"], pgpl["beta2"], pgpl["lam"], plugin["beta1"], plugin["lam"]) == (1, 0.5, 0.2, 1, 0.7)
    for shared in ("learning_rate", "head_rate", "labeled_noise"):
        assert pgpl[shared] == baseline[shared] == plugin[shared]


def test_a_table_says_when_a_search_started_from_the_defaults():
    tuning = {"trials": 5, "datasets": ["toy"], "labels_seen": 9, "chose": ["c"]}
    tables = (compare([record("a", 0, 0.5, tuning=tuning | more)]) for more in ({}, {"from_untuned": True}))
    assert ["earlier trials" in " ".join(str(table).split()) for table in tables] == [True, False]


def test_every_built_in_method_declares_a_valid_space():
    kinds = [kind for kind in registry.discover().values() if kind.listed and kind.name not in ("fewshot", "majority")]
    assert [kind.name for kind in kinds if not search_space(kind().adopt(get_profile("quick")))] == []
