"""Calibration, natural budgets, ranks, and rows that join a study."""

import io
import itertools
import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
from sklearn.metrics import log_loss
from toys import noisy_frame, record, toy_frame, write_plugin

from sstc_bench import InputError, compare, export_splits, import_predictions, load_dataset, plan, reproduce, run, tune
from sstc_bench.data.budget import Budget
from sstc_bench.data.split import make_split
from sstc_bench.method import Labeled
from sstc_bench.plugins import registry
from sstc_bench.plugins.contract import toy_task
from sstc_bench.runs.calibration import calibration_error, reliability
from sstc_bench.runs.job import make_job
from sstc_bench.stats.ranks import datasets_needed, significant_leads
from sstc_bench.targets import Rule

FORMATS = Path(__file__).parent / "formats"
SVM = {"baseline": "tfidf+svm", "seeds": 4}


def test_calibration_error_by_hand():
    bins = reliability(np.array([0.95, 0.97, 0.55, 1.0]), np.array([True, False, True, True]))
    assert calibration_error(bins) == pytest.approx((abs(2.92 - 2) + 0.45) / 4)


def test_lower_is_better_for_the_metrics_of_probabilities(cli, data):
    options = {"plugins": [write_plugin()], **SVM}
    found = run("mine", data, out="out", **options)
    job = make_job(first := plan("mine", data, **options)[1], 1)
    job.method.fit(job.task)
    expected = log_loss(first.corpus.test.labels, job.method.predict_proba(job.texts))
    assert found.log_loss[1] == pytest.approx(expected)
    table = compare("out", "tfidf+svm", "log_loss,ece")
    mine = table.blocks[0].cells["log_loss"][1]
    assert (mine.paired.diff > 0, mine.mark, mine.text()[:5]) == (True, "†", f"{mine.mean:.3f}")
    assert "† worse than" in str(table)
    cli("report", "out", "--baseline", "tfidf+svm", "--metric", "log_loss")
    assert all(said in Path("out/report.html").read_text() for said in ("Reliability diagram", "lowest mean log loss"))


def test_older_runs_say_that_they_lack_calibration():
    assert all(said in str(compare(FORMATS / "1", metric="ece")) for said in ("not kept", "kept no probabilities"))


def test_a_total_is_a_random_sample_within_a_larger_one():
    frame = pd.concat([toy_frame(300).query("label == 'sport'"), toy_frame(6, 1)])
    corpus = load_dataset(frame, test=toy_frame(2, 2))
    splits = [[make_split(corpus, Budget(f"total:{n}"), seed) for n in (20, 50)] for seed in range(40)]
    counts = np.array([np.bincount(corpus.train.labels[few.labeled], minlength=3) for few, _ in splits])
    assert (set(counts.sum(1)), counts.min()) == ({20}, 0)
    assert counts.mean(0) == pytest.approx(20 * np.array([6, 306, 6]) / 318, abs=0.3)
    assert all(set(few.labeled) < set(more.labeled) and len(few.unlabeled) == 298 for few, more in splits)


def test_a_tail_falls_off_geometrically():
    corpus = load_dataset(toy_frame(100), test=toy_frame(2, 2))
    split = make_split(corpus, Budget("36", imbalance="both", imbalance_ratio=4, imbalance_shape="tail"), 0)
    labeled, pool = (np.bincount(corpus.train.labels[rows]) for rows in (split.labeled, split.unlabeled))
    assert sorted(zip(labeled, pool, strict=True)) == [(9, 16), (18, 32), (36, 64)]


KNOWN = {
    name: kind for name, kind in registry.discover().items() if kind.listed and name not in ("fewshot", "zeroshot")
}


@pytest.mark.parametrize("present", [[1, 2], [1]], ids=str)
@pytest.mark.parametrize("name", [name for name in KNOWN if KNOWN[name].__module__.startswith("sstc_methods")])
def test_every_method_survives_classes_with_no_label(name, present, quick, short_training):
    task = toy_task(quick)
    rows = np.flatnonzero(np.isin(task.labeled.labels, present))
    method = KNOWN[name](**KNOWN[name].brief).adopt(quick)
    method.fit(replace(task, labeled=Labeled([task.labeled.texts[row] for row in rows], task.labeled.labels[rows])))
    assert np.isin(Rule().probabilities(method, task.labeled.texts, 3).argmax(1), present).any()


def test_pairs_are_told_apart_by_wilcoxon_and_seldom_falsely():
    random, pairs = np.random.default_rng(0), list(itertools.combinations(range(5), 2))
    trials = (random.normal(size=(12, 5)) * [1, 1, 2, 3, 0.5] + random.normal(0, 5, (12, 1)) for _ in range(400))
    assert np.mean([bool(significant_leads(scores, pairs)) for scores in trials]) < 0.06
    scores = random.normal(size=(12, 2)) + np.array([0, 2])
    assert scipy.stats.wilcoxon(*scores.T).pvalue < 0.05
    assert significant_leads(scores, [(0, 1)]) == [(1, 0)]
    assert [datasets_needed(count) for count in (1, 10)] == [6, 9]


def test_two_seeds_are_called_too_few():
    runs = [
        record(name, s, mean + s * step)
        for name, mean, step in (("supervised", 0.2, 0.2), ("a", 0.8, 0))
        for s in (0, 1)
    ]
    assert "2 seeds are too few" in str(compare(runs))
    assert "No significant" not in str(compare(runs))


