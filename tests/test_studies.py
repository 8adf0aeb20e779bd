import csv
import io
import re
import shutil
from pathlib import Path

import pytest
from toys import noisy_frame, snapshot, write_plugin

from sstc_bench import load_results, reproduce
from sstc_bench.plugins import registry
from sstc_bench.studies.reproduce import Reproduction
from sstc_bench.studies.study import built_in

pytestmark = pytest.mark.usefixtures("short_training")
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
    assert (ours["n"], ours["baseline"], ours["published_quoted"]) == ("2", "tfidf+svm", "0.456")
    assert (absent["mean"], absent["remark"]) == ("", "not run")
    assert "quoted" in Path("results/own/table-quick.tex").read_text()


def test_a_note_that_holds_in_one_column_names_it(study, encoder):
    Path("own.toml").write_text("""
title = "Mine"
datasets = ["toy"]
labels = 2
seeds = 1
rows = [{ method = "pgpl", settings = { steps = 2 } }]
columns = [{ name = "plain" }, { name = "other", dev = 3, settings = { pgpl.augmenter = "tfidf:0.3" } }]
""")
    notes = study("--encoder", encoder, "--format", "markdown").stdout
    assert re.findall(r'In "(\w+)": Profile quick.*; (\w+) dev labels', notes) == [("plain", "no"), ("other", "3")]
    assert re.findall(r'In "(\w+)", pgpl: .* augmented by (\w+)', notes) == [("plain", "noise"), ("other", "TF")]


def test_a_column_with_fewer_seeds_is_named(study):
    study("--labels", 2, "--seeds", 3)
    study("--labels", 5)
    notes = " ".join(study("--no-run").stdout.split())
    assert 'over 3 seeds in "few" and 2 seeds in "more"' in notes
    assert 'forest is paired with tfidf+svm on only 2 seeds in "more".' in notes


def test_a_stand_in_takes_the_quoted_figures_and_the_options_of_its_original(study):
    text = STUDY.replace('["toy", "yahoo_answers"]', '["imdb"]\nstand_ins = { imdb = "toy" }').replace(
        ".toy]", ".imdb]"
    )
    Path("own.toml").write_text(text + '[[when]]\ndatasets = ["imdb"]\nunlabeled = 3\n')
    assert cells(study("--format", "csv").stdout)["toy", "forest", "more"]["published_quoted"] == "0.456"
    assert "toy stands in for imdb" in Path("results/own/table-quick.md").read_text()
    assert {each.budget.unlabeled for each in Reproduction("own.toml", run=False).experiments} == {"3"}
    assert Reproduction("own.toml", run=False, profile="paper").datasets == ["imdb"]
    assert Reproduction("own.toml", run=False, dataset="imdb").datasets == ["imdb"]


def test_no_run_needs_neither_the_data_nor_the_predictions(study, monkeypatch):
    first, by_seed = study().stdout, study("--test", "ttest").stdout
    monkeypatch.delenv("SSTC_BENCH_DATA")
    assert study("--no-run").stdout == first
    for path in Path("results/own/runs").glob("*.parquet"):
        path.unlink()
    assert study("--no-run", "--test", "ttest").stdout == by_seed
    assert "predictions that were not kept" in " ".join(study("--no-run").stdout.split())


def test_no_run_tells_samples_apart_and_says_when_runs_are_older(study, monkeypatch):
    tables = {}
    for sample in ("", "test_sample = 30", "train_sample = 20"):
        Path("own.toml").write_text(sample + STUDY)
        assert not cells(study("--no-run", "--format", "csv", status=1).stdout)["toy", "forest", "few"]["mean"]
        tables[sample] = study("--format", "csv").stdout
    for sample, table in tables.items():
        Path("own.toml").write_text(sample + STUDY)
        assert study("--no-run", "--format", "csv").stdout == table
    assert "older" not in study("--no-run").stdout
    monkeypatch.setattr(registry.discover()["tfidf+rf"], "version", 2)
    assert "The runs of tfidf+rf are older" in study("--no-run").stdout


@pytest.mark.parametrize(("holdout", "is_said"), [("false", True), ("true", False)])
def test_a_test_sample_is_named_only_where_test_texts_are_scored(study, holdout, is_said):
    Path("own.toml").write_text(f"holdout = {holdout}\ntest_sample = 30{STUDY}")
    assert ("is scored on a fixed random 30" in " ".join(study().stdout.split())) == is_said


def test_the_oldest_records_are_matched_by_their_sample_too_and_others_are_pointed_to():
    text = (Path(built_in.__code__.co_filename).parent / "pgpl-table2.toml").read_text()
    Path("other.toml").write_text(text.replace("train_sample = 1500\ntest_sample = 2500", ""))
    shutil.copytree(Path(__file__).parent / "formats/1-sampled/packed", "results/other/packed")
    result = reproduce("other.toml", run=False, dataset="ag_news,dbpedia")
    assert {row["dataset"] for row in result.rows if row["n"]} == {"ag_news"}
    assert re.search(r"runs on dbpedia have other samples.*table results/other", " ".join(str(result).split()))


