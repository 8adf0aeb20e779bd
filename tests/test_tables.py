"""What a study's command builds, one table of a whole folder, and what a verdict may say."""

import json
import re
from pathlib import Path

import pytest
from toys import record, snapshot, write_plugin

from sstc_bench import compare, plan, reproduce, run, tune
from sstc_bench.features import featurizers
from sstc_bench.reports import layouts, prose
from sstc_bench.reports.cell import Cell
from sstc_bench.reports.entries import Entry, Outline
from sstc_bench.reports.marks import mark
from sstc_bench.runs.caveats import Caveat
from sstc_bench.studies import expected
from sstc_bench.studies.reference import shipped_names
from sstc_bench.studies.study import built_in, load_study

RESULTS = Path(__file__).parents[1] / "results"
BASE = [0.50, 0.52, 0.49, 0.51, 0.53, 0.48]
NOISE = [0.01, -0.01, 0.01, -0.01, 0.01, -0.01]
"""Its mean has the 95% interval ±1.15 points: 2.571 times 1.095 over the root of 6."""


def runs(method, gain=0.0, noise=0, **fields):
    return [record(method, s, base + gain + noise * NOISE[s], **fields) for s, base in enumerate(BASE)]


def flat(table):
    return " ".join(str(table).split())


@pytest.mark.parametrize("name", sorted(set(shipped_names()) & set(built_in())))
def test_a_study_s_own_profile_is_that_of_a_committed_table(name):
    assert (RESULTS / name / f"table-{load_study(name).profile}.md").exists()


def test_the_expected_time_follows_the_earlier_runs_of_each_method(data):
    planned = plan("tfidf+rf", data, baseline="tfidf+svm", profile="quick", seeds=3)
    frozen = {"encoder": {"trained_layers": 0}}
    earlier = [record("tfidf+svm", 0, 0.5, seconds=10, **frozen), record("tfidf+rf", 0, 0.5, seconds=50, **frozen)]
    earlier.append(record("tfidf+rf", 0, 0.5, seconds=999, dataset="another", **frozen))
    assert all(part in expected.expected_time(planned, earlier) for part in ("6 run", "3 min"))
    assert expected.training_seconds(planned, earlier[:1]) is None


def test_a_claim_is_tested_against_each_rival_and_agrees_with_the_first_table():
    rows = {
        "base": runs("base"),
        "weak": runs("weak", -0.03, 2),
        "near": runs("near", 0.02),
        "new": runs("new", 0.02, 1),
    }
    entries = [Entry("toy", "few", Cell(name, "accuracy", found)) for name, found in rows.items()]
    mark(outline := Outline("T", baseline="base", claim="new"), entries, "ttest")
    scores, rivals = layouts.tables(outline, entries, "ttest")
    leads = [["base", "+2.0 [+0.9, +3.1]*"], ["weak", "+5.0 [+3.9, +6.1]*"], ["near", "+0.0 [−1.1, +1.1]"]]
    assert rivals.groups == [("toy", leads)]
    assert entries[0].lead.p_holm == entries[3].cell.p_holm
    assert scores.groups[0][1][3][1].endswith("*")


def test_no_difference_comes_with_the_largest_gain_that_the_interval_allows():
    table = compare(runs("supervised") + runs("mine", 0.005, 1), metric="accuracy")
    block = table.blocks[0]
    for said in (flat(table), prose.headline(block, "accuracy"), prose.verdict(block.cells["accuracy"][1], 1)):
        assert re.search(r"gain of up to 1\.6 points", said)


def test_a_row_that_is_identical_to_the_baseline_changes_no_other_verdict():
    found = runs("supervised") + runs("mine", 0.013, 1)
    alone, beside = (compare(each, metric="accuracy").rows()[1] for each in (found, found + runs("same")))
    assert alone["p_holm"] == beside["p_holm"] < 0.05 < 2 * alone["p_holm"]


def test_an_overview_has_each_block_s_scores_and_marks():
    found = runs("supervised") + runs("mine", 0.1, 1) + runs("supervised", 0.2, dataset="web", labels="10%")
    (heading, lines), *_ = (table := compare(found, metric="accuracy", overview=True)).overviews()[0].groups
    assert (heading, lines) == (
        "accuracy %",
        [["supervised", "50.5 ± 1.9", "70.5 ± 1.9"], ["mine", "60.5 ± 2.3*", "not run"]],
    )
    assert table.render("latex").count(r"\begin{tabular}") == 1
    assert "web, 10% labelled: 10 labelled" in flat(table)


