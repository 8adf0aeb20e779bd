"""Rankings over many data sets, the reference rows, and what a pool is worth."""

import csv
import io
import math
import re
import shlex
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import noisy_frame, record, snapshot, write_plugin

from sstc_bench import InputError, load_results, pack, reproduce
from sstc_bench.data.corpus import Corpus, Part
from sstc_bench.reports.cell import Cell, run_tests
from sstc_bench.reports.entries import Entry
from sstc_bench.reports.notes import listing
from sstc_bench.reports.sentences import sentences
from sstc_bench.reports.study import suite, worth
from sstc_bench.reports.study.suite_page import suite_page
from sstc_bench.studies import reference
from sstc_bench.studies.study import Column, Row, Study

SCORES = {
    "base": {"a": 0.50, "b": 0.60, "c": 0.70},
    "good": {"a": 0.60, "b": 0.70, "c": 0.67},
    "<b>poor": {"a": 0.40, "b": 0.60, "c": 0.60},
    "slow": {"a": 0.55},
}
WOBBLE = np.array([1, -1, 2, -2, 1, -1]) / 1000
BOARD = """
title = "Board"
datasets = ["one", "two"]
labels = 3
seeds = 2
baseline = "tfidf+svm"
layout = "suite"
reference = "board"
rows = [{ method = "tfidf+svm" }, { method = "tfidf+mlp" }, { method = "tfidf+rf", profiles = ["strong"] }]
"""


def cell(name, dataset, mean, wobble, column):
    runs = [record(name, seed, mean + each, dataset=dataset, seconds=2.0 + seed) for seed, each in enumerate(wobble)]
    return Entry(dataset, column.name, Cell(name, "accuracy", runs), labels=column.labels)


@pytest.fixture
def board():
    rows = [Row(method=name) for name in SCORES]
    study = Study(title="T", datasets=list("abc"), rows=rows, baseline="base", groups={"last": ["b", "c"]})
    cells = [
        cell(name, dataset, mean, WOBBLE * place, Column(name="accuracy"))
        for place, (name, means) in enumerate(SCORES.items())
        for dataset, mean in means.items()
    ]
    for dataset in "abc":
        base, *others = [each.cell for each in cells if each.dataset == dataset]
        run_tests([(each, base) for each in others], "ttest")
    return suite.boards(study.outline(), cells)[0]


def test_a_ranking_worked_out_by_hand(board):
    # Ranks on a, b and c: good 1, 1, 2; base 2, 2.5, 1; poor 3, 2.5, 3. On a alone, slow is second of four.
    assert suite.ranking_table(board, "all").groups == [
        (
            "",
            [
                ["good", "1.3", "", "+5.7", "2/0/1", "−3.0†", "c", "0", "", "4.5"],
                ["base", "1.8", "", "", "", "", "", "0", "", "4.5"],
                ["<b>poor", "2.8", "", "−6.7", "0/1/2", "−10.0†", "a", "0", "", "4.5"],
            ],
        ),
        ("Ranked apart, on a", [["slow", "2.0", "", "+5.0", "1/0/0", "none", "", "0", "", "4.5"]]),
    ]


def test_names_with_commas_stay_apart_in_a_list():
    assert listing(["uda", "pgpl", "chorus, no names"]) == "uda, pgpl and chorus, no names"
    assert listing(["sat, K=10", "cest, K=30", "uda"]) == "sat, K=10; cest, K=30; and uda"


def test_a_caveat_names_its_data_set(board):
    for each in board.entries:
        each.cell.records[0].data.caveats[:] = {"b": ["Tiny."], "c": ["C is old."]}.get(each.dataset, [])
    assert {"b: Tiny.", "C is old."} <= set(sentences(board.outline, board.entries))


def test_a_group_is_ranked_on_its_own_data_sets(board):
    table = suite.groups_table(board)
    assert table.header == ["Method", "all (3)", "last (2)"]
    assert [row[2] for _, rows in table.groups for row in rows] == ["1.5", "1.8", "2.8"]


def test_the_page_is_offline_and_names_stay_text(board):
    page = suite_page([board], ["<i>a note"])
    assert "<b>" not in page and "<i>" not in page and "&lt;b&gt;poor" in page
    assert not re.search(r"https?:|src=", page)
    assert "do not tell it from any other" in page and 'class="leader"' not in page
    assert re.findall(r'class="(\w+)" title="good on [abc][^>]*>([^<]*)', page) == [
        ("up3", "+10.0*"),
        ("up3", "+10.0*"),
        ("down1", "−3.0†"),
    ]


@pytest.fixture
def shipped(monkeypatch, short_training):
    """The rows of BOARD, as if they came with the package."""
    for seed, name in enumerate(("one", "two")):
        Path(name).mkdir()
        noisy_frame(20, seed).to_csv(f"{name}/train.csv", index=False)
        noisy_frame(10, 5 + seed).to_csv(f"{name}/test.csv", index=False)
    Path("board.toml").write_text(BOARD)
    reproduce("board.toml", out="package/board")
    pack("package/board")
    monkeypatch.setitem(sys.modules, "sstc_results", SimpleNamespace(__path__=[str(Path("package").absolute())]))
    reference.shipped.cache_clear()


def ranked(result):
    return {row[0] for row in result.tables[0].groups[0][1]}


def test_only_the_new_row_runs_and_it_is_ranked_with_the_rest(shipped):
    result = reproduce("board.toml", plugins=[write_plugin()], settings={"mine.shift": 1}, out="own")
    assert load_results("own").method.tolist() == ["mine"] * 4
    assert ranked(result) == {"tfidf+svm", "tfidf+mlp", "mine"}
    assert all(row["n_paired"] == 2 for row in result.rows if row["method"] == "mine")
    assert {path.name for path in result.files} >= {"report-quick.html", "details-quick.md"}