def test_a_listed_plug_in_gets_no_default_row_and_no_run_needs_no_file(study):
    rows = '{name = "one", method = "mine", settings.shift = 1}, {name = "two", method = "mine", settings.shift = 2},'
    Path("own.toml").write_text(STUDY.replace("rows = [", f"rows = [{rows}"))
    first = study("--plugin", write_plugin(), "--format", "csv").stdout
    assert {row for _, row, _ in cells(first)} == {"one", "two", "tfidf+svm", "forest"}
    assert len(snapshot("results/own")) == 16
    Path("mine.py").unlink()
    assert study("--no-run", "--format", "csv").stdout == first
    assert "needs --plugin" in study(status=2).stderr


def test_no_run_keeps_the_row_that_a_plug_in_added(study):
    first = study("--plugin", write_plugin()).stdout
    assert study("--no-run").stdout == first


def test_a_method_whose_every_run_failed_is_shown_as_failed(study):
    plugin = ("--plugin", write_plugin(fit="1 / 0"), "--format", "csv")
    for printed in (study(*plugin, status=1), study(*plugin, "--no-run", status=1)):
        assert cells(printed.stdout)["toy", "mine", "few"]["remark"] == "failed"


def test_a_harder_pool_is_paired_with_the_clean_run(data):
    noisy_frame(40, 9).to_csv("other.csv", index=False)
    Path("pools.toml").write_text(f"""
        title = "Pools"
        datasets = ["{data}"]
        labels = 3
        seeds = 3
        baseline = "clean"
        settings = {{ view = "tfidf" }}
        rows = [
            {{ name = "clean", method = "selftrain" }},
            {{ name = "empty", method = "selftrain", unlabeled = 0 }},
            {{ name = "stray", method = "selftrain", stray = "other.csv:0.5" }},
            {{ name = "skewed", method = "selftrain", imbalance = "unlabeled", imbalance_ratio = 10 }},
            {{ name = "more labels", method = "selftrain", labels = 6 }},
        ]
    """)
    result = reproduce("pools.toml")
    assert [row["p_holm"] is not None for row in result.rows] == [False, True, True, True, False]
    assert "Not tested, with other labelled or test rows" in str(result)


def test_an_untested_column_has_scores_and_no_p(study):
    Path("own.toml").write_text(STUDY.replace("labels = 5", "labels = 5, tested = false"))
    found = cells(study("--format", "csv").stdout)
    few, more = found["toy", "forest", "few"], found["toy", "forest", "more"]
    assert few["p_holm"] and more["mean"] and not more["p_holm"]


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
    result = reproduce(name, dataset=str(data), seeds=2, encoder=encoder, profile="quick", settings={"all.steps": 10})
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
    result = reproduce("gaps.toml")
    assert "Mean difference in percentage points over 2 seeds" in result.render("text")
    (row,) = result.rows
    means = load_results("results/gaps").groupby("method").accuracy.mean()
    assert row["diff"] == pytest.approx(means["cotrain"] - max(means["tfidf+svm"], means["tfidf+mlp"]))


@pytest.mark.parametrize("name", built_in())
def test_every_study_plans_only_methods_that_exist(name):
    experiments = Reproduction(name).experiments
    assert experiments
    assert [each.name for each in experiments if each.method is None] == []


def test_an_empty_table_names_the_profile_that_has_runs(study):
    study("--profile", "laptop")
    assert "stored runs in laptop" in study("--no-run", "--profile", "quick", status=1).stdout
    assert "stored runs" not in study("--no-run").stdout


def test_a_row_is_not_set_against_itself(study):
    Path("own.toml").write_text(STUDY.replace("labels = 5", 'labels = 5, against = [{ method = "tfidf+svm" }]'))
    found = cells(study("--format", "csv").stdout)
    assert (found["toy", "tfidf+svm", "more"]["diff"], found["toy", "forest", "more"]["n_paired"]) == ("", "2")


def test_a_study_runs_on_several_views(cli, data, views):
    words = ("--profile", "strong", "--views", views, "--dataset", data, "--labels", 10, "--seeds", 1, "--jobs", 1)
    printed = cli("reproduce", "pgpl-table2", *words, "--set", "all.steps=3", "--format", "csv").stdout
    assert {row["n"] for row in cells(printed).values()} == {"1"}


@pytest.mark.parametrize("words", [(), ("--no-run",), ("--dry-run",)])
def test_a_misspelt_method_is_refused(study, words):
    Path("own.toml").write_text(STUDY.replace("tfidf+rf", "fixmtach"))
    assert "Did you mean fixmatch" in study(*words, status=2).stderr
