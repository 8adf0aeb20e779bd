from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("--methods pgl", "Did you mean pgpl"),
        ("--methods pgpl --dataset ohsumd", "Did you mean ohsumed"),
        ("--methods pgpl --set pgpl.lamb=1", "Did you mean lam"),
        ("--methods pgpl --set pgpl.lam=much", "pgpl.lam cannot be 'much'"),
        ("--methods pgpl --set pgpl.lam", "METHOD.KEY=VALUE"),
        ("--methods pgpl --profile quik", "Did you mean quick"),
        ("--methods pgpl --labels 41", "'cooking' of toy has 40 training texts"),
        ("--methods pgpl --dataset ohsumed", "on another machine and save it as"),
        ("--methods pgpl --format xml", "Unknown format"),
        ("--methods pgpl --seeds 0", "1 or more"),
        ("--methods pgpl --encoder ./absent", "no model folder"),
        ("--methods cotrain --baseline none --set cotrain.h1=tfidf+cnn", "tfidf+svm"),
    ],
)
def test_bad_input_exits_with_2_before_any_training(cli, data, words, told):
    result = cli("run", "--dataset", data, *words.split(), status=2)
    assert told in result.stderr
    assert not result.stdout
    assert not Path("sstc-results").exists()


def test_the_table_goes_to_standard_output_and_rebuilds(cli, data):
    words = ("--baseline", "tfidf+svm", "--format", "csv")
    printed = cli("run", "--methods", "tfidf+bsvm", "--dataset", data, "--seeds", 2, "--jobs", 1, *words).stdout
    assert printed.startswith("dataset,labels,method,metric,n,mean,sd,baseline,diff,ci_low,ci_high,p_ttest,p_wilcoxon,")
    assert cli("table", "sstc-results", *words).stdout == printed


def test_list_shows_names_and_settings(cli):
    assert {"pgpl", "ohsumed", "laptop", "pgpl-table2"} <= set(cli("list").stdout.split())
    assert "20000" in cli("list", "pgpl", "--profile", "paper").stdout
