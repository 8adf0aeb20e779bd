"""A folder's own labelled set, dev file and paraphrases."""

import json
from pathlib import Path

import pandas as pd
import pytest

from sstc_bench import InputError, load_dataset
from sstc_bench.data.budget import Budget
from sstc_bench.data.split import make_split, with_fixed_test
from sstc_bench.runs.job import make_job
from sstc_bench.runs.plan import plan
from sstc_bench.runs.tune import labels_seen


def rows(part, per_class, text="text", *others):
    texts = [f"{part} words of class{c} number{i}" for c in (1, 2) for i in range(per_class)]
    columns = {text: texts, "label": [1] * per_class + [2] * per_class}
    return pd.DataFrame(columns | {name: [f"{name} of {each}" for each in texts] for name in others})


def folder(**tables):
    (path := Path("data")).mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_csv(path / f"{name}.csv", index=False)
    return path


def usual(**changes):
    tables = {"labeled": rows("given", 2), "train": rows("pool", 8), "dev": rows("dev", 3), "test": rows("test", 4)}
    return folder(**{name: table for name, table in (tables | changes).items() if table is not None})


def task_of(data, method="tfidf+svm", **flags):
    return make_job(plan(method, data, baseline=None, seeds=1, **flags)[0], 1).task


def origins(part):
    return sorted(text.split()[0] for text in part.texts)


def test_each_file_gives_its_part_and_the_labels_belong_to_their_texts():
    task = task_of(usual(), dev="all")
    assert [origins(each) for each in (task.labeled, task.unlabeled, task.dev)] == [
        ["given"] * 4,
        ["pool"] * 16,
        ["dev"] * 6,
    ]
    for part in (task.labeled, task.dev):
        assert all(f"class{task.classes[c]}" in text for text, c in zip(part.texts, part.labels, strict=True))


def test_a_count_of_dev_rows_comes_from_the_dev_file_and_leaves_the_pool_whole():
    task = task_of(usual(), dev=2)
    assert (origins(task.dev), sorted(task.dev.labels), len(task.unlabeled)) == (["dev"] * 4, [0, 0, 1, 1], 16)


def test_a_dev_file_changes_a_split_only_if_it_is_used():
    def digests(dev):
        corpus = load_dataset(usual(dev=dev))
        return [make_split(corpus, Budget(dev=count), 0).digest for count in (0, "all")]

    first, second = digests(rows("dev", 3)), digests(rows("other", 3))
    assert (first[0] == second[0], first[1] == second[1]) == (True, False)


def test_tuning_counts_the_labels_of_a_dev_file():
    assert labels_seen(plan("majority", usual(), baseline=None, seeds=2, dev="all", holdout=True)) == 4 + 6 + 4


def test_unused_files_are_named(caplog):
    (usual(extra=rows("extra", 1)) / "README.md").write_text("About")
    task_of(Path("data"))
    assert "extra.csv" in caplog.text
    assert "--dev all" in caplog.text
    assert "README" not in caplog.text


@pytest.mark.parametrize("name", ["train", "unlabeled"])
def test_the_pool_needs_no_label_column(name):
    task = task_of(usual(**{"train": None} | {name: rows("pool", 8)[["text"]]}))
    assert (origins(task.labeled), origins(task.unlabeled)) == (["given"] * 4, ["pool"] * 16)


def test_no_given_or_dev_label_is_on_a_text_that_is_scored():
    pool = pd.concat([rows("pool", 20), rows("given", 2)])
    corpus = load_dataset(usual(train=pool, dev=pd.concat([rows("dev", 3), rows("pool", 1)]), test=None))
    assert origins(corpus.dev) == ["dev"] * 6
    for each in (corpus, with_fixed_test(corpus)):
        split = make_split(each, Budget(), 0)
        assert {split.scored.texts[row].split()[0] for row in split.test} == {"pool"}
        assert [each.train.texts[row].split()[0] for row in split.labeled] == ["given"] * 4
    corpus = load_dataset(usual(dev=pd.concat([rows("dev", 3), rows("test", 1)])))
    assert origins(corpus.dev) == ["dev"] * 6
    assert corpus.caveats[0].startswith("2 dev texts")


def test_labelled_rows_can_stay_in_the_pool():
    assert origins(task_of(usual(), unlabeled="3+labeled").unlabeled) == ["given"] * 4 + ["pool"] * 6


def test_a_run_on_given_labels_is_stored_and_exported(cli):
    cli("split", "--dataset", usual(), "--dev", "all", "--seeds", 1, "--out", "splits")
    assert sorted(pd.read_csv("splits/seed-0/dev.csv").text) == sorted(rows("dev", 3).text)
    flags = "--methods", "majority", "--baseline", "none", "--seeds", 1, "--jobs", 1, "--out", "out"
    assert "6 dev labels" in cli("run", "--dataset", "data", "--labels", "given", "--dev", "all", *flags).stdout