def test_a_row_with_too_few_seeds_is_warned_of_beside_one_with_enough():
    rows = {"supervised": (0.5, 0.02, 6), "enough": (0.6, -0.02, 6), "few": (0.6, -0.05, 3)}
    runs = [record(name, s, mean + s * step) for name, (mean, step, seeds) in rows.items() for s in range(seeds)]
    notes = " ".join(str(compare(runs)).split())
    assert "No significant difference from the baseline" in notes
    assert "3 seeds are too few" in notes
    assert "few is paired with supervised on only 3 seeds." in notes
    assert "too few" not in str(compare([each for each in runs if each.method != "few"]))


def test_tuning_s_rows_stay_out_of_the_test_when_the_file_is_sorted():
    (frame := noisy_frame(50)).to_csv("rows.csv", index=False)
    tuned = tune("tfidf+svm", "rows.csv", out="tuned", trials=1, seeds=1, baseline=None).path

    def texts():
        (job,) = (make_job(each, 1) for each in plan("tfidf+svm", "rows.csv", tuned=tuned, seeds=1, baseline=None))
        return set(job.texts)

    before = texts()
    frame.sort_values("text").to_csv("rows.csv", index=False)
    assert texts() == before
    assert 25 < len(before) < 65


@pytest.fixture
def study(data):
    rows = 'rows = [{ method = "tfidf+svm" }, { method = "tfidf+bsvm" }]'
    columns = 'columns = [{ name = "few", labels = 2 }, { name = "more", labels = "total:20", metric = "macro_f1" }]'
    head = f'title = "Mine"\ndatasets = [{json.dumps(str(data))}]\nbaseline = "tfidf+svm"\nseeds = 2\nlayout = "suite"'
    Path("my study.toml").write_text("\n".join([head, "test_sample = 30", rows, columns]))
    return "my study.toml"


def predict(folders, guess="sport"):
    for folder in folders:
        pd.read_csv(folder / "test.csv")[["row"]].assign(predicted=guess).to_csv(folder / "predictions.csv")


def test_an_outside_method_joins_a_study(cli, study):
    cli("reproduce", study, "--jobs", 1)
    cli("split", "--study", study, "--out", "my splits")
    predict(folders := list(Path("my splits").glob("*/seed-*")))
    hint = cli("import", "my splits", "--method", "theirs").stderr.partition("with: sstc-bench ")[2]
    rows = pd.read_csv(io.StringIO(cli(*shlex.split(hint), "--format", "csv").stdout)).query("method == 'theirs'")
    assert (len(folders), rows.n_paired.tolist()) == (4, [2, 2])
    assert all(
        "theirs" in Path("results/my study", name).read_text() for name in ("scores-quick.tex", "table-quick.md")
    )
    assert "not stated" in cli("reproduce", study).stdout
    assert "Leave out --labels" in cli("split", "--study", study, "--out", "b", "--labels", 3, status=2).stderr


def test_a_study_takes_tuned_settings_and_says_so(study, data):
    result = tune("tfidf+bsvm", data, out="tuned", profile="quick", trials=3, seeds=1, baseline=None)
    table = reproduce(study, tuned="tuned")
    settings = {json.loads(row["settings"])["c"] for row in table.rows if row["method"] == "tfidf+bsvm"}
    assert settings == {result.tuned.methods["tfidf+bsvm"].settings["c"]}
    assert all(said in " ".join(str(table).split()) for said in ("Tuned with 3 trials", "Not tuned: tfidf+svm"))


def test_of_two_imports_of_one_name_one_is_refused(data):
    for guess in ("sport", "weather"):
        predict(export_splits(data, guess, seeds=6), guess)
    with ThreadPoolExecutor(2) as threads:
        tries = [threads.submit(import_predictions, guess, "theirs", "out") for guess in ("sport", "weather")]
    assert sorted(type(each.exception()).__name__ for each in tries) == ["InputError", "NoneType"]


def test_split_refuses_a_folder_of_other_columns():
    toy_frame(20).assign(other=["a", "b"] * 30).to_csv("rows.csv", index=False)
    export_splits("rows.csv", "splits", seeds=1)
    with pytest.raises(InputError, match="holds other splits"):
        export_splits("rows.csv", "splits", seeds="1-1", label_column="other")


@pytest.mark.parametrize(("name", "row", "quoted"), [("pgpl-table2", 0, 0.81), ("cotraining", None, 0.6)])
def test_the_papers_tables_come_with_the_package_in_one_unit(cli, name, row, quoted):
    rows = pd.read_csv(io.StringIO(cli("reproduce", name, "--no-run", "--format", "csv").stdout))
    rows = rows[rows["mean"].notna() & rows.published_quoted.notna() & (rows.column == "Pre" if row is None else True)]
    assert float(rows.published_quoted.iloc[0]) == quoted
    assert (rows["mean"] < 1).all()
    assert (rows.pool > 0).all()


def test_doing_nothing_is_a_failure(cli, data):
    assert "No cell" in cli("reproduce", "pgpl-table2", "--dataset", "imdb", status=1).stderr
    Path("out/packed").mkdir(parents=True)
    Path("out/packed/toy.parquet").write_text("damaged")
    assert "Restore it" in cli("pack", "out", status=1).stderr
