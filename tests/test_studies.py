import csv
import io
import shutil
from pathlib import Path

import pytest
from toys import snapshot, write_plugin

from sstc_bench import load_results, reproduce
from sstc_bench.studies.study import built_in

RESULTS = Path(__file__).parents[1] / "results"
STUDY = """
title = "Mine"
source = "a paper"
datasets = ["toy", "yahoo_answers"]
baseline = "tfidf+svm"
seeds = 2
rows = [{ method = "tfidf+svm" }, { name = "forest", method = "tfidf+rf" }]
columns = [{ name = "few", labels = 2 }, { name = "more", labels = 5 }]

[published.toy]
forest = ["12.3", "45.6"]
"""


@pytest.fixture
def study(cli, data, monkeypatch):
    monkeypatch.setenv("SSTC_BENCH_DATA", str(data.parent))
    Path("own.toml").write_text(STUDY)
    return lambda *words, status=0: cli("reproduce", "own.toml", "--jobs", 1, *words, status=status)


def cells(text):
    return {(row["dataset"], row["method"], row["column"]): row for row in csv.DictReader(io.StringIO(text))}


def test_ours_stand_beside_the_quoted_and_absent_data_is_not_run(study):
    found = cells(study("--format", "csv").stdout)
    ours, absent = found["toy", "forest", "more"], found["yahoo_answers", "forest", "more"]
    assert (ours["n"], ours["baseline"], ours["published_quoted"]) == ("2", "tfidf+svm", "45.6")
    assert (absent["mean"], absent["remark"]) == ("", "not run")
    assert "quoted" in Path("results/own/table-quick.tex").read_text()


def test_no_run_needs_the_json_records_alone(study):
    first = study().stdout
    for path in Path("results/own/runs").glob("*.parquet"):
        path.unlink()
    assert study("--no-run").stdout == first


def test_a_plug_in_joins_without_the_others_being_run_again(study):
    study()
    before = snapshot("results/own")
    found = cells(study("--plugin", write_plugin(), "--format", "csv").stdout)
    assert found["toy", "mine", "few"]["p_holm"]
    assert before.items() <= snapshot("results/own").items()
    assert len(snapshot("results/own")) == len(before) + 4


def test_a_typo_in_a_study_file_is_located(study):
    Path("own.toml").write_text(STUDY.replace("labels = 5", "lables = 5"))
    assert "columns.2.lables" in study(status=2).stderr


@pytest.mark.parametrize("name", ["pgpl-figure3", "pgpl-figure4", "pgpl-table5"])
def test_studies_with_figures_and_classes_run(data, encoder, name):
    result = reproduce(name, dataset=str(data), seeds=2, encoder=encoder, settings={"all.steps": 10})
    assert {row["n"] for row in result.rows} == {2}
    assert ("figure" in name) == Path(f"results/{name}/figure-quick.pdf").exists()


def test_a_difference_column_is_from_the_better_reference(data):
    Path("gaps.toml").write_text(f"""
        title = "Gaps"
        datasets = ["{data}"]
        seeds = 2
        rows = [{{ method = "cotrain", settings = {{ h2 = "tfidf+mlp", iterations = 2 }} }}]
        columns = [{{ name = "gap", against = [{{ method = "{{h1}}" }}, {{ method = "{{h2}}" }}] }}]
    """)
    (row,) = reproduce("gaps.toml").rows
    means = load_results("results/gaps").groupby("method").accuracy.mean()
    assert row["diff"] == pytest.approx(means["cotrain"] - max(means["tfidf+svm"], means["tfidf+mlp"]))


@pytest.mark.parametrize("name", built_in())
def test_committed_tables_are_what_their_records_give(name):
    shutil.copytree(RESULTS / name / "runs", "copy/runs", ignore=shutil.ignore_patterns("*.parquet"))
    assert reproduce(name, run=False, out="copy").render("markdown") == (RESULTS / name / "table-quick.md").read_text()
