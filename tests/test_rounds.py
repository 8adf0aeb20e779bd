"""A user's columns stay the user's, and our own are known again after a spreadsheet has had them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from toys import toy_frame

from sstc_bench import InputError, TextClassifier, label, load_dataset
from sstc_bench.data.files import header, text
from sstc_bench.data.files.columns import Columns
from sstc_bench.data.files.folders import read_source
from sstc_bench.labeling.estimates.coverage import Coverage
from sstc_bench.labeling.rounds.sheet import Sheet

SVM = {"method": "tfidf+svm"}


@pytest.fixture
def rows():
    frame = toy_frame(20).sample(frac=1, random_state=0).reset_index(drop=True)
    return frame.assign(truth=frame.label, label=frame.label[:30])


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("name", ["review", "reviewed", "accepted", "audit", "Group", "predicted", "sstc_bench"])
@pytest.mark.parametrize("cells", [["1", "", "2"], ["TRUE", "FALSE"], ["call back", ""]])
def test_a_column_with_one_of_our_names_survives_two_rounds(rows, name, cells):
    rows[name] = (cells * 30)[:60]
    options = {"review": 5, "audit": 5, "target_precision": 0.9, "folds": 2, **SVM}
    first = label(rows, "1.csv", random_labels=True, **options)
    second = label("1.csv", "2.csv", **options)
    assert (first.estimate.texts, second.estimate.texts) == (30, 30)
    assert read("2.csv")[name].tolist() == rows[name].tolist()
    assert list(second.table) == list(first.table)


def test_a_round_is_known_after_a_spreadsheet_has_had_it(rows):
    label(rows, "1.csv", review=5, audit=12, **SVM)
    table = read("1.csv")
    asked = (table.review != "") | (table.audit != "")
    table = table.assign(label=table.label.mask(asked, table.truth), accepted="by Ops")
    table.loc[asked, ["review", "audit"]] = "done"
    table.sort_values("text").rename(columns=str.upper).to_excel("2.xlsx", index=False)
    result = label("2.xlsx", **SVM)
    assert (result.estimate.texts, result.table.reviewed.sum()) == (12, 5)
    assert [name for name in result.table if name.isupper()] == ["TEXT", "LABEL", "TRUTH", "ACCEPTED"]


def test_an_output_of_version_0_2_is_a_round(rows):
    ours = {"predicted": "sport", "confidence": 0.9, "unfamiliar": False, "suspect": False}
    table = rows.assign(**ours, review=pd.Series([1, 2, "done"]), reviewed=rows.index == 7, accepted="by Ops")
    result = label(table, random_labels=True, **SVM)
    assert (result.estimate.texts, result.table.reviewed.sum(), set(result.table.accepted)) == (26, 4, {"by Ops"})
    assert "predicted_2" not in result.table


@pytest.mark.parametrize(
    ("name", "random", "labels"),
    [
        ("2-rounds/asked.csv", 30, 47),
        ("2-rounds/audited.xlsx", 30, 51),
        ("2-rounds/declared.jsonl", 40, 40),
        ("3-rounds/asked.csv", 30, 47),
    ],
)
def test_a_stored_output_goes_on_into_the_next_round(name, random, labels):
    table = read_source(Path(__file__).parent / "formats" / name).replace("", None)
    asked = table.filter(["audit", "review"]).notna().any(axis=1)
    result = label(table.assign(label=table.label.mask(asked, table.truth)), folds=2, **SVM)
    assert (result.estimate.texts, result.table.label.count()) == (random, labels)
    assert (set(result.table.group), "predicted_2" in result.table) == ({"team A"}, False)
    assert len(Coverage.of(Sheet(result.table, Columns()).pile([], "add")).sample) == random


def test_audits_of_version_0_3_show_their_deleted_rows_and_cannot_be_joined():
    def coverage(table):
        return Coverage.of(Sheet(table, Columns()).pile([], "add"))

    table = read_source(Path(__file__).parent / "formats/2-rounds/audited.xlsx")
    assert coverage(table[~table.audit.isin([3, 4])]).strata[0].deleted == 2
    assert not coverage(pd.concat([table, table.assign(text=table.text + " too")])).strata


def test_a_correction_in_predicted_becomes_a_label(rows, caplog):
    table = label(rows, review=2, **SVM).table
    table.loc[50, "predicted"] = (other := "Sport" if table.predicted[50] != "sport" else "Weather")
    assert label(table, **SVM).table.label[50] == other.lower()
    assert "1 correction" in caplog.text
    table.loc[51, "predicted"] = "finance"
    with pytest.raises(InputError, match="'finance' in row 52"):
        label(table, **SVM)


def test_our_apostrophe_makes_no_new_class(rows):
    label(rows.replace({"sport": "-ve", "weather": "@home"}), "1.csv", review=10, **SVM)
    table = read("1.csv")
    table.assign(label=table.label.mask(table.review != "", table.truth.str.lstrip("'"))).to_csv("2.csv", index=False)
    assert label("2.csv", **SVM).model.classes == ["-ve", "@home", "cooking"]


@pytest.mark.parametrize(
    "kind", [list, dict, lambda names: pd.DataFrame(names.items(), columns=["label", "description"])]
)
def test_classes_from_python_meet_the_labels_in_any_case(rows, encoder, kind):
    model = label(rows, classes=kind({"Sport": "a match", "Money": "fees"}), encoder=encoder, folds=0).model
    assert model.classes == ["Money", "cooking", "sport", "weather"]


def test_predictions_keep_the_index(rows):
    model, shuffled = label(rows, folds=0, **SVM).model, rows[::-1]
    assert model.predict(shuffled.text).sort_index().equals(model.predict(rows.text))


def test_minus_one_is_no_label_unless_it_is_made_a_class(rows):
    y = np.where(rows.label.isna(), -1, rows.truth == "sport")
    assert TextClassifier("tfidf+svm").fit(rows.text, y).classes_.tolist() == [0, 1]
    assert TextClassifier("tfidf+svm", unlabeled=None).fit(rows.text, y).classes_.tolist() == [-1, 0, 1]
    with pytest.raises(InputError, match="unlabeled=None"):
        TextClassifier("tfidf+svm").fit(rows.text, np.where(y == 1, 1, -1))
    with pytest.raises(InputError, match=r"or add descriptions\.$"):
        TextClassifier("tfidf+svm").fit(rows.text, [None] * 60)


def test_a_survey_s_further_headers_are_not_trained_on(rows, caplog):
    top = pd.DataFrame({"text": ["What happened?", '{"ImportId":"QID1"}'], "label": ["Who?", "{'ImportId': 'QID2'}"]})
    pd.concat([top, rows[["text", "label"]]]).set_axis(["Q1", "Q2"], axis=1).to_csv("survey.csv", index=False)
    with pytest.raises(InputError, match="Its columns are 'Q1', 'Q2'"):
        label("survey.csv", **SVM)
    result = label("survey.csv", text_column="Q1", label_column="Q2", **SVM)
    assert (len(result.model.classes), len(result.table), result.table.predicted.count()) == (3, 62, 60)
    assert "further headers" in caplog.text


def test_a_rejected_suggestion_is_no_label(rows):
    rows.assign(label=rows.truth, answer=["accept", "reject", "ignore"] * 20).to_json(
        "a.jsonl", orient="records", lines=True
    )
    assert (load_dataset("a.jsonl").train.labels >= 0).tolist() == [True, False, False] * 20


def test_a_download_from_the_hub_has_its_class_names(rows):
    Path("hub/data").mkdir(parents=True)
    numbers, names = pd.factorize(rows.label)
    about = {"info": {"features": {"label": {"names": list(names), "_type": "ClassLabel"}}}}
    table = pa.table({"text": rows.text, "label": numbers}, metadata={"huggingface": json.dumps(about)})
    for name, start in (("train-00000-of-00002", 10), ("train-00001-of-00002", 35), ("test-00000-of-00001", 0)):
        pq.write_table(table.slice(start, 25 if start else 10), f"hub/data/{name}.parquet")
    corpus = load_dataset("hub")
    assert [corpus.classes[c] for c in corpus.test.labels] == rows.label[:10].tolist()
    assert (len(corpus.train.texts), (corpus.train.labels < 0).sum()) == (50, 30)
    Path("hub/data/train-00001-of-00002.parquet").unlink()
    with pytest.raises(InputError, match="1 of the 2 train files"):
        load_dataset("hub")


def test_nested_fields_are_read_and_come_back_as_they_were(rows):
    def task(row):
        chosen = [{"result": [{"value": {"choices": [row.label]}}]}] if pd.notna(row.label) else []
        return {"annotations": chosen, "predictions": chosen[:0], "data": {"text": row.text}}

    Path("tasks.json").write_text(json.dumps(tasks := list(map(task, rows.itertuples()))))
    table = label("tasks.json", "1.csv", text_column="data.text", review=3, **SVM).table
    assert table[list(tasks[0])].to_dict("records") == tasks
    assert table["annotations.result.value.choices"].dropna().tolist() == rows.label.dropna().tolist()
    assert label("1.csv", **SVM).table.predicted.equals(table.predicted)


def test_a_repeated_column_is_named_once():
    Path("issues.csv").write_text("Summary,Description,Comment,Comment,Comment\na,b,c,d,e\n")
    with pytest.raises(InputError) as raised:
        label("issues.csv", **SVM)
    assert str(raised.value).count("'Comment'") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_file_read_in_parts_is_the_same_as_whole(rows, monkeypatch, encoding):
    rows.loc[40:, "text"] += " café"
    rows.to_csv("long.csv", index=False, encoding=encoding)
    whole = label("long.csv", "whole.csv", review=3, folds=0, **SVM)
    monkeypatch.setattr(header, "CHUNK_ROWS", 31)
    monkeypatch.setattr(text, "BLOCK", 1000)
    label("long.csv", "parts.csv", review=3, folds=0, **SVM)
    assert whole.table.text.tolist() == rows.text.tolist()
    assert Path("parts.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_an_empty_file_gets_one_message(cli):
    Path("empty.csv").touch()
    assert cli("label", "empty.csv", "--out", "a.csv", status=2).stderr.startswith("Error: empty.csv has no rows")


@pytest.mark.parametrize("typed", ["Billing", "billing.", "ｂｉｌｌｉｎｇ"])
def test_a_label_that_looks_like_another_is_pointed_out(typed, caplog):
    labels = ["billing", "billing", typed, "delivery", "delivery", None]
    label(pd.DataFrame({"text": [f"some text {n}" for n in "abcdef"], "label": labels}), method="tfidf+svm")
    assert "count as different classes" in caplog.text
