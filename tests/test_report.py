import re
import shlex
from pathlib import Path

import numpy as np
from toys import noisy_frame, record

from sstc_bench import compare, run, write_report
from sstc_bench.reports import prose
from sstc_bench.reports.page import time_chart
from sstc_bench.reports.ranking import rank

BASE = [0.50, 0.52, 0.49, 0.51, 0.53, 0.48]


def block(gains):
    records = [record("supervised", seed, score) for seed, score in enumerate(BASE)]
    records += [record("mine", seed, BASE[seed] + gain) for seed, gain in enumerate(gains)]
    return compare(records, metric="accuracy").blocks[0]


def test_the_sentences_follow_the_marks():
    sure, unsure = block([0.03, 0.04, 0.05, 0.03, 0.04, 0.05]), block([0.05, -0.03, 0.02, -0.02, 0.04, 0.0])
    assert "mine is significantly better than supervised" in prose.headline(sure, "accuracy")
    assert "No method is significantly better" in prose.headline(unsure, "accuracy")
    assert re.search(r"not significant.*About \d+ seeds would", prose.verdict(unsure.cells["accuracy"][1], 1))


def test_overlapping_test_sets_may_defeat_any_number_of_seeds():
    records = [record("supervised", seed, 0.5, split={"overlap": 0.4}) for seed in range(6)]
    records += [record("mine", seed, 0.4 + 0.04 * seed, split={"overlap": 0.4}) for seed in range(6)]
    assert "No practical number" in prose.verdict(compare(records, metric="accuracy").blocks[0].cells["accuracy"][1], 1)


def test_the_time_chart_leaves_out_a_method_only_if_all_its_runs_collapse():
    sound, collapsed = [[40, 10], [10, 40]], [[50, 0], [50, 0]]
    confusions = {"supervised": [sound, sound], "shaky": [sound, collapsed], "floor": [collapsed, collapsed]}
    records = [
        record(name, seed, np.trace(each) / 100, confusion=each, seconds=1)
        for name, runs in confusions.items()
        for seed, each in enumerate(runs)
    ]
    cells = compare(records, metric="accuracy").blocks[0].cells["accuracy"]
    chart, said = time_chart(rank(("toy", cell) for cell in cells), "accuracy").content
    assert [point["name"] for point in chart.content["points"]] == ["supervised", "shaky"]
    assert said.content.endswith("every run collapses: floor.")


def test_one_offline_file_in_which_names_stay_text(cli):
    for seed, name in enumerate(("first.csv", "second.csv")):
        noisy_frame(20, seed).replace({"label": {"sport": "<b>R&D_5%</b>"}}).to_csv(name, index=False)
    options = {"labels": [2, 4], "seeds": 2, "settings": {"cotrain.h2": "tfidf+bsvm", "cotrain.iterations": 3}}
    run("cotrain", ["first.csv", "second.csv"], baseline="tfidf+svm", out="out", **options)
    page = write_report("out", baseline="tfidf+svm").read_text()
    assert "&lt;b&gt;R&amp;D_5%&lt;/b&gt;" in page
    assert "<b>" not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    parts = (
        "Paired differences",
        "against labels",
        "against time",
        "Pseudo-label error",
        "Mean ranks by macro-F1",
        "Wilcoxon",
        "All pairs",
        "@misc",
    )
    assert [part for part in parts if part not in page] == []

    commands = re.findall(r"sstc-bench (run [^\n<]*)", page)
    assert len(commands) == 8
    for command in commands:
        assert "0 to run, 2 already stored" in cli(*shlex.split(command), "--dry-run").stdout
    assert Path(cli("report", "out").stdout.strip()) == Path("out/report.html")


def test_the_command_of_a_row_names_how_its_file_was_read():
    data = {"source": "a.xlsx", "columns": {"sheet": "May", "text": "2", "no_header": "True"}}
    said = prose.command([record("mine", 0, 0.5, data=data, given={"c": 2})], "out")
    assert all(part in said for part in ("--sheet May", "--text-column 2", "--no-header", "--set mine.c=2"))
