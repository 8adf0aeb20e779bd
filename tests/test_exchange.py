"""`split` and `import`."""

from pathlib import Path

import pandas as pd
import pytest
from toys import noisy_frame, stored_predictions

from sstc_bench import compare, export_splits, import_predictions, plan, run
from sstc_bench.runs.job import make_job

RUN = {"baseline": None, "labels": 3, "seeds": 3}


def read(seed, name):
    return pd.read_csv(f"splits/seed-{seed}/{name}.csv", keep_default_na=False)


@pytest.fixture
def answered(cli, data):
    """The splits, with tfidf+svm's own predictions in another order."""
    cli("split", "--dataset", data, "--labels", 3, "--seeds", 3, "--out", "splits")
    run("tfidf+svm", data, out="out", **RUN)
    for seed in range(3):
        rows = read(seed, "test").assign(predicted=stored_predictions("out")["tfidf+svm", seed])
        rows[::-1].to_csv(f"splits/seed-{seed}/predictions.csv", index=False)
    return Path("splits/seed-2/predictions.csv")


def test_the_files_are_what_a_method_gets(data):
    export_splits(data, "splits", labels=3, dev=2, seeds="4-5")
    job = make_job(plan("tfidf+svm", data, baseline=None, labels=3, dev=2, seeds=[5])[0], 1)
    for name in ("labeled", "dev"):
        part = getattr(job.task, name)
        assert read(5, name)[["text", "label"]].to_numpy().tolist() == [
            [t, job.task.classes[c]] for t, c in zip(part.texts, part.labels, strict=True)
        ]
    assert (read(5, "unlabeled").text.tolist(), read(5, "test").text.tolist()) == (job.task.unlabeled.texts, job.texts)
    assert list(read(5, "test")) == list(read(5, "unlabeled")) == ["row", "text"]


def test_an_imported_row_is_tested_like_ours(cli, data, answered, short_training):
    run("tfidf+mlp", data, out="out", **RUN)
    for _ in range(2):
        cli("import", "splits", "--method", "outside", "--out", "out")
    (block,) = (table := compare("out", "tfidf+mlp", "macro_f1")).blocks
    _, outside, ours = block.cells["macro_f1"]
    assert (outside.label, outside.paired) == ("outside", ours.paired)
    assert "outside: imported predictions" in str(table)
    assert "sstc-bench import" in Path(cli("report", "out", "--baseline", "outside").stdout.strip()).read_text()
    pd.read_csv(answered).assign(predicted="sport").to_csv(answered, index=False)
    assert (
        "already has other predictions"
        in cli("import", "splits", "--method", "outside", "--out", "out", status=2).stderr
    )


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda rows: rows[rows.row != 7], "no prediction for rows: '7'"),
        (lambda rows: rows.assign(predicted=rows.predicted.mask(rows.row == 7)), "no prediction for rows: '7'"),
        (lambda rows: pd.concat([rows, rows[rows.row == 7]]), "repeats rows: '7'"),
        (lambda rows: rows.replace({"row": {7: 700}}), "not in test.csv: '700'"),
        (lambda rows: rows.replace({"predicted": {"sport": "Sports"}}), "unknown labels: 'Sports'"),
        (lambda rows: rows.drop(columns="predicted"), "one named predicted"),
    ],
)
def test_a_fault_in_one_seed_is_named_and_nothing_is_stored(cli, answered, spoil, told):
    spoil(pd.read_csv(answered)).to_csv(answered, index=False)
    said = cli("import", "splits", "--method", "outside", "--out", "new", status=2).stderr
    assert told in said
    assert "seed-2" in said
    assert not Path("new").exists()


def test_a_file_as_a_spreadsheet_saves_it(answered):
    expected = import_predictions("splits", "outside", "first")[2].metrics
    rows = pd.read_csv(answered).astype({"row": float}).rename(columns=str.title)
    rows.to_csv(answered, index=False, sep=";", encoding="utf-16", lineterminator="\r\n")
    assert import_predictions("splits", "outside", "second")[2].metrics == expected


def test_other_data_and_other_splits_are_refused(cli):
    noisy_frame(20).to_csv("rows.csv", index=False)
    cli("split", "--dataset", "rows.csv", "--out", "splits")
    assert (
        "holds other splits" in cli("split", "--dataset", "rows.csv", "--labels", 2, "--out", "splits", status=2).stderr
    )
    noisy_frame(20, 1).to_csv("rows.csv", index=False)
    assert "is not the data" in cli("import", "splits", "--method", "outside", status=2).stderr
