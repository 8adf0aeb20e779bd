"""The studies that run on the user's copy of a paper's files, and the contrast of two columns."""

import json
from pathlib import Path

import pandas as pd
import pytest
from toys import noisy_frame, record

from sstc_bench import InputError, reproduce
from sstc_bench.reports.cell import Cell
from sstc_bench.reports.entries import Entry
from sstc_bench.reports.study.contrast import findings
from sstc_bench.studies.reproduce import Reproduction


def parts():
    for seed, (name, size) in enumerate((("train", 12), ("dev", 2), ("test", 3))):
        yield name, noisy_frame(size, seed)


@pytest.fixture
def usb():
    (folder := Path("usb/ag_news")).mkdir(parents=True)
    for name, table in parts():
        table = table.rename(columns={"text": "ori"}).assign(aug_0=table.text + " rain", aug_1=table.text + " goal")
        (folder / f"{name}.json").write_text(json.dumps(table.to_dict("index")))
    return folder


@pytest.fixture
def jointmatch():
    (folder := Path("ag_news")).mkdir()
    for name, table in parts():
        table = table.assign(synonym_aug=table.text + " rain", back_translation=table.text + " goal")
        table.rename(columns={"text": "content"}).to_csv(folder / f"{name}.csv", index=False)
    return folder


def toy_run(study, dataset, encoder, **flags):
    settings = {"all.steps": 2, "all.unlabeled_batch": 4}
    result = reproduce(study, dataset=dataset, encoder=encoder, seeds=1, settings=settings, **flags)
    assert not result.failures
    assert all(row["n"] == 1 for row in result.rows)
    return {(row["method"], row["column"]): row for row in result.rows}


def test_usb_runs_on_the_folders_within_a_folder(usb, encoder):
    row = toy_run("usb", "usb", encoder, labels=10)["fixmatch", "10 labels"]
    assert (row["published_quoted"], row["dev"], row["pool"]) == ("0.6983 ± 0.0187", "all", 36)


def test_jointmatch_takes_the_folder_and_not_the_card_of_its_name(jointmatch, encoder):
    row = toy_run("jointmatch", "ag_news", encoder)["jointmatch", "Accuracy"]
    assert (row["published_quoted"], row["pool"]) == ("0.8839", 6)


def test_the_splits_of_such_a_study_can_be_handed_out(jointmatch, cli):
    cli("split", "--study", "jointmatch", "--dataset", "ag_news", "--seeds", 1, "--out", "splits")
    (written,) = Path("splits").glob("*/seed-0/dev.csv")
    assert sorted(pd.read_csv(written).text) == sorted(pd.read_csv(jointmatch / "dev.csv").content)


@pytest.mark.parametrize("flags", [{}, {"dataset": "ag_news"}])
def test_without_the_files_a_study_asks_for_them(flags):
    with pytest.raises(InputError, match=r"train\.json.*--dataset"):
        reproduce("usb", **flags)


def test_each_of_usb_s_data_sets_has_its_budgets_and_rates():
    found = {
        (each.dataset, each.budget.labels): (each.method.learning_rate, each.method.layer_decay)
        for each in Reproduction("usb").experiments
    }
    assert found == {
        **dict.fromkeys([("ag_news", "10"), ("ag_news", "50")], (5e-5, 0.65)),
        **dict.fromkeys([("aclImdb", "10"), ("aclImdb", "50")], (5e-5, 0.75)),
        **dict.fromkeys([("yahoo_answers", "50"), ("yahoo_answers", "200")], (1e-4, 0.65)),
    }


def test_records_has_dev_labels_in_paper_alone():
    assert all(each.budget.dev for each in Reproduction("records", profile="paper").experiments)
    assert not any(each.budget.dev for each in Reproduction("records").experiments)


def test_the_columns_of_backtranslation_differ_in_the_augmenter_alone():
    cells = {(each.row.name, each.column.name): each for each in Reproduction("backtranslation").planned}
    for name in ("pgpl", "uda", "mixtext"):
        noise, real = (cells[name, column].experiment for column in ("Noise", "Back-translation"))
        assert real.method.settings == noise.method.settings | {"augmenter": "given"} != noise.method.settings
        assert (cells[name, "Difference"].experiment, cells[name, "Difference"].references) == (real, [noise])


@pytest.mark.parametrize(
    ("mean", "scores", "order"),
    [
        (0.701, "no significant change to b (+0.1", "alike in both columns, a > b"),
        (0.801, "changes the score of b (+10.1", "may be chance"),
        (0.900, "changes the score of b (+20.0", "changes sides for a with b"),
    ],
)
def test_a_contrast_tells_a_change_from_chance(mean, scores, order):
    def entry(row, column, accuracies):
        return Entry("toy", column, Cell(row, "accuracy", [record(row, *each) for each in enumerate(accuracies)]))

    entries = [entry("a", "old", [0.8] * 4), entry("a", "new", [0.8] * 4), entry("b", "old", [0.69, 0.71, 0.7, 0.7])]
    entries.append(entry("b", "new", [mean, mean, mean - 0.01, mean + 0.01]))
    said = findings(("old", "new"), entries, "ttest")
    assert scores in said[0]
    assert order in said[1]