def test_an_overview_never_puts_two_budgets_or_profiles_in_one_row():
    found = runs("supervised") + runs("supervised", 0.1, labels="50") + runs("supervised", 0.2, profile="strong")
    quick, strong = compare(found, metric="accuracy", overview=True).overviews()
    assert [(heading[-19:], lines[0][1][:4]) for heading, lines in quick.groups] == [
        (" 5 labels per class", "50.5"),
        ("50 labels per class", "60.5"),
    ]
    assert "strong" in strong.title


def test_the_caveats_of_a_sample_are_read_back(data):
    (planned,) = plan("tfidf+svm", data, baseline=None, seeds=1)
    train, test = map(Caveat.read, planned.corpus.sampled(25, 30).caveats[-2:])
    assert (train.train_sample, train.is_test_sample, test.is_test_sample) == (75, False, True)
    assert Caveat.read("Few are English. Try --encoder X.") == Caveat("Few are English.", "Try --encoder X.")


@pytest.fixture
def study(data):
    def write(*lines):
        Path("s.toml").write_text("\n".join([f'title = "T"\ndatasets = ["{data}"]\nlabels = 5\nseeds = 2', *lines]))
        return "s.toml"

    return write


def test_a_study_and_run_share_their_tuned_runs(study, data):
    options = {"plugins": [write_plugin()], "profile": "quick", "labels": 5}
    tune("tfidf+svm", data, out="tuning", trials=1, seeds=1, baseline=None, **options)
    run("mine", data, baseline="tfidf+svm", seeds=2, tuned="tuning", out="out", **options)
    before, name = snapshot("out"), study('rows = [{ method = "tfidf+svm" }, { method = "mine" }]')
    for is_run in (True, False):
        table = reproduce(name, tuned="tuning", out="out", plugins=options["plugins"], run=is_run)
        assert [row["n"] for row in table.rows] == [2, 2]
    assert snapshot("out") == before
    assert "earlier trials" not in flat(table)

    for path in list(Path("out/runs").glob("*.json")):  # as release 0.3's `reproduce --tuned` stored them
        if (stored := json.loads(path.read_text()))["tuning"]:
            stored["protocol"]["tuned"], stored["id"] = False, f"old{path.stem}"
            path.with_stem(stored["id"]).write_text(json.dumps(stored))
    assert len(compare("out", "tfidf+svm").blocks) == 1


def test_a_stand_in_runs_only_where_the_featurizer_cannot_and_is_named(study, monkeypatch):
    name = study(
        'source = "a poster"\nbaseline = "use"\nfeaturizer_stand_ins = { use = "tfidf" }',
        'rows = [{ name = "use", method = "use+{classifier}" }]',
        'columns = [{ name = "A", classifier = "svm" }, { name = "B", classifier = "bsvm" }]',
        'published.toy = { use = ["12"] }',
    )

    def shown(**options):
        table = reproduce(name, out="out", **options)
        return [(row["method"], row["n"], row["published_quoted"]) for row in table.rows]

    assert shown(run=False) == [("use", 0, "0.12"), ("use", 0, "")]
    assert shown() == shown(run=False) == [("tfidf (stand-in)", 2, "0.12"), ("tfidf (stand-in)", 2, "")]
    assert "quoted figures of those rows were measured with use" in Path("out/table-quick.md").read_text()
    monkeypatch.setattr(featurizers.use, "check", lambda handle: None)
    monkeypatch.setattr(
        featurizers.use, "embed", lambda handle, texts: featurizers.np.eye(3)[[len(t) % 3 for t in texts]]
    )
    monkeypatch.setenv("SSTC_BENCH_CACHE", "cache")
    assert shown() == shown(run=False) == [("use", 2, "0.12"), ("use", 2, "")]


def test_the_poster_s_two_tables_hold_its_twenty_rows():
    first, second = (load_study(name).published for name in ("cotraining", "cotraining-elmo"))
    names = [[name for rows in each.values() for name in rows] for each in (first, second)]
    assert [(len(each), sum("elmo" in name for name in each)) for each in names] == [(12, 0), (8, 8)]
