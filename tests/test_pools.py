"""Controls, skewed pools and stray texts."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from toys import noisy_frame, write_plugin

from sstc_bench import InputError, compare, load_results, plan, run, write_report
from sstc_bench.runs.job import make_job

USES_POOL = "self.shift = len(task.unlabeled)"


def test_a_control_is_the_same_split_without_its_pool(cli, data):
    words = ("--methods", "mine", "--baseline", "tfidf+svm", "--plugin", write_plugin(fit=USES_POOL), "--dataset", data)
    printed = cli(
        "run", *words, "--seeds", 3, "--jobs", 1, "--control", "--format", "csv", "--metric", "accuracy"
    ).stdout
    _, mine = csv.DictReader(io.StringIO(printed))
    means = load_results("sstc-results").query("method == 'mine'").groupby("control").accuracy.mean()
    assert float(mine["control_diff"]) == pytest.approx(means[False] - means[True])
    assert 0 < float(mine["control_p"]) <= float(mine["control_p_holm"]) <= 1
    assert "was it the unlabelled text?" in cli("table", "sstc-results").stdout
    assert "mine without its pool" in write_report("sstc-results").read_text()

    own, twin = (make_job(each, 1) for each in plan("tfidf+svm", data, baseline=None, seeds=1, control=True))
    assert (own.task.labeled.texts, own.texts) == (twin.task.labeled.texts, twin.texts)
    assert len(own.task.unlabeled) > len(twin.task.unlabeled) == 0


def test_the_ratio_thins_half_of_the_classes(data):
    (skewed,) = plan("tfidf+svm", data, baseline=None, seeds=1, labels=4, imbalance="unlabeled", imbalance_ratio=9)
    assert sorted(np.bincount(skewed.split.pool_labels(skewed.corpus))) == [4, 36, 36]


def test_stray_texts_replace_their_share_and_no_test_text_is_among_them(data):
    test = (data / "test.csv").read_text().partition("\n")[2]
    Path("other.csv").write_text("text,label\n" + "".join(f"stray {i},x\n" for i in range(60)) + test)
    clean, few, many = (
        make_job(plan("tfidf+svm", data, baseline=None, seeds=1, labels=4, stray=stray)[0], 1).task
        for stray in (None, "other.csv:0.25", "other.csv:50%")
    )
    strays = [{text for text in task.unlabeled.texts if text not in clean.unlabeled.texts} for task in (few, many)]
    assert [len(each) for each in (*strays, many.unlabeled, clean.unlabeled)] == [27, 54, 108, 108]
    assert strays[0] < strays[1]
    assert all(text.startswith("stray") for text in strays[1])
    assert many.labeled.texts == clean.labeled.texts
    with pytest.raises(InputError, match="has 60 texts"):
        plan("tfidf+svm", data, baseline=None, labels=4, stray="other.csv:1")


def test_blocks_of_one_data_set_and_budget_have_different_titles(data):
    noisy_frame(30, 9).to_csv("other.csv", index=False)
    for options in ({}, {"unlabeled": 5}, {"stray": "other.csv:0.5"}, {"profile": "quick"}, {"holdout": True}):
        run("selftrain", data, baseline=None, seeds=1, settings={"selftrain.view": "tfidf"}, **options)
    table = compare("sstc-results")
    assert len({block.title for block in table.blocks}) == 5
    assert "50% of the pool is stray texts from other.csv" in " ".join(str(table).split())
