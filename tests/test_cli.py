from pathlib import Path

import pytest
from toys import write_plugin

from sstc_bench.plugins.registry import discover
from sstc_bench.runs.options import seed_list, seeds_text
from sstc_bench.settings import meanings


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
        ("--methods pgpl --seeds 5-2", "rising range"),
        ("--methods pgpl --seeds 0-99999999999", "more than 10,000"),
        ("--methods pgpl --set pgpl.lam=1 --set pgpl.lam=2", "given twice"),
        ("--methods pgpl --imbalance-ratio 5", "Add --imbalance"),
        ("--methods pgpl --imbalance both --imbalance-ratio 0.5", "1 or more"),
        ("--methods pgpl --stray demo", "dbpedia:0.3"),
        ("--methods pgpl --pooling max", "Unknown pooling"),
        ("--methods pgpl --tuned absent.toml", "`sstc-bench tune` writes it"),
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


@pytest.mark.parametrize(
    ("text", "seeds"), [("3", [0, 1, 2]), ("7,2", [7, 2]), ("4-6, 9,5", [4, 5, 6, 9]), ("5-5", [5])]
)
def test_seeds_as_a_count_a_list_or_ranges(text, seeds):
    assert seed_list(text) == seeds
    assert seed_list(seeds_text(seeds)) == sorted(seeds)


def test_every_setting_has_a_meaning():
    unexplained = {name: key for name, kind in discover().items() for key, said in meanings(kind).items() if not said}
    assert unexplained == {}


def test_list_shows_a_plug_in_s_meanings(cli):
    path = Path(write_plugin())
    path.write_text(path.read_text().replace("shift: int = 0", 'shift: int = 0\n    """Moves\n    the draws."""'))
    assert "shift  0  Moves the draws." in cli("list", "mine", "--plugin", path).stdout
