import errno
import json
import os
from pathlib import Path

import pandas as pd
import pytest
from toys import noisy_frame, snapshot, stored_predictions, write_plugin

from sstc_bench import load_dataset, load_results, plan, run


@pytest.fixture
def mine(cli, data):
    def invoke(*words, status=0):
        usual = ("--methods", "mine", "--plugin", "mine.py", "--baseline", "none", "--seeds", 3, "--jobs", 1)
        return cli("run", *usual, "--dataset", data, "--out", "out", *words, status=status)

    write_plugin()
    return invoke


def test_a_grid_from_python(data, encoder):
    settings = {"all.steps": 10, "cotrain.iterations": 3}
    options = {"labels": [2, 4], "seeds": 2, "profile": "quick", "encoder": encoder, "settings": settings}
    runs = run(["pgpl", "cotrain"], data, out="out", **options)
    assert runs.groupby(["method", "labels"]).size().to_dict() == {
        (method, labels): 2 for method in ("supervised", "pgpl", "cotrain") for labels in ("2", "4")
    }
    assert sorted(load_results("out").accuracy) == sorted(runs.accuracy)
    for each in runs.itertuples():
        found = pd.read_parquet(f"out/runs/{each.id}.parquet")
        assert found.label.tolist() == pd.read_csv(data / "test.csv").label[found.row].tolist()
        assert (found.label == found.predicted).mean() == each.accuracy


def test_shuffling_the_test_labels_changes_no_prediction(encoder):
    train, test = noisy_frame(20, 1), noisy_frame(10, 2)
    shuffled = test.assign(label=test.label.sample(frac=1, random_state=0).to_numpy())
    settings = {"all.steps": 4, "cotrain.iterations": 5}
    options = {"seeds": 1, "encoder": encoder, "settings": settings, "extras": ["curves"]}
    scores = [
        run("pgpl,cotrain,protograph", load_dataset(train, test=frame), out=out, **options).accuracy.tolist()
        for out, frame in (("true", test), ("shuffled", shuffled))
    ]
    assert stored_predictions("true") == stored_predictions("shuffled")
    assert scores[0] != scores[1]


def test_all_that_can_change_a_result_changes_the_id(data):
    changes = [
        {},
        {"seeds": [1]},
        {"labels": 3},
        {"unlabeled": 5},
        {"dev": 2},
        {"profile": "quick"},
        {"encoder": "other/model"},
        {"template": "{text} {mask}"},
        {"pooling": "cls"},
        {"prefix": "query: "},
        {"imbalance": "both"},
        {"imbalance": "both", "imbalance_ratio": 5},
        {"settings": {"pgpl.lam": 0.3}},
    ]
    ids = [plan("pgpl", data, **{"seeds": 1, "baseline": None, **change})[0].id for change in changes]
    assert len(set(ids)) == len(changes)
    assert plan("pgpl", data, seeds=1, baseline=None, settings={"pgpl.pac": "true"})[0].id == ids[0]


def test_a_finished_run_is_never_done_again(mine):
    first, before = mine("--seeds", 2).stdout, snapshot("out")
    assert "1 to run, 2 already stored" in mine("--dry-run").stdout
    assert (mine("--seeds", 2).stdout, snapshot("out")) == (first, before)
    mine()
    assert len(snapshot("out")) == 3
    assert before.items() <= snapshot("out").items()


def test_a_failed_run_costs_only_itself(mine):
    write_plugin(fit="1 / (task.seed - 1)")
    assert "mine.py, line 19" in mine(status=1).stderr
    assert load_results("out").seed.tolist() == [0, 2]


def test_a_method_whose_every_run_failed_is_shown_as_failed_until_it_runs(mine, cli):
    write_plugin(fit="1 / 0")
    for result in (mine("--baseline", "tfidf+svm", status=1), cli("table", "out")):
        assert "mine 0 failed" in " ".join(result.stdout.split())
    write_plugin()
    mine()
    assert "failed" not in cli("table", "out").stdout


@pytest.mark.parametrize("suffix", ["json", "parquet"])
def test_a_damaged_result_is_named_and_done_again(mine, suffix):
    mine()
    before, path = stored_predictions("out"), min(Path("out/runs").glob(f"*.{suffix}"))
    path.write_bytes(path.read_bytes()[:100])
    assert f"{path.name} is damaged" in mine().stderr
    assert stored_predictions("out") == before


def test_a_table_names_a_damaged_result_and_refuses_a_newer_one(mine, cli):
    mine()
    path = min(Path("out/runs").glob("*.json"))
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content | {"metrics": {}}))
    assert f"{path.name} is damaged" in cli("table", "out").stdout
    path.write_text(json.dumps(content | {"format_version": 99}))
    assert "Upgrade" in cli("table", "out", status=2).stderr


def test_a_full_disk_loses_nothing(mine, monkeypatch):
    mine("--seeds", 1)
    before, sync = snapshot("out"), os.fsync

    def full(descriptor):
        if os.fstat(descriptor).st_size > 100:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "disk is full" in mine(status=1).stderr
    assert snapshot("out") == before
    assert len(list(Path("out/runs").iterdir())) == 2
    mine()
    assert len(snapshot("out")) == 3


def test_a_file_with_no_test_rows_gets_the_corrected_test(cli):
    noisy_frame(30).to_csv("rows.csv", index=False)
    words = ("--methods", "tfidf+rf", "--baseline", "tfidf+svm", "--seeds", 3, "--jobs", 1)
    said = " ".join(cli("run", *words, "--dataset", "rows.csv").stdout.split())
    assert "test sets overlap" in said
    assert "corrected resampled t-test" in said