def test_a_reference_row_that_is_changed_runs_again(shipped):
    result = reproduce("board.toml", plugins=[write_plugin()], settings={"tfidf+svm.c": 2}, out="own")
    assert set(load_results("own").method) == {"mine", "tfidf+svm", "tfidf+mlp"} == ranked(result)


def test_without_a_new_row_everything_runs_unless_told_not_to(shipped):
    assert ranked(reproduce("board.toml", run=False, out="own")) == {"tfidf+svm", "tfidf+mlp"}
    assert not snapshot("own")
    reproduce("board.toml", out="own")
    assert len(snapshot("own")) == 8


def test_another_copy_of_the_data_is_left_out_and_named(shipped, caplog):
    noisy_frame(21, 9).to_csv("two/train.csv", index=False)
    result = reproduce("board.toml", plugins=[write_plugin()], out="own")
    assert {row["dataset"] for row in result.rows} == {"one"} and "mine" in ranked(result)
    assert "another copy of two" in caplog.text and "no run there: two" in " ".join(str(result).split())

    reproduce("board.toml", dataset="two", out="own")
    result = reproduce("board.toml", plugins=["mine.py"], out="own")
    assert {row["dataset"] for row in result.rows if row["method"] == "mine" and row["n_paired"]} == {"one", "two"}


def test_the_command_under_a_table_fills_the_added_row(shipped, cli):
    result = reproduce("board.toml", plugins=[write_plugin()], seeds=1, run=False, out="own")
    (hint,) = [note for note in result.tables[-1].notes if "fills the cells" in note]
    cli(*shlex.split(hint.partition("sstc-bench")[2]), "--jobs", "1")
    assert load_results("own").method.tolist() == ["mine"] * 2


def test_a_suite_with_no_runs_and_an_unknown_reference(shipped):
    shutil.rmtree("package/board")
    with pytest.raises(InputError, match="Unknown reference 'board'"):
        reproduce("board.toml", run=False)
    Path("board.toml").write_text(BOARD.replace('reference = "board"', ""))
    assert "Nothing was run on one and two" in str(reproduce("board.toml", run=False))


@given(st.lists(st.integers(1, 300), min_size=2, max_size=5), st.integers(1, 600))
def test_a_total_keeps_small_classes_and_lies_within_a_larger_one(sizes, total):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    corpus = Corpus("c", list(map(str, range(len(sizes)))), Part(list(map(str, range(len(labels)))), labels), None)
    small, large = (corpus.sampled(total=each).train for each in (total, total + 50))
    assert set(small.texts) <= set(large.texts)
    assert (np.bincount(small.labels) >= np.minimum(sizes, 20)).all()
    assert min(total, len(labels)) <= len(small.texts) <= total + 20 * len(sizes)


def test_a_total_keeps_the_skew_and_is_told_apart_from_other_samples(data):
    labels = np.repeat([0, 1], [9000, 1000])
    drawn = Corpus("c", ["a", "b"], Part([""] * 10_000, labels), None).sampled(total=2000).train.labels
    assert (len(drawn), drawn.mean()) == (2000, pytest.approx(0.1, abs=0.02))
    study = f'title = "T"\ndatasets = ["{data}"]\nseeds = 1\nrows = [{{ method = "tfidf+svm" }}]\n'
    for total, stored in ((90, 0), (100, 0), (90, 1)):
        Path("s.toml").write_text(f"train_total = {total}\n{study}")
        assert reproduce("s.toml", run=False).rows[0]["n"] == stored
        reproduce("s.toml")


def test_labels_needed_is_read_on_a_logarithmic_scale():
    curve = {0: 0.2, 3: 0.5, 15: 0.7, 63: 0.8}
    assert worth.labels_needed(curve, 0.6, 3) == pytest.approx(7)  # halfway from 4 to 16 is 8
    assert worth.labels_needed(curve, 0.35, 0) == pytest.approx(1)
    assert worth.labels_needed(curve, 0.81, 3) == math.inf


def test_a_pool_is_worth_labels_only_where_it_gains():
    columns = [Column(name=str(n), labels=n) for n in (1, 3, 15, 31, 63)]
    rows = [Row(method="m", control="alone"), Row(method="alone")]
    means = {"m": (0.3, 0.6, 0.9, 0.75, 0.9), "alone": (0.4, 0.5, 0.7, 0.75, 0.8)}
    cells = [
        cell(name, "a", mean, WOBBLE * (name == "m"), column)
        for name in means
        for mean, column in zip(means[name], columns, strict=True)
    ]
    table = worth.worth_table(Study(title="T", datasets=["a"], rows=rows, columns=columns).outline(), cells, "ttest")
    assert table.groups == [("a", [["m", "harms", "4", "over 48", "not shown, at most 1", "some"]])]


def test_the_curve_starts_at_no_labels_for_those_that_can(cli, data, encoder):
    words = ("--dataset", data, "--encoder", encoder, "--seeds", 2, "--labels", "0,1", "--set", "all.steps=3")
    printed = cli("reproduce", "label-curve", *words, "--jobs", 1, "--format", "csv").stdout
    at_none = {row["method"]: row for row in csv.DictReader(io.StringIO(printed)) if row["column"] == "0"}
    assert (at_none["chorus"]["n"], at_none["pgpl"]["remark"]) == ("2", "needs labels")
    assert "that the pool is worth" in Path("results/label-curve/table-quick.md").read_text()