def paraphrased(data, augmenter="given"):
    """The task of UDA, and what its augmenter's variants add to the first unlabelled text."""
    job = make_job(plan("uda", data, baseline=None, labels=2, seeds=1, settings={"uda.augmenter": augmenter})[0], 1)
    (rewriter := job.method._rewriters["augmenter"]).take(job.task.paraphrases)
    text = job.task.unlabeled.texts[0]
    return job, [rewriter([text], variant)[0].removesuffix(f" of {text}") for variant in range(rewriter.turns)]


def test_the_folder_of_sat(caplog):
    tables = {name: rows(name, 3, "content") for name in ("dev", "test")}
    for name, beside, size in (("train_2", "bt_2", 2), ("unlabeled_data", "bt_unlabeled", 5)):
        both = rows(name, size, "content", "synonym_aug", "back_translation").rename(
            columns={"synonym_aug": "Synonym Aug"}
        )
        tables |= {name: both.drop(columns="back_translation"), beside: both[["label", "back_translation"]]}
    task = task_of(data := folder(**tables), dev="all")
    assert (origins(task.labeled), origins(task.unlabeled)) == (["train_2"] * 4, ["unlabeled_data"] * 10)
    assert not caplog.text
    assert paraphrased(data)[1] == ["back_translation"]
    assert paraphrased(data, "given:synonym_aug")[1] == ["synonym_aug"]
    with pytest.raises(InputError, match=r"bt_2\.csv has 3 rows"):
        load_dataset(folder(bt_2=tables["bt_2"][:3]))


def test_a_numbered_file_is_a_labelled_set_only_if_it_has_that_many_of_each_class(caplog):
    assert not load_dataset(usual(labeled=None, train_2024=rows("year", 3))).given
    assert "train_2024.csv" in caplog.text


def test_the_folder_of_usb():
    data = folder()
    for name, others in (("train", ("aug_0", "aug_1")), ("dev", ()), ("test", ())):
        records = rows(name, 6, "ori", *others).astype(str).to_dict("index")
        (data / f"{name}.json").write_text(json.dumps({str(row): records[row] for row in records}, sort_keys=True))
    assert origins(task_of(data, labels=2, dev="all").dev) == ["dev"] * 12
    assert load_dataset(data).train.texts == rows("train", 6).text.tolist()
    job, variants = paraphrased(data)
    assert variants == ["aug_0", "aug_1"]
    assert set(job.task.paraphrases["aug_0"]) == {*job.task.labeled.texts, *job.task.unlabeled.texts}


def test_paraphrases_change_the_id_of_only_the_runs_that_read_them():
    def ids(ending):
        train = rows("pool", 8).assign(paraphrase=lambda table: table.text + ending)
        data = usual(labeled=None, train=train)
        return [paraphrased(data)[0].id, plan("uda", data, baseline=None, seeds=1)[0].id]

    first, second = ids("!"), ids("?")
    assert (first[0] == second[0], first[1] == second[1]) == (False, True)


GIVEN = {"method": "uda", "settings": {"uda.augmenter": "given"}}
WITH_BLANK = rows("pool", 8, "text", "paraphrase").assign(paraphrase=["", *"abcdefghijklmno"])


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({"dev": rows("dev", 1).assign(label=[1, 3])}, {}, r"dev\.csv .*'3'"),
        ({"labeled": rows("TEST", 1)}, {}, r"test\.csv .*2 .*labeled\.csv"),
        ({"labeled": rows("given", 1).assign(label=["1", ""])}, {}, r"labeled\.csv .*no label"),
        ({"labeled": None, "train": WITH_BLANK}, GIVEN, r"train\.csv.*'paraphrase' is blank for 1 of 16"),
        ({"train": rows("pool", 8, "text", "paraphrase")}, GIVEN, r"labeled\.csv has no column 'paraphrase'"),
        ({}, GIVEN, "data.*paraphrase"),
        ({"validation": rows("dev", 1)}, {}, r"dev\.csv and validation\.csv"),
        ({"dev": None}, {"dev": "all"}, "no dev file"),
        ({}, {"dev": 4}, "3 texts .*--dev 4"),
        ({}, {"dev": "some"}, "--dev is some"),
        ({"labeled": None}, {"labels": "given"}, r"labeled\.csv"),
        ({"train": rows("pool", 8)[["text"]], "test": None}, {}, "test file"),
    ],
)
def test_bad_input_is_named_before_any_run(changes, flags, message):
    with pytest.raises(InputError, match=message):
        task_of(usual(**changes), **flags)
